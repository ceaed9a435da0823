"""Environments that are slow enough for workers. They tell where they ran through files."""

import os
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

SLOW_SECONDS = 0.004
STEPS = 400


class Walk(gym.Env):
    """Has a mask, chance, both kinds of ending, and one array for all of its observations."""

    observation_space = gym.spaces.Box(-20, 20, (2,))
    action_space = gym.spaces.Discrete(3, start=-1)

    def __init__(self, seconds=SLOW_SECONDS, drift=0):
        self.seconds, self.drift = seconds, drift
        self.shown = np.zeros(2, np.float32)
        self.steps = 0
        self.folder = Path.cwd()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown[:] = self.chance(), 0
        return self.shown, {}

    def step(self, action):
        assert self.action_masks()[action + 1]
        time.sleep(self.seconds)
        self.steps += 1
        if self.steps == 50:
            (self.folder / f"stepped-{os.getpid()}").touch()
        self.shown += action + self.drift + self.chance(), 1
        return self.shown, self.shown[0], self.shown[0] > 3, self.shown[1] == 7, {"big": lambda: 0}

    def chance(self):
        return self.np_random.random()

    def action_masks(self):
        return [self.shown[0] > 0, True, True]

    def close(self):
        (self.folder / f"closed-{os.getpid()}").touch()


class Faulty(Walk):
    """If it is bad, `fail` gives or raises in place of its 60th step."""

    def __init__(self, fail, is_bad=True):
        super().__init__()
        self.fail, self.is_bad = fail, is_bad

    def step(self, action):
        failure = self.fail() if self.is_bad and self.steps == 60 else None
        return failure or super().step(action)


def processes_that(did):
    return {int(file.name.partition("-")[2]) for file in Path().glob(f"{did}-*")}


gym.register("Walk-v0", "slow_envs:Walk")
