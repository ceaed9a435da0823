"""Tells apart environments that no id describes, so that a report does not take them for one."""

from __future__ import annotations

import hashlib
import inspect
import json
import re
from collections.abc import Mapping
from functools import partial
from types import CodeType, FunctionType, NoneType
from typing import Any

import gymnasium as gym
import numpy as np

from qrush._wrappers import AnyEnv, layers

# These wrappers only watch, and these parameters differ between the seeds of one experiment.
ONLOOKERS = re.compile("OrderEnforcing|PassiveEnvChecker|Monitor|Record.*|.*Render.*")
INCIDENTAL = re.compile("v?env|env_fns|filename|render_mode|rank|rng|random_state|.*seed.*")
MAX_NAMES_CHARACTERS = 120
MAX_DEPTH = 5


def fingerprint(env: AnyEnv, inner: str = "") -> str:
    """JSON with the wrappers' names, and a digest of what they and the environment were made with.

    For a vector environment, `inner` tells what its members are."""
    *wrappers, base = (one for one in layers(env) if not _only_watches(one))
    made_with = [inner, *(_text(_parameters(layer)) for layer in (*wrappers, base))]
    names = " ".join(type(wrapper).__name__ for wrapper in wrappers)
    digest = hashlib.sha256(repr([names, made_with]).encode()).hexdigest()[:8]
    shown = names.encode("ascii", "replace").decode()[:MAX_NAMES_CHARACTERS]
    return json.dumps({"wrappers": shown, "digest": digest})


def layers_text(foreign_layers: list[Any]) -> str:
    """As `inner`, for the wrappers and the environment of another library."""
    return _text([(type(layer).__name__, _parameters(layer)) for layer in foreign_layers], -2)


def _only_watches(layer: AnyEnv) -> bool:
    return layer is not layer.unwrapped and bool(ONLOOKERS.fullmatch(type(layer).__name__))


def _parameters(layer: AnyEnv) -> dict[str, object]:
    """Gymnasium's classes record them. Others mostly keep them in attributes of the same names."""
    if isinstance(layer, gym.vector.SyncVectorEnv | gym.vector.AsyncVectorEnv):
        return {}
    state = vars(layer)
    names = inspect.signature(type(layer).__init__).parameters
    kept = {name: state.get(name, state.get(f"_{name}")) for name in names}
    spec = state.get("spec")
    return {**kept, **state.get("_saved_kwargs", {}), **getattr(spec, "kwargs", {})}


def _text(value: object, depth: int = 0) -> str:
    """The same in every process, so an object that is not plain data gives only its type."""
    if isinstance(value, int | float | str | bytes | NoneType | np.generic | gym.Space):
        return repr(value)
    if isinstance(value, np.ndarray) and value.dtype != object:
        return hashlib.sha256(value.tobytes()).hexdigest()
    parts = _parts(value) if depth < MAX_DEPTH else []
    name = getattr(value, "__name__", type(value).__name__)
    return f"{name}({','.join(_text(part, depth + 1) for part in parts)})"


def _parts(value: object) -> list[object]:
    match value:
        case list() | tuple():
            return list(value)
        case set() | frozenset():
            return [*sorted(map(_text, value))]
        case Mapping():
            return [item for item in value.items() if not INCIDENTAL.fullmatch(str(item[0]))]
        case partial():
            return [value.func, value.args, value.keywords]
        case CodeType():
            return [value.co_code, value.co_consts, value.co_names]
        case FunctionType():
            try:
                outer = inspect.getclosurevars(value)
            except ValueError:  # One of its variables has no value yet.
                return [value.__code__]
            # A list or a dict that a function reaches for is more often a log than a parameter.
            constants = {
                name: seen
                for name, seen in sorted({**outer.globals, **outer.nonlocals}.items())
                if not isinstance(seen, list | dict | set)
            }
            return [value.__code__, value.__defaults__, constants]
    return []
