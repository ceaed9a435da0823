"""Small Gymnasium environments whose right answers are known."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
from gymnasium import spaces

import qrush


def train(env, **settings):
    """A run that only has to work, not to learn."""
    small = {"steps": 200, "hidden": 16, "batch_size": 8, "threads": 1, "progress": False}
    return qrush.train(env, **small | settings)


def command(*words, status=0):
    result = subprocess.run(
        [sys.executable, "-m", "qrush", *words], capture_output=True, text=True, timeout=120
    )
    assert result.returncode == status, result.stderr
    return result


def weights_of(run):
    from safetensors.numpy import load_file

    return {name: w.tobytes() for name, w in load_file(run.directory / "model.safetensors").items()}


class Sampler(gym.Env):
    """Shows random observations of any space for five steps, and notes the actions it gets."""

    def __init__(self, observation_space=None, action_space=None):
        self.observation_space = (
            spaces.Discrete(3) if observation_space is None else observation_space
        )
        self.action_space = spaces.Discrete(3) if action_space is None else action_space
        self.received = []
        self.closed = False

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.observation_space.seed(seed)
        self.age = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        self.received.append(action)
        self.age += 1
        return self.observation_space.sample(), self.np_random.random(), self.age == 5, False, {}

    def close(self):
        self.closed = True


class Counter(gym.Env):
    """Counts to `length`, paying 1 a step. Only 5 is an end state; a shorter count is cut off.

    At even counts action 1 is masked, and at odd counts it pays 2."""

    observation_space = spaces.Discrete(6)
    action_space = spaces.Discrete(2)

    def __init__(self, length=5):
        self.length = length

    def reset(self, *, seed=None, options=None):
        self.count = 0
        return 0, self.info()

    def step(self, action):
        assert self.count < self.length
        assert self.info()["action_mask"][action]
        self.count += 1
        return self.count, 1 + action, self.count == 5, self.count == self.length < 5, self.info()

    def info(self):
        return {"action_mask": np.array([1, self.count % 2], np.int8)}


class Catch(gym.Env):
    """A ball falls for five steps, in colour, and a paddle is to be under it."""

    action_space = spaces.Discrete(3)

    def __init__(self, channels_last=True, cell=4):
        self.channels_last, self.cell = channels_last, cell
        self.ball = self.paddle = self.row = 0
        self.observation_space = spaces.Box(0, 255, self.picture().shape, np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.ball, self.paddle, self.row = self.np_random.integers(7), 3, 0
        return self.picture(), {}

    def step(self, action):
        self.paddle = min(max(self.paddle + action - 1, 0), 6)
        self.row += 1
        landed = self.row == 5
        return self.picture(), float(landed and self.ball == self.paddle), landed, False, {}

    def picture(self):
        grid = np.zeros((6, 7, 3), np.uint8)
        grid[self.row, self.ball, 0] = grid[5, self.paddle, 2] = 255
        picture = grid.repeat(self.cell, 0).repeat(self.cell, 1)
        return picture if self.channels_last else picture.transpose(2, 0, 1)


class Failing(Sampler):
    """Calls `fail` in place of its step number `at`."""

    def __init__(self, at=10**9, fail=lambda: 1 / 0):
        super().__init__()
        self.at, self.fail = at, fail

    def step(self, action):
        return self.fail() if len(self.received) == self.at else super().step(action)


gym.register("Counter-v0", "toy_envs:Counter")
gym.register("Failing-v0", "toy_envs:Failing", kwargs={"at": 150})
