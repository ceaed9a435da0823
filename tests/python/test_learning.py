"""Default settings solve Gymnasium's own tasks, even in fewer steps than their default."""

import gymnasium as gym
import numpy as np
import pytest
from toy_envs import Catch

import qrush


@pytest.mark.parametrize(
    ("name", "steps", "episodes", "solved"),
    [
        ("Blackjack-v1", 50_000, 10_000, -0.08),
        ("CartPole-v1", 100_000, 20, 475),
        ("LunarLander-v3", 200_000, 30, 200),
    ],
)
def test_defaults_solve(name, steps, episodes, solved):
    run = qrush.train(gym.make(name), steps=steps, threads=1, progress=False)
    assert qrush.evaluate(run.policy, episodes=episodes).mean > solved


def test_defaults_solve_taxi_with_its_masks_and_without():
    env = gym.make("Taxi-v4")
    policy = qrush.train(env, steps=100_000, progress=False).policy
    assert qrush.evaluate(policy, episodes=300).mean > 7

    class Unmasked(gym.Wrapper):
        def reset(self, **keywords):
            return self.env.reset(**keywords)[0], {}

        def step(self, action):
            return *self.env.step(action)[:4], {}

    assert qrush.evaluate(policy, Unmasked(env), episodes=300).mean > 7


def test_defaults_learn_from_pixels():
    policy = qrush.train(Catch, steps=10_000, progress=False).policy
    assert np.all(qrush.evaluate(policy, Catch, episodes=50).scores == 1)
