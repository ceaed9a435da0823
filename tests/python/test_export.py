"""ONNX Runtime and PyTorch give our Q-values, for every form of network."""

import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
import pytorch_policy
import torch
from conftest import BUILD_DIR
from gymnasium.spaces import Box, Dict, Discrete, Tuple
from toy_envs import Sampler, train

import qrush

ATOMS = {"atoms": 11, "value_min": -3, "value_max": 7}
ATARI = {"hidden": 512, "learning_starts": 16, "steps": 48, "replay_capacity": 100}
RAINBOW_PARTS = {"noisy": True, "prioritized": True, "optimizer": "rmsprop", "double_q": True}
STREAMS = {"dueling": True, "dueling_streams": "separate"}
RESIDUAL = {"convolutions": [[6, 3, 2]], "residual_stages": [8, 12], "layer_norm": True}
STATE = Box(-2, 2, (4,))
FRAMES = Box(0, 255, (4, 84, 84), np.uint8)
MIXED = Dict(a=Box(1e6, 1e6 + 9, (2,)), eye=Box(0, 255, (17, 19, 3), np.uint8), turn=Discrete(4))
MIXED_PIXELS = 17 * 19 * 3

# Each has an environment, or None for a Sampler; its observation space; and settings.
FORMS = {
    "mlp": ("cartpole", STATE, {"hidden": [16, 8], "dueling": False}),
    "linear": ("cartpole", STATE, {"hidden": [], "dueling": False}),
    "dueling": ("cartpole", STATE, {"dueling": True}),
    "atoms": ("cartpole", STATE, {"dueling": False, **ATOMS}),
    "dueling atoms": ("cartpole", STATE, {"dueling": True, **ATOMS}),
    "state-action": ("cartpole", STATE, {"preset": "fitted-q"}),
    "state-action atoms": ("cartpole", STATE, {"preset": "fitted-q", **ATOMS}),
    "separate streams": ("cartpole", STATE, {"hidden": [16, 8], **STREAMS, **ATOMS}),
    "quantiles": ("cartpole", STATE, {"objective": "Quantile", "atoms": 5}),
    "layer norm": ("cartpole", STATE, {"hidden": [16, 8], "layer_norm": True, **STREAMS}),
    "a3c layer norm": ("cartpole", STATE, {"preset": "a3c", "steps": 2000, "layer_norm": True}),
    "noisy, prioritised, RMSProp": ("cartpole", STATE, RAINBOW_PARTS),
    "a3c": ("cartpole", STATE, {"preset": "a3c", "steps": 2000}),
    "atari rainbow": ("breakout", FRAMES, {"preset": "rainbow", **ATARI, "learning_rate": 1e-2}),
    "atari zoo": ("breakout", FRAMES, {"preset": "zoo", **ATARI}),
    "atari fast": ("breakout", FRAMES, ATARI),
    "atari scalar": ("breakout", FRAMES, {"objective": "scalar", **ATARI}),
    "matrix": (None, Box(-1, 1, (2, 3)), {}),
    "tuple": (None, Tuple([Discrete(3), STATE]), {}),
    "grey": (None, Box(0, 255, (9, 13), np.uint8), {}),
    "tiny image": (None, Box(0, 255, (3, 4), np.uint8), {}),
    "channels last": (None, Box(0, 255, (21, 30, 3), np.uint8), ATOMS),
    "residual": (None, Box(0, 255, (21, 30, 3), np.uint8), RESIDUAL),
    "stacked colour": (None, Box(0, 255, (2, 8, 9, 3), np.uint8), {}),
    "far from zero": (None, Box(np.float32([1e6, -1]), np.float32([1e6 + 9, 1])), {}),
    "dim image": (None, Box(0, 40, (17, 18), np.uint8), {}),
    "codes, channels last": (None, Box(0, 255, (7, 7, 3), np.uint8), {}),
    "signed codes": (None, Box(-1, 2, (6, 7), np.int8), {}),
    "image and numbers": (None, MIXED, {"layer_norm": True}),
    "history": ("cartpole", STATE, {"history": 3}),
    "history, state-action": (None, STATE, {"history": 2, "preset": "fitted-q"}),
    "history of codes": (None, Box(0, 3, (5, 6, 2), np.uint8), {"history": 2}),
    "history of image and numbers": (None, MIXED, {"history": 2}),
}


@pytest.fixture(params=FORMS)
def trained(request):
    env, space, settings = FORMS[request.param]
    if settings.get("preset") == "a3c":
        run = qrush.train(env, hidden=16, threads=1, progress=False, **settings)
    else:
        run = train(env or Sampler(space), **{"learning_starts": 20, **settings})
    space.seed(0)
    rows = [space.sample() for _ in range(7)]
    if history := settings.get("history"):
        rows = [[space.sample() for _ in range(history)] for _ in rows]
    q = run.policy.q_values(rows)
    assert np.ptp(q, axis=0).max() > 1e-3, "the comparison needs Q to depend on the observation"
    return run, space, rows, q


def q_in_onnx_runtime(file, observations):
    onnx.checker.check_model(file, full_check=True)
    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    return session.run(["q_values"], {"observations": observations})[0]


def q_in_pytorch(run, observations):
    encoded = torch.from_numpy(run.policy.encode(observations))
    inputs = [encoded]
    if encoded.shape[-1] > MIXED_PIXELS:
        pixels = encoded[..., :MIXED_PIXELS].reshape(len(encoded), -1, 17, 19)
        inputs = [pixels.to(torch.uint8), encoded[..., MIXED_PIXELS:]]
    return pytorch_policy.q_values(run.directory / "best.safetensors", *inputs)


def test_onnx_runtime_agrees(trained):
    run, space, rows, q = trained
    subprocess.run(
        [BUILD_DIR / "bin/qrush", "export", run.directory, "--onnx", "q.onnx"], check=True
    )
    batch = np.array(rows) if isinstance(space, Box) else run.policy.encode(rows)
    batch = batch if batch.dtype == np.uint8 else batch.astype(np.float32)
    for count in (1, 7):
        found = q_in_onnx_runtime("q.onnx", batch[:count])
        np.testing.assert_allclose(found, q[:count], atol=1e-4, rtol=0)


def test_pytorch_agrees(trained):
    run, _, rows, q = trained
    np.testing.assert_allclose(q_in_pytorch(run, rows), q, atol=1e-4, rtol=0)


def test_an_export_cannot_replace_a_model():
    run = train("rover")
    with pytest.raises(qrush.UsageError, match=r"ends in \.onnx"):
        run.policy.export_onnx(run.directory / "best.safetensors")
    with pytest.raises(qrush.Error, match="No such file"):
        run.policy.export_onnx("missing/q.onnx")
    assert qrush.load(run.directory).trained_steps == 200
