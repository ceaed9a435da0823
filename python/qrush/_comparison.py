"""Tells whether two environments are in the same state, by all that Python can see of them."""

from __future__ import annotations

import random
from collections.abc import Iterator
from types import FunctionType, NoneType
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from qrush._wrappers import VISITOR, Env, Game, is_game

# How an environment was made, seeded and shown has no bearing on its task.
IGNORED_ATTRIBUTES = {
    *("spec", "_cached_spec", "_ezpickle_args", "_ezpickle_kwargs", "metadata", "render_mode"),
    *("_np_random", "_np_random_seed", VISITOR),
}
SIMPLE_TYPES = (int, float, complex, str, bytes, NoneType, np.generic, type, gym.Space)


def without_plain_wrappers(env: Env) -> tuple[Env, int | None]:
    """What is inside the wrappers that `gymnasium.make` adds, and their tightest time limit."""
    limits = []
    while isinstance(env, gym.Wrapper) and _is_plain(env):
        if isinstance(env, TimeLimit):
            limits.append(env._max_episode_steps)
        env = env.env
    return env, min(limits, default=None)


def _is_plain(wrapper: gym.Wrapper[Any, Any, Any, Any]) -> bool:
    own = [value for name, value in vars(wrapper).items() if name not in ("env", VISITOR)]
    patched = any(callable(value) or isinstance(value, gym.Space) for value in own)
    return type(wrapper) in (OrderEnforcing, PassiveEnvChecker, TimeLimit) and not patched


def alike(first: object, second: object) -> bool:
    # Holding the pairs keeps their ids from being used again.
    seen: dict[tuple[int, int], object] = {}
    pairs: list[tuple[Any, Any]] = [(first, second)]
    while pairs:
        a, b = pair = pairs.pop()
        if a is b or (id(a), id(b)) in seen:
            continue
        seen[id(a), id(b)] = pair
        parts, other_parts = _parts(a), _parts(b)
        if parts is not None and other_parts is not None and len(parts) == len(other_parts):
            pairs += zip(parts, other_parts, strict=True)
        elif parts is not None or other_parts is not None or not _equal(a, b):
            return False
    return True


def _equal(a: object, b: object) -> bool:
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return np.array_equal(a, b, equal_nan=a.dtype.kind == b.dtype.kind == "f")
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return False
    return bool(a == b or (a != a and b != b))


def _parts(value: object) -> list[Any] | None:
    """What the value consists of, or None if it is compared whole."""
    if isinstance(value, SIMPLE_TYPES):
        return None
    if isinstance(value, np.ndarray):
        return value.tolist() if value.dtype == object and value.ndim else None
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, gym.Env | VectorEnv) or is_game(value):
        return _parts_of_env(value)
    if isinstance(value, FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return [id(value.__code__), value.__defaults__, cells]
    if isinstance(value, np.random.Generator | np.random.RandomState | random.Random):
        return [type(value)]
    try:
        pieces = value.__reduce_ex__(4)
    except Exception:  # It is native, as an emulator is, and shows nothing.
        return [type(value)]
    if isinstance(pieces, str):
        return [pieces]
    return [type(value), *(list(x) if isinstance(x, Iterator) else x for x in pieces[1:])]


def _parts_of_env(env: Env | VectorEnv[Any, Any, Any] | Game) -> list[Any]:
    env, limit = without_plain_wrappers(env) if isinstance(env, gym.Env) else (env, None)
    state = [item for item in sorted(vars(env).items()) if _bears_on_task(env, *item)]
    return [type(env), limit, state]


def _bears_on_task(env: object, name: str, value: object) -> bool:
    # What draws an environment is None or missing until its first picture.
    sample = value[0] if isinstance(value, list) and value else value
    unset = value is None and getattr(type(env), name, None) is None
    return not (name in IGNORED_ATTRIBUTES or unset or type(sample).__module__.startswith("pygame"))
