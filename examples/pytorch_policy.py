"""Any qrush model in PyTorch, with no qrush installed. docs/export.md has the short version."""

import json
import math
import tomllib
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import conv2d, layer_norm, linear, max_pool2d

# For the models of releases that lacked these settings.
DEFAULTS = {
    "algorithm": "dqn",
    "residual_stages": [],
    "layer_norm": False,
    "dueling_streams": "shared",
    "objective": "auto",
    "value_spacing": "even",
}


class Network:
    def __init__(self, settings: dict[str, Any], weights: dict[str, Tensor], actions: int) -> None:
        self.settings = DEFAULTS | settings
        self.weights = weights
        self.actions = actions
        self.objective = self.settings["objective"].lower()
        if self.objective == "auto":
            self.objective = "scalar" if settings["atoms"] == 1 else "categorical"
        self.width = 1 if self.objective == "scalar" else settings["atoms"]

    def predict(self, x: Tensor, numbers: Tensor | None = None) -> Tensor:
        """From floats [batch, numbers], or uint8 [batch, channels, height, width] and any `numbers`
        that come with that image, the predictions [batch, actions, width]."""
        batch = len(x)
        if x.dtype == torch.uint8:
            x = self.image_features(x.to(self.weights["head.weight"]) / 255)
        if numbers is not None:
            beside = self.hidden(self.centred(numbers), ["numbers_fc"])
            x = torch.cat([self.hidden(x, ["image_fc"]), beside], 1)
        if self.settings["network_form"] == "state-action":
            one_hot = torch.eye(self.actions).repeat(batch, 1)
            x = torch.cat([x.flatten(1).repeat_interleave(self.actions, 0), one_hot], 1)
        if numbers is None:
            x = self.centred(x)

        layers = [f"fc{i}" for i in range(1, len(self.settings["hidden"]) + 1)]
        if self.settings["dueling"] and self.settings["dueling_streams"] == "separate":
            *shared, last = layers
            x = self.hidden(x, shared)
            advantages = self.dense(self.hidden(x, [last]), "head")
            value = self.dense(self.hidden(x, [f"value_{last}"]), "value_head")
            x = torch.cat([advantages, value], 1)
        else:
            x = self.dense(self.hidden(x, layers), "head")
        x = x.reshape(batch, -1, self.width)
        if not self.settings["dueling"]:
            return x
        advantages, value = x[:, :-1], x[:, -1:]
        return value + advantages - advantages.mean(1, keepdim=True)

    def q(self, predictions: Tensor) -> Tensor:
        if self.settings["algorithm"] == "a3c":
            return predictions[:, :-1, 0].softmax(1)
        if self.objective in ("categorical", "gaussian"):
            return predictions.softmax(2) @ self.support().to(predictions)
        return predictions.mean(2)

    def support(self) -> Tensor:
        ends = self.settings["value_min"], self.settings["value_max"]
        if self.settings["value_spacing"] == "even":
            return torch.linspace(*ends, self.width, dtype=torch.float64)
        logs = (math.copysign(math.log1p(abs(end)), end) for end in ends)
        places = torch.linspace(*logs, self.width, dtype=torch.float64)
        return places.sign() * places.abs().expm1()

    def centred(self, x: Tensor) -> Tensor:
        origin = self.weights.get("input.origin")
        return x if origin is None else x.flatten(1) - origin

    def image_features(self, x: Tensor) -> Tensor:
        for i, (_, _, stride) in enumerate(self.settings["convolutions"], 1):
            x = self.activate(conv2d(x, *self.tensors(f"conv{i}"), stride), f"conv{i}")
        for i in range(1, len(self.settings["residual_stages"]) + 1):
            x = self.pool(self.padded(x, f"stage{i}_conv"))
            for j in range(1, self.settings["residual_blocks"] + 1):
                block = f"stage{i}_block{j}"
                branch = self.padded(self.activate(x, block), f"{block}_conv1")
                x = x + self.padded(self.activate(branch, f"{block}_conv1"), f"{block}_conv2")
        return self.activate(x, "stages") if self.settings["residual_stages"] else x

    def hidden(self, x: Tensor, names: list[str]) -> Tensor:
        for name in names:
            x = self.activate(self.dense(x, name), name)
        return x

    def activate(self, x: Tensor, name: str) -> Tensor:
        if self.settings["layer_norm"]:
            channels_last = x.movedim(1, -1)
            x = layer_norm(channels_last, [x.shape[1]], *self.tensors(f"{name}_norm"))
            x = x.movedim(-1, 1)
        return self.relu(x)

    def relu(self, x: Tensor) -> Tensor:
        return x.relu()

    def pool(self, x: Tensor) -> Tensor:
        return max_pool2d(x, 3, stride=2, padding=1)

    def padded(self, x: Tensor, name: str) -> Tensor:
        return conv2d(x, *self.tensors(name), padding=1)

    def dense(self, x: Tensor, name: str) -> Tensor:
        return linear(x.flatten(1), *self.tensors(name))

    def tensors(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]


def load(path: str) -> Network:
    with safe_open(path, "pt") as file:
        metadata = file.metadata()
    actions = len(json.loads(metadata["action_numbers"]))
    return Network(tomllib.loads(metadata["settings"]), load_file(path), actions)


def q_values(path: str, x: Tensor, numbers: Tensor | None = None) -> Tensor:
    """The inputs are those of `Network.predict`."""
    network = load(path)
    return network.q(network.predict(x, numbers))
