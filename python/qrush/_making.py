"""Makes environments by their ids, and decides which ids a model's or a run's file may choose."""

from __future__ import annotations

import json
import sys
from typing import Any

import gymnasium as gym

from qrush._games import GameEnv
from qrush._native import core
from qrush._native.core import UsageError
from qrush._wrappers import Env

CUSTOM = "custom/"
PETTINGZOO = "pettingzoo:"
# Their keywords are known to name neither files nor code.
PLAIN_FAMILIES = tuple(
    f"gymnasium.envs.{name}." for name in ("box2d", "classic_control", "toy_text")
)


def make_by_id(name: str, kwargs: str, **more: object) -> Env:
    _require_id(name)
    keywords: dict[str, Any] = _keywords(kwargs) | more
    if name.startswith(PETTINGZOO):
        return _make_game(name.removeprefix(PETTINGZOO), keywords)
    try:
        return gym.make(name, **keywords)
    except Exception as error:
        reason = f"KeyError {error}" if isinstance(error, KeyError) else str(error) or repr(error)
        raise UsageError(f"{_native_hint(name)}Gymnasium cannot make {name!r}: {reason}") from error


def _make_game(name: str, keywords: dict[str, Any]) -> Env:
    """In its parallel form, if it has one."""
    try:
        import pettingzoo

        is_parallel = name in pettingzoo.parallel_registry
        spec = pettingzoo.parallel_registry.get(name) or pettingzoo.aec_registry.get(name)
        if spec is None:
            raise LookupError(f"it has {', '.join(sorted(pettingzoo.aec_registry))}")
        game = pettingzoo.make("parallel" if is_parallel else "aec", spec, **keywords)
    except Exception as error:
        raise UsageError(f"PettingZoo cannot make {name!r}: {error}") from error
    return GameEnv(game)


def make_drawn(name: str, kwargs: str) -> Env:
    """Only an environment that has been made tells whether it can render."""
    env = make_by_id(name, kwargs)
    if "rgb_array" not in env.metadata.get("render_modes", ()):
        return env
    env.close()
    return make_by_id(name, kwargs, render_mode="rgb_array")


def require_harmless_id(name: str) -> None:
    """A file may choose among the environments that this process has, but imports no others."""
    _require_id(name)
    package, colon, _ = name.partition(":")
    if colon and sys.modules.get(package) is None and not name.startswith(PETTINGZOO):
        raise UsageError(
            f"the file names the environment {name!r}, and making that would import {package!r}. "
            "If you trust it, name it yourself: with --env ID, or in Python as `env`"
        )


def require_harmless_kwargs(name: str, kwargs: str) -> None:
    """Text could name a module, a file or an address, which a number cannot."""
    spec = gym.registry.get(name.removeprefix("gymnasium:"))
    is_plain = spec is not None and str(spec.entry_point).startswith(PLAIN_FAMILIES)
    if not is_plain and not all(map(_is_numeric, _keywords(kwargs).values())):
        raise UsageError(
            f"the file gives {name!r} the keywords {kwargs!r}, whose text could name code or "
            "files. If you trust them, give them yourself: with --env ID --env-kwargs JSON, or in "
            "Python by making the environment and passing it as `env`"
        )


def _is_numeric(value: object) -> bool:
    if isinstance(value, list):
        return all(map(_is_numeric, value))
    return value is None or isinstance(value, int | float)


def _require_id(name: str) -> None:
    if f"{name}/".startswith(CUSTOM):
        raise UsageError(
            f"{name} has no id that makes the same environment again; give it as `env` to "
            "qrush.resume, qrush.evaluate or qrush.play"
        )


def _keywords(kwargs: str) -> dict[str, Any]:
    try:
        return dict(json.loads(kwargs or "{}"))
    except (TypeError, ValueError) as error:
        raise UsageError(f"env_kwargs must be a JSON object, not {kwargs}") from error


def _native_hint(name: str) -> str:
    try:
        if ":" not in name and "-v" not in name:
            core.require_native(name)
    except UsageError as error:
        return f"{error}\n"
    return ""
