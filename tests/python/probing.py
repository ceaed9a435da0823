"""The engine's networks and learners on each device, through the module in tests/probe."""

import json
from dataclasses import dataclass

import numpy as np
import qrush_probe

DEVICES = ["cpu", "simulated_gpu"]


@dataclass
class Transitions:
    """`frames` is [transition, history + 1, ...]: an observation, and then one more frame.

    `masks` is [transition, history + 1, action], or None."""

    frames: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    terminals: np.ndarray
    action_count: int
    masks: np.ndarray | None = None


def network_on(device, settings, observations, action_count):
    """For observations of [batch, history, ...]."""
    return qrush_probe.Network(as_toml(settings), spec_of(observations, action_count), device)


def agent_on(device, settings, data):
    masked = data.masks is not None
    spec = spec_of(data.frames[:, 1:], data.action_count, masked)
    capacity = len(data.frames) * data.frames.shape[1]
    room = {"replay_capacity": capacity, "rollout_steps": capacity}
    agent = qrush_probe.Agent(as_toml(settings | room), spec, device)
    frames = as_bytes(data.frames)
    if masked:
        frames = np.concatenate([frames, data.masks.astype(np.uint8)], 2)
    agent.add(frames, data.actions.tolist(), data.rewards.tolist(), data.terminals.tolist())
    return agent


def spec_of(observations, action_count, masked=False):
    _, history, *frame = observations.shape
    image = observations.dtype == np.uint8
    return qrush_probe.Spec(
        image, history, frame if image else [*frame, 1, 1], action_count, masked
    )


def as_bytes(frames):
    return np.ascontiguousarray(frames).reshape(*frames.shape[:2], -1).view(np.uint8)


def as_toml(settings):
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())


def sprite_frames(random, count, history, shape, sprites=2, side=2):
    """Like a game's: a few white squares on black, in places that recur."""
    channels, height, width = shape
    frames = np.zeros((count, history, *shape), np.uint8)
    index = np.indices((count, history, sprites))
    channel, y, x = (random.integers(n, size=index[0].shape) for n in (channels, height, width))
    y, x = y // side * side, x // side * side
    for dy, dx in np.ndindex(side, side):
        frames[index[0], index[1], channel, (y + dy) % height, (x + dx) % width] = 255
    return frames
