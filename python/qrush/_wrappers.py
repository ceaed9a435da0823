"""Looks inside Gymnasium's wrappers and vector environments."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from types import NoneType
from typing import Any, TypeVar

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv, VectorWrapper

Env = gym.Env[Any, Any]
AnyVectorEnv = VectorEnv[Any, Any, Any]
AnyEnv = Env | AnyVectorEnv
Game = Any
"""A PettingZoo AECEnv or ParallelEnv."""
Result = TypeVar("Result")

MASK_KEY = "action_mask"
MASK_METHOD = "action_masks"
VISITOR = "_qrush_visitor"


def layers(env: AnyEnv) -> Iterator[Any]:
    """Each wrapper, from the outermost, and then the environment itself."""
    yield env
    if isinstance(env, gym.Wrapper | VectorWrapper):
        yield from layers(env.env)


def name_of(env_setting: str, index: int) -> str:
    """What an error calls one of a run's environments."""
    return f"environment {index} ({env_setting})"


def detached(shown: Any) -> Any:  # noqa: ANN401
    """A copy, since an environment may write its next observation over this one."""
    if type(shown) in (int, float, bool, NoneType):
        return shown
    if type(shown) is np.ndarray:
        return shown.copy()
    if type(shown) is dict:
        return {key: detached(value) for key, value in shown.items()}
    if type(shown) is tuple:
        return tuple(map(detached, shown))
    try:
        return deepcopy(shown)
    except Exception:
        return shown


def has_base(thing: object, *names: str) -> bool:
    """For the classes of libraries that need not be installed."""
    return any(kind.__name__ in names for kind in type(thing).__mro__)


def is_game(env: object) -> bool:
    is_gymnasiums = isinstance(env, gym.Env | VectorEnv)
    return has_base(env, "AECEnv", "ParallelEnv") and not is_gymnasiums


def has_mask_method(env: AnyEnv) -> bool:
    """Whether any layer has sb3-contrib's `action_masks`."""
    return any(MASK_METHOD in dir(layer) for layer in layers(env))


def ask_for_mask(env: AnyEnv, at_end: bool) -> object:
    """What the environment's `action_masks` gives, or None."""
    try:
        for layer in layers(env):
            if (mask := getattr(layer, MASK_METHOD, None)) is not None:
                return mask() if callable(mask) else mask
    except Exception:
        # sb3-contrib never asks at an episode's end, so environments need not cope with that.
        if not at_end:
            raise
    return None


class Members:
    """The single environments of a VectorEnv, wherever they run. It may have none."""

    def __init__(self, env: AnyVectorEnv) -> None:
        base: Any = env.unwrapped
        self._base: Any = base.base if has_base(base, "Sb3Vector") else base
        if isinstance(self._base, AsyncVectorEnv):
            self._base.set_attr(VISITOR, [_Visitor(index) for index in range(env.num_envs)])
        elif has_base(self._base, "SubprocVecEnv"):
            for index in range(env.num_envs):
                self._base.set_attr(VISITOR, _Visitor(index), index)

    def visit(self, function: Callable[..., Result], *columns: Sequence[object]) -> list[Result]:
        """Calls `function` with each environment and its item of each column. All must pickle."""
        if isinstance(self._base, AsyncVectorEnv):
            return list(self._base.call(VISITOR, function, *columns))
        if has_base(self._base, "SubprocVecEnv"):
            return list(self._base.env_method(VISITOR, function, *columns))
        if isinstance(self._base, SyncVectorEnv) or has_base(self._base, "DummyVecEnv"):
            return list(map(function, self._base.envs, *columns))
        return []


class _Visitor:
    """Runs functions in a worker. Gymnasium calls an attribute there, but does not tell it whose
    attribute it is."""

    def __init__(self, index: int) -> None:
        self._index = index
        self._env: Env | None = None

    def __call__(self, function: Callable[..., Result], *columns: Sequence[object]) -> Result:
        if self._env is None:
            envs = (thing for thing in gc.get_objects() if issubclass(type(thing), gym.Env))
            self._env = next(env for env in envs if vars(env).get(VISITOR) is self)
        return function(self._env, *(column[self._index] for column in columns))
