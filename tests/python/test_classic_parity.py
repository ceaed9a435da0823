"""The native state-vector environments against Gymnasium's, step by step."""

import os
import struct
import subprocess
from contextlib import contextmanager
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

BUILD_DIR = Path(os.environ.get("QRUSH_BUILD_DIR", Path(__file__).parents[2] / "build" / "dev"))
WINDY = {"gravity": -9.0, "wind_power": 12.0, "turbulence_power": 1.0}


class SplitMix:
    """qrush::Random, in the shape of the NumPy generator that Gymnasium draws from."""

    MASK = 2**64 - 1

    def __init__(self, seed):
        self.state = self.mix(seed)

    def mix(self, z):
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & self.MASK
        z = (z ^ z >> 27) * 0x94D049BB133111EB & self.MASK
        return z ^ z >> 31

    def uniform(self, low, high, size=None):
        if size:
            return np.array([self.uniform(low, high) for _ in range(*size)])
        self.state = (self.state + 0x9E3779B97F4A7C15) & self.MASK
        return low + (high - low) * ((self.mix(self.state) >> 11) / 2**53)

    def integers(self, low, high):
        return low + int(self.uniform(0, high - low))


class NativeEnv:
    def __init__(self, process, observation_size):
        self.process = process
        self.step_layout = f"{3 + observation_size}d"

    def ask(self, request, layout):
        self.process.stdin.write(bytes([request]))
        return struct.unpack(layout, self.process.stdout.read(struct.calcsize(layout)))

    def step(self, action):
        reward, terminated, truncated, *observation = self.ask(action, self.step_layout)
        return np.float32(observation), reward, bool(terminated), bool(truncated), {}

    def reset(self):
        return self.step(255)[0], {}

    def acrobot_state(self):
        _random_state, _steps, *state = self.ask(254, "=Qi4d")
        return np.array(state)


@contextmanager
def both_envs(env_id, seed, weather=None):
    """Gymnasium's environment and ours, with the same random draws ahead of them."""
    weather = weather or {}
    reference = gym.make(env_id, **weather, **({"enable_wind": True} if weather else {}))
    reference.unwrapped.np_random = SplitMix(seed)
    command = [BUILD_DIR / "bin" / "env_pipe", env_id, str(seed), *map(str, weather.values())]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as pipe:
        yield reference, NativeEnv(pipe, *reference.observation_space.shape)
    assert pipe.returncode == 0


def balance(s):
    return int(0.1 * s[0] + 0.3 * s[1] + 3 * s[2] + s[3] > 0)


def run_off_the_track(s):
    return int(3 * (s[2] - 0.05) + s[3] > 0)


def swing(s):
    return 2 if s[5] > 0 else 0


def rock(s):
    return 2 if s[1] > 0 else 0


def hover(s):
    return 2 if s[3] < 0 else steer(s)


def steer(s):
    wanted_tilt = min(max(0.6 * s[0] + 1.2 * s[2], -0.35), 0.35)
    turn = wanted_tilt - s[4] - 1.5 * s[5]
    return 0 if abs(turn) < 0.06 else 1 if turn > 0 else 3


def land(s):
    if s[6] and s[7]:
        return 0
    wanted_climb = 0.5 * abs(s[0]) - 0.6 * s[1] - 0.06
    return 2 if s[3] < wanted_climb and abs(s[5]) < 0.3 else steer(s)


def compare_episode(reference, native, policy):
    """Plays one episode in both, and tells how it ended."""
    expected, observation = reference.reset()[0], native.reset()[0]
    terminated = truncated = False
    while True:
        assert np.abs(observation - expected).max() <= 1e-5
        if terminated or truncated:
            return "terminated" if terminated else "truncated"
        if reference.spec.id == "Acrobot-v1":  # It is chaotic: rounding errors would grow.
            reference.unwrapped.state = native.acrobot_state()
        action = policy(expected)
        expected, reward, terminated, truncated, _ = reference.step(action)
        observation, *outcome, _ = native.step(action)
        assert abs(outcome[0] - reward) <= 1e-5
        assert outcome[1:] == [terminated, truncated and not terminated]


@pytest.mark.parametrize(
    ("env_id", "weather", "controllers"),
    [
        ("CartPole-v1", None, [balance, run_off_the_track]),
        ("Acrobot-v1", None, [swing]),
        ("MountainCar-v0", None, [rock]),
        ("LunarLander-v3", None, [land, hover]),
        ("LunarLander-v3", WINDY, [land, hover]),
    ],
    ids=["cartpole", "acrobot", "mountaincar", "lunarlander", "lunarlander-wind"],
)
def test_whole_episodes_follow_gymnasium(env_id, weather, controllers):
    with both_envs(env_id, seed=1, weather=weather) as (reference, native):
        reference.action_space.seed(1)
        policies = [*controllers, lambda _: reference.action_space.sample()]
        endings = {compare_episode(reference, native, policy) for policy in policies * 8}
    assert endings == {"terminated", "truncated"}


def score(env, policy):
    observation, total, over = env.reset()[0], 0, False
    while not over:
        observation, reward, terminated, truncated, _ = env.step(policy(observation.tolist()))
        total += reward
        over = terminated or truncated
    return total


def test_a_controller_lands_equally_well_with_gymnasiums_own_random_numbers():
    with both_envs("LunarLander-v3", seed=2) as envs:
        envs[0].reset(seed=2)
        scores = np.array([[score(env, land) for _ in range(200)] for env in envs])
    means = scores.mean(axis=1)
    standard_error = np.sqrt(scores.var(axis=1, ddof=1).sum() / 200)
    assert means.min() > 200
    assert abs(means[0] - means[1]) <= 2 * standard_error
