"""Any qrush model in PyTorch, with no qrush installed. docs/export.md has the short version."""

import json
import tomllib

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch.nn.functional import conv2d, linear


def q_values(path: str, x: torch.Tensor) -> torch.Tensor:
    """`x` is float32 [batch, numbers], or uint8 [batch, channels, height, width]."""
    w = load_file(path)
    with safe_open(path, "pt") as file:
        metadata = file.metadata()
    settings = tomllib.loads(metadata["settings"])
    actions, atoms = len(json.loads(metadata["action_numbers"])), settings["atoms"]

    batch = len(x)
    if x.dtype == torch.uint8:
        x = x / 255
        for i, (_, _, stride) in enumerate(settings["convolutions"], 1):
            x = conv2d(x, w[f"conv{i}.weight"], w[f"conv{i}.bias"], stride).relu()
    x = x.flatten(1)
    if settings["network_form"] == "state-action":
        x = torch.cat([x.repeat_interleave(actions, 0), torch.eye(actions).repeat(batch, 1)], 1)
    for i in range(1, len(settings["hidden"]) + 1):
        x = linear(x, w[f"fc{i}.weight"], w[f"fc{i}.bias"]).relu()
    x = linear(x, w["head.weight"], w["head.bias"]).reshape(batch, -1, atoms)

    if settings.get("algorithm") == "a3c":
        return x[:, :-1, 0].softmax(1)
    if settings["dueling"]:
        advantages, value = x[:, :-1], x[:, -1:]
        x = value + advantages - advantages.mean(1, keepdim=True)
    if atoms == 1:
        return x[..., 0]
    return x.softmax(2) @ torch.linspace(settings["value_min"], settings["value_max"], atoms)
