"""Environments as people write them: any units, a need for memory, mixed inputs, rare rewards."""

import json
from collections import deque
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from conftest import ROOT
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary
from toy_envs import Sampler, command, train

import qrush

learn = partial(qrush.train, threads=1, progress=False)


class Guess(gym.Env):
    """One step, which pays if the action says whether the second number is above the first."""

    observation_space, action_space = Box(-np.inf, np.inf, (2,)), Discrete(2)

    def __init__(self, scale=1, shift=0, pay=1):
        self.scale, self.shift, self.pay = scale, shift, pay

    def show(self, numbers):
        return np.float32(np.multiply(numbers, self.scale) + self.shift)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.numbers = self.np_random.uniform(-1, 1, 2)
        return self.show(self.numbers), {}

    def step(self, action):
        right = action == (self.numbers[1] > self.numbers[0])
        return self.show(self.numbers), self.pay * right, True, False, {}


UNITS = [{"scale": [1e5, 1e-5], "pay": 1e-5}, {"shift": [-3e4, 1e4], "pay": 1e5}]


@pytest.mark.parametrize("units", UNITS, ids=str)
def test_any_units_are_learned_and_q_comes_back_in_them(units):
    env = Guess(**units)
    run = learn(env, steps=5000, hidden=32)
    assert qrush.evaluate(run.policy, env, episodes=300).mean > 0.9 * env.pay
    q = run.policy.q_values(env.show([[-0.5, 0.5], [0.5, -0.5]]))
    np.testing.assert_allclose(q / env.pay, [[0, 1], [1, 0]], atol=0.25)
    assert run.history["mean_max_q"][-300:].mean() == pytest.approx(env.pay, rel=0.2)


@pytest.mark.parametrize("preset", ["a3c", "fitted-q"])
def test_the_other_generic_presets_scale_too(preset):
    env = Guess(scale=1e-5, shift=[0, 0.1], pay=1e5)
    policy = learn(env, preset=preset, steps=10_000).policy
    assert qrush.evaluate(policy, env, episodes=300).mean > 0.8 * env.pay


def test_scaling_by_hand_replaces_that_from_the_data():
    config = train(Guess(), reward_scale=0.5, input_gain=2).config
    assert (config["typical_reward"], config["scale_observations"]) == ("none", False)


def normalized():
    return gym.wrappers.NormalizeObservation(Guess(scale=[100, 1], shift=[500, -7]))


def normalized_vector():
    raw = gym.vector.SyncVectorEnv([lambda: normalized().env] * 2)
    return gym.wrappers.vector.NormalizeObservation(raw)


def normalized_members():
    return gym.vector.SyncVectorEnv([normalized] * 2)


def vec_normalize():
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    return VecNormalize(DummyVecEnv([lambda: normalized().env] * 2), norm_reward=False)


@pytest.mark.parametrize("make", [normalized, normalized_vector, normalized_members, vec_normalize])
def test_a_model_keeps_the_statistics_of_normalize_observation(make):
    def count_of(run):
        return json.loads(run.policy._network.spaces_json)["normalized_by"][0]["count"]

    run = learn(make, steps=4000, hidden=32)
    for env in (normalized, normalized().env):
        first_games = [qrush.evaluate(run.policy, env, episodes=1, seed=s).mean for s in range(60)]
        assert np.mean(first_games) > 0.8
    used = normalized()
    qrush.evaluate(run.policy, used)
    assert used.update_running_mean
    assert used.obs_rms.count < 1
    assert count_of(qrush.resume(run, make, steps=4010, progress=False)) > count_of(run) > 1000


class Recall(gym.Env):
    """Shows a sign, then two blanks, and pays for naming the sign. Action 2 is never allowed."""

    observation_space = Dict(sign=Discrete(3), action_mask=MultiBinary(3))
    action_space = Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.sign, self.age = self.np_random.integers(2), 0
        return shown(self.sign), {}

    def step(self, action):
        self.age += 1
        return shown(2), float(self.age == 3 and action == self.sign), self.age == 3, False, {}


def shown(sign, mask=(1, 1, 0)):
    return {"sign": sign, "action_mask": np.int8(mask)}


def test_history_gives_any_environment_a_memory():
    policy = qrush.load(learn(Recall(), history=3, steps=3000))
    assert qrush.evaluate(policy, Recall(), episodes=20).mean == 1
    stacks = [[shown(sign), shown(2), shown(2)] for sign in (0, 1)]
    assert policy.act(stacks).tolist() == [0, 1]
    for sign, stack in enumerate(stacks):
        policy.reset()
        assert [policy.act(one) for one in stack][-1] == policy.act(deque(stack)) == sign

    wrapped = gym.wrappers.FrameStackObservation(Recall(), 3)
    wrapped.reset(seed=1)
    *_, (stacked, *_) = (wrapped.step(0) for _ in range(2))
    assert policy.act(stacked) == wrapped.unwrapped.sign
    with pytest.raises(qrush.UsageError, match="history of 3.* not a stack of 2"):
        policy.act(stacks[0][:2])


def test_a_stack_obeys_the_mask_of_its_newest_observation():
    policy = train(Recall(), history=2).policy
    stacks = [[shown(0, np.eye(3)[old]), shown(0, np.eye(3)[new])] for old, new in [(0, 2), (2, 1)]]
    arrays = {key: np.array([[one[key] for one in s] for s in stacks]) for key in shown(0)}
    assert policy.act(stacks).tolist() == policy.act(arrays).tolist() == [2, 1]
    assert policy.act(stacks[0]) == policy.act({key: arrays[key][0] for key in arrays}) == 2


def test_the_command_stacks_a_native_environment():
    command("train", "cartpole", "--steps=1500", "--set=history=2", "--out=run")
    command("eval", "run", "--episodes=1")
    policy, state = qrush.load("run"), np.float32([0, 0, 0.1, 0])
    np.testing.assert_array_equal(policy.q_values(state), policy.q_values([state, state]))
    assert qrush.evaluate(policy, gym.make("CartPole-v1"), episodes=1).mean > 0


def test_the_history_of_4_in_an_early_record_was_none():
    record = ROOT / "tests/fixtures/v1/runs/fitted-q/config.toml"
    assert "history = 4" in record.read_text()
    assert learn(config=record, steps=10).config["history"] == 1
    assert learn(config=record, steps=10, history=4).config["history"] == 4
    assert qrush.load(record.parent).settings["history"] == 1


class Pointing(gym.Env):
    """A dim dot lies left or right. A number says whether to point at it or away."""

    observation_space = Dict(eye=Box(0, 255, (16, 16, 1), np.uint8), away=Box(7e4, 7e4 + 1))
    action_space = Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        side, away = self.np_random.integers(2, size=2)
        self.answer = side ^ away
        self.seen = {"eye": np.zeros((16, 16, 1), np.uint8), "away": np.float32([7e4 + away])}
        self.seen["eye"][5:8, 3 + 7 * side : 6 + 7 * side] = 2
        return self.seen, {}

    def step(self, action):
        return self.seen, float(action == self.answer), True, False, {}


def test_an_image_and_a_number_are_learned_together():
    policy = learn(Pointing(), steps=3000).policy
    assert qrush.evaluate(policy, Pointing(), episodes=40).mean == 1


@pytest.mark.parametrize("space", [Box(0, 3, (20, 20), np.int8), Pointing.observation_space])
def test_a_grid_or_a_mixed_input_can_be_watched(space, tmp_path):
    policy = train(Sampler(space), steps=10).policy
    qrush.play(policy, Sampler(space), video="game.gif", to_step=1)
    assert (tmp_path / "game.gif").stat().st_size > 0


def test_minigrids_key_and_door_as_it_comes():
    env = gym.make("minigrid:MiniGrid-DoorKey-5x5-v0")
    with pytest.warns(UserWarning, match="mission"):
        scores = (
            qrush.evaluate(learn(env, steps=30_000, seed=seed).policy, env).mean for seed in (1, 2)
        )
        assert any(score > 0.9 for score in scores)
