"""Action masks in every form, through every kind of environment."""

import itertools
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv
from gymnasium.wrappers.vector import DictInfoToList
from toy_envs import Sampler, train

import qrush

FORMS = ["info", "method", "observation"]


class Doors(gym.Env):
    """At each of four steps one random door of five is open. Trying another is an error."""

    action_space = Discrete(5)

    def __init__(self, form):
        self.form = form
        parts = {"action_mask": MultiBinary(5)} if form == "observation" else {}
        self.observation_space = Dict(age=Discrete(5), **parts)
        if form == "method":
            self.action_masks = lambda: ([self.mask] * 4)[self.age]  # It fails at the end.

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.age = 0
        return self.show()

    def step(self, action):
        assert self.mask[action]
        self.age += 1
        observation, info = self.show()
        return observation, 1, self.age == 4, False, info

    def show(self):
        self.mask = np.eye(5, dtype=np.int8)[self.np_random.integers(5)] * (self.age < 4)
        shown = {form: {"action_mask": self.mask} if form == self.form else {} for form in FORMS}
        return {"age": self.age, **shown["observation"]}, shown["info"]


def wrapped_doors(form):
    return gym.wrappers.TransformReward(Doors(form), lambda reward: 2 * reward)


@pytest.mark.parametrize("form", FORMS)
def test_a_mask_is_obeyed_through_wrappers_in_training_evaluation_and_play(form):
    policy = train(partial(wrapped_doors, form), eval_every=100, eval_episodes=2).policy
    assert qrush.evaluate(policy, wrapped_doors(form), epsilon=0.5).mean == 8
    assert qrush.play(policy, wrapped_doors(form), video="doors.gif", speed=9).mean == 8


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
@pytest.mark.parametrize(
    ("kind", "wrap"),
    [(SyncVectorEnv, None), (SyncVectorEnv, DictInfoToList), (AsyncVectorEnv, None)],
)
def test_a_mask_is_obeyed_in_a_vector(kind, wrap, mode, form):
    def make():
        envs = kind([partial(wrapped_doors, form)] * 2, autoreset_mode=mode)
        return wrap(envs) if wrap else envs

    assert train(make, steps=80).history["score"].tolist() == [8] * 20


def test_a_vector_may_have_the_method_itself():
    class Batched(gym.vector.VectorWrapper):
        def action_masks(self):
            return np.stack([env.mask for env in self.env.envs])

    envs = Batched(SyncVectorEnv([partial(Doors, "hidden")] * 3))
    assert train(envs, steps=120).episodes == 30


def test_the_newest_of_a_stack_of_masks_counts():
    env = gym.wrappers.FrameStackObservation(Doors("observation"), 3)
    observation, _ = env.reset(seed=0)
    observation, *_ = env.step(env.unwrapped.mask.argmax())
    door = env.unwrapped.mask.argmax()
    assert train(env).policy.act(observation) == door


def test_act_obeys_the_observations_mask_alone_and_in_batches():
    policy = train(Doors("observation"), steps=1).policy
    masks = np.eye(5, dtype=np.int8)
    rows = [{"age": 0, "action_mask": mask} for mask in masks]
    assert [policy.act(row) for row in rows] == policy.act(rows).tolist() == [0, 1, 2, 3, 4]
    assert policy.act({"age": np.zeros(5), "action_mask": masks}).tolist() == [0, 1, 2, 3, 4]
    assert policy.act({"age": 0, "action_mask": [1, 1, 0, 0, 0]}, [0, 1, 1, 1, 1]) == 1
    with pytest.raises(qrush.UsageError, match="allows no action"):
        policy.act(rows[0], masks[1])


class Dials(Sampler):
    """Its action has several elements, and its mask never changes."""

    def __init__(self, sizes, mask, form):
        super().__init__(action_space=MultiDiscrete(sizes))
        self.info = {"action_mask": mask} if form == "info" else {}
        self.shown = {"action_mask": mask} if form == "observation" else 0
        if form == "observation":
            self.observation_space = Dict(action_mask=Tuple(map(MultiBinary, sizes)))
        if form == "method":
            self.action_masks = lambda: mask

    def reset(self, **arguments):
        super().reset(**arguments)
        return self.shown, self.info

    def step(self, action):
        return self.shown, *super().step(action)[1:4], self.info


@pytest.mark.parametrize("vector", [False, True])
@pytest.mark.parametrize("rows", [[[0, 1], [1, 1]], [[1, 0, 1], [0, 1]], [[0, 1], [1], [1, 0, 1]]])
@pytest.mark.parametrize(
    ("form", "join"), [*((form, tuple) for form in FORMS), ("method", np.concatenate)]
)
def test_a_mask_may_have_an_array_for_each_element(form, join, rows, vector):
    mask = join([np.int8(row) for row in rows])
    envs = [Dials([len(row) for row in rows], mask, form) for _ in range(2)]
    policy = train(SyncVectorEnv([lambda e=e: e for e in envs]) if vector else envs[0]).policy
    allowed = set(itertools.product(*map(np.flatnonzero, rows)))
    assert {tuple(action) for action in envs[0].received} == allowed
    observation = envs[0].shown
    chosen = [policy.act(observation, mask), *policy.act([observation] * 2, [mask] * 2)]
    assert {tuple(action) for action in chosen} <= allowed


def test_a_flat_mask_in_an_info_may_have_an_entry_for_each_combination():
    env = Dials([2, 2], [0, 1, 1, 0], "info")
    train(env)
    assert {tuple(action) for action in env.received} == {(0, 1), (1, 0)}


def test_arrays_of_the_wrong_lengths_are_refused():
    with pytest.raises(qrush.UsageError, match=r"has 2 \+ 3 entries, but needs 3 \+ 2"):
        train(Dials([3, 2], ([1, 1], [1, 1, 1]), "info"))
