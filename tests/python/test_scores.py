"""The logged score is the game's, as a statistics wrapper sees it."""

from functools import partial

import ale_py
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv
from gymnasium.wrappers import ClipReward, RecordEpisodeStatistics, TimeLimit
from stable_baselines3.common.atari_wrappers import AtariWrapper
from stable_baselines3.common.monitor import Monitor
from toy_envs import train

import qrush

MODES = ["NextStep", "SameStep", "Disabled"]


class Lives(gym.Env):
    """Each life has two steps, which pay 10 each. In a life's second step, action 1 pays 0."""

    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(2)

    def __init__(self, lives=3, costly=False):
        self.length, self.costly = 2 * lives, costly

    def reset(self, *, seed=None, options=None):
        self.age = 0
        return 0, {}

    def step(self, action):
        reward = 0 if self.costly and self.age % 2 and action else 10
        self.age += 1
        return self.age % 2, reward, self.age == self.length, False, {}


class EndsAtEachLife(gym.Wrapper):
    """Its reset goes on with the game, unless it `restarts` it."""

    def __init__(self, env, restarts=False):
        super().__init__(env)
        self.restarts, self.over = restarts, True

    def reset(self, *, seed=None, options=None):
        return super().reset() if self.over or self.restarts or seed is not None else (0, {})

    def step(self, action):
        observation, reward, self.over, _, info = super().step(action)
        return observation, reward, observation == 0, False, info


def game(recorder, outer):
    return ClipReward(outer(recorder(Lives())), 0, 1)


CASES = [
    (RecordEpisodeStatistics, gym.Wrapper, 60, 6),
    (partial(RecordEpisodeStatistics, stats_key="game"), EndsAtEachLife, 60, 6),
    (Monitor, EndsAtEachLife, 60, 6),
    (Monitor, lambda env: Monitor(ClipReward(EndsAtEachLife(env), 0, 2)), 60, 6),
    (Monitor, partial(TimeLimit, max_episode_steps=5), 50, 5),
    (RecordEpisodeStatistics, partial(EndsAtEachLife, restarts=True), 20, 2),
]


def games_of(run):
    return set(zip(run.history["score"], run.history["length"], strict=True))


@pytest.mark.parametrize(("recorder", "outer", "score", "length"), CASES)
def test_training_evaluation_and_play_give_the_games_score(recorder, outer, score, length):
    env = game(recorder, outer)
    run = train(env, steps=61)
    assert (games_of(run), run.episodes) == ({(score, length)}, 60 // length)
    result = qrush.evaluate(run.policy, env, episodes=2)
    assert (result.scores.tolist(), result.lengths.tolist()) == ([score] * 2, [length] * 2)
    assert qrush.evaluate(run.policy, env, episodes=2, max_episode_steps=1).mean == 10
    assert qrush.play(run.policy, env, video="game.gif", speed=9).mean == score


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("kind", [SyncVectorEnv, AsyncVectorEnv])
@pytest.mark.parametrize(("recorder", "outer", "score", "length"), CASES)
def test_a_vector_gives_the_games_score(recorder, outer, score, length, kind, mode):
    run = train(lambda: kind([partial(game, recorder, outer)] * 2, autoreset_mode=mode), steps=60)
    if mode == "SameStep" and length < 6:
        score = length  # The wrapper reports nothing, and is reset before it can be asked.
    assert (games_of(run), run.episodes) == ({(score, length)}, 60 // length)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("as_list", [False, True])
def test_a_wrapper_of_the_whole_vector_gives_the_score(as_list, mode):
    wrappers = gym.wrappers.vector
    envs = SyncVectorEnv([partial(Lives, 2), partial(Lives, 3)], autoreset_mode=mode)
    envs = wrappers.ClipReward(wrappers.RecordEpisodeStatistics(envs), 0, 1)
    assert games_of(train(wrappers.DictInfoToList(envs) if as_list else envs)) == {(40, 4), (60, 6)}


@pytest.mark.parametrize("mode", MODES)
def test_learning_still_sees_the_outer_rewards_and_episodes(mode):
    def make():
        return ClipReward(EndsAtEachLife(Monitor(Lives(costly=True))), 0, 1)

    settings = {"gamma": 0.5, "learning_rate": 1e-2, "batch_size": 32, "epsilon_end": 1}
    run = train(SyncVectorEnv([make] * 2, autoreset_mode=mode), steps=3000, **settings)
    np.testing.assert_allclose(run.policy.q_values([0, 1]), [[1.5, 1.5], [1, 0]], atol=0.1)


def test_stable_baselines_atari_wrappers_give_their_monitors_scores():
    gym.register_envs(ale_py)
    monitor = Monitor(gym.make("SpaceInvadersNoFrameskip-v4"))
    env = AtariWrapper(monitor, screen_size=16)
    run = train(env, steps=10**5, learning_starts=10**5, on_episode=lambda game: False)
    assert run.history["score"].tolist() == monitor.get_episode_rewards() != []
