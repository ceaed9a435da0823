"""Default settings learn, on any stream of random numbers and so on any processor.

Each floor lies well below the worst of twenty seeds, and well above a policy that did not learn.
`python test_learning.py [TRIAL]...` measures those twenty again.
"""

import contextlib
import sys
import tempfile
from functools import partial

import conftest  # noqa: F401 (finds the package, for the command above)
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from toy_envs import Catch

import qrush


class Unmasked(gym.Wrapper):
    def reset(self, **keywords):
        return self.env.reset(**keywords)[0], {}

    def step(self, action):
        return *self.env.step(action)[:4], {}


def trained(env, seed, **settings):
    return qrush.train(env, seed=seed, threads=1, progress=False, **settings).policy


def score(env, episodes, seed, **settings):
    policy = trained(env, seed, **settings)
    return qrush.evaluate(policy, None if isinstance(env, str) else env, episodes=episodes).mean


def gymnasium_score(name, episodes, seed, **settings):
    return score(gym.make(name), episodes, seed, **settings)


def taxi_with_its_masks_and_without(seed):
    env = gym.make("Taxi-v4")
    policy = trained(env, seed, steps=100_000)
    return min(qrush.evaluate(policy, played, episodes=300).mean for played in (env, Unmasked(env)))


def a3c_in_a_vector_environment(mode, seed):
    envs = gym.make_vec("CartPole-v1", 4, "sync", vector_kwargs={"autoreset_mode": mode})
    return qrush.evaluate(trained(envs, seed, preset="a3c", steps=100_000), episodes=5).mean


def a3c_from_the_pixels_of_a_single_instance(seed):
    return score(Catch(), 50, seed, preset="a3c", steps=40_000)


# A trial's function of the seed, and its floor. The comments give the range of the twenty.
TRIALS = {
    "cartpole": (partial(score, "cartpole", 20), 300),  # 473 to 500
    "mountaincar": (partial(score, "mountaincar", 100), -150),  # -110 to -98
    "CartPole-v1": (partial(gymnasium_score, "CartPole-v1", 20, steps=100_000), 300),  # all 500
    # 248 to 284 on the native lander, whose settings differ only in their last learning rate
    "LunarLander-v3": (partial(gymnasium_score, "LunarLander-v3", 30), 200),
    # -0.054 to -0.042, at a learning rate of 1e-3
    "Blackjack-v1": (partial(gymnasium_score, "Blackjack-v1", 10_000, steps=50_000), -0.09),
    "Taxi-v4": (taxi_with_its_masks_and_without, 0),  # all 7.9
    "pixels": (partial(score, Catch, 50, steps=10_000), 0.7),  # all 1
    "a3c": (partial(score, "cartpole", 100, preset="a3c"), 400),  # all 500
    "a3c-pixels": (a3c_from_the_pixels_of_a_single_instance, 0.7),  # all 1
}


@pytest.mark.parametrize("name", TRIALS)
def test_defaults_learn(name):
    trial, floor = TRIALS[name]
    assert trial(seed=0) > floor


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a3c_learns_in_a_vector_environment(mode):
    # In a tenth of the default steps, 19 of 20 seeds reach 500 and one stays at 66.
    assert any(a3c_in_a_vector_environment(mode, seed) > 300 for seed in range(3))


def test_an_a3c_policy_gives_probabilities():
    policy = trained("cartpole", 0, preset="a3c", steps=1000)
    np.testing.assert_allclose(policy.q_values(np.zeros(4, np.float32)).sum(), 1, rtol=1e-6)


if __name__ == "__main__":
    for name in sys.argv[1:] or TRIALS:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            scores = [TRIALS[name][0](seed=seed) for seed in range(101, 121)]
        print(name, *np.sort(scores).round(3), flush=True)
