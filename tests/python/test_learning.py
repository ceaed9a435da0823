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


@pytest.mark.parametrize("seed", range(101, 106))
def test_a3c_solves_cartpole(seed):
    policy = qrush.train("cartpole", preset="a3c", seed=seed, progress=False).policy
    assert qrush.evaluate(policy, episodes=100).mean >= 475
    np.testing.assert_allclose(policy.q_values(np.zeros(4, np.float32)).sum(), 1, rtol=1e-6)


@pytest.mark.parametrize("mode", gym.vector.AutoresetMode)
def test_a3c_learns_in_a_vector_environment(mode):
    envs = gym.make_vec("CartPole-v1", 4, "sync", vector_kwargs={"autoreset_mode": mode})
    policy = qrush.train(envs, preset="a3c", steps=100_000, progress=False).policy
    assert qrush.evaluate(policy, episodes=5).mean > 200


def test_a3c_learns_from_the_pixels_of_a_single_instance():
    policy = qrush.train(Catch(), preset="a3c", steps=40_000, progress=False).policy
    assert qrush.evaluate(policy, Catch, episodes=50).mean > 0.9
