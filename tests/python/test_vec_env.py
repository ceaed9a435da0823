"""Stable-Baselines3's vector environments."""

import gc

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import SyncVectorEnv
from slow_envs import Walk
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
)
from toy_envs import Counter, Failing, Sampler, train, weights_of

import qrush


def counters(length):
    return [lambda: Counter(length)] * 3


@pytest.mark.parametrize("length", [4, 5])
def test_endings_and_masks_reach_the_replay_as_from_gymnasiums_vector(length):
    theirs = train(DummyVecEnv(counters(length)))
    ours = train(SyncVectorEnv(counters(length), autoreset_mode="SameStep"))
    assert theirs.config["num_envs"] == 3
    assert weights_of(theirs) == weights_of(ours)
    assert theirs.history["score"].tolist() == ours.history["score"].tolist()


def test_subprocesses_are_seeded_and_asked_for_masks():
    class Fresh(gym.Wrapper):  # SB3 needs a new array for each observation, and infos that pickle.
        def step(self, action):
            observation, *outcome, _ = super().step(action)
            return observation.copy(), *outcome, {}

    makers = [lambda: Fresh(Walk(0))] * 2
    there = train(lambda: SubprocVecEnv(makers, "fork"), seed=3)
    assert weights_of(there) == weights_of(train(DummyVecEnv(makers), seed=3))
    assert weights_of(there) != weights_of(train(DummyVecEnv(makers), seed=4))


def test_a_subprocess_that_dies_is_named():
    with pytest.raises(qrush.Error, match="environment 0 of the SubprocVecEnv died"):
        train(lambda: SubprocVecEnv([lambda: Failing(20), Failing], "fork"), out="run")
    assert qrush.load("run").trained_steps == 40


@pytest.mark.parametrize(
    "make",
    [
        lambda: VecNormalize(make_vec_env("CartPole-v1", 2)),
        lambda: VecNormalize(DummyVecEnv([lambda: gym.make("CartPole-v1")] * 2)),
        lambda: VecNormalize(VecMonitor(DummyVecEnv([lambda: gym.make("CartPole-v1")] * 2))),
        lambda: VecMonitor(VecNormalize(DummyVecEnv([lambda: gym.make("CartPole-v1")] * 2))),
    ],
)
def test_scores_are_the_games_own_under_any_wrappers(make):
    venv = VecFrameStack(make(), 2)
    run = train(venv)
    assert run.history["score"].tolist() == run.history["length"].tolist() != []
    games = qrush.evaluate(run.policy, venv, episodes=3)
    np.testing.assert_allclose(games.scores, games.lengths, rtol=1e-6)
    assert run.policy.act(venv.reset()).shape == (2,)
    with pytest.raises(qrush.UsageError, match="has no id"):
        qrush.resume(run)
    assert qrush.resume(run, venv, steps=300, progress=False).steps == 300


def test_evaluation_obeys_the_masks_of_all_members():
    venv = VecMonitor(DummyVecEnv(counters(5)))
    assert qrush.evaluate(train(venv).policy, venv, epsilon=1).lengths.tolist() == [5] * 10


def test_one_from_an_id_is_made_again_and_the_users_own_is_left_open():
    run = train(make_vec_env("FrozenLake-v1", 2, env_kwargs={"is_slippery": False}))
    assert (run.config["env"], run.config["env_kwargs"]) == (
        "FrozenLake-v1",
        '{"is_slippery": false}',
    )
    assert qrush.resume(run, steps=300, progress=False).steps == 300

    venv = DummyVecEnv([Sampler])
    train(venv)
    gc.collect()
    assert not venv.envs[0].closed
