"""Makes, lends and names Gymnasium environments. Importing Gymnasium is slow, so only runs that
need it import this module."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from numpy.typing import NDArray

from qrush._describe import describe
from qrush._native import core
from qrush._native.core import UsageError

Env = gym.Env[Any, Any]
AnyEnv = Env | VectorEnv[Any, Any, Any]
EnvArgument = AnyEnv | Callable[[], AnyEnv]

CUSTOM = "custom/"
MAX_SETTING_BYTES = 200
USUAL_STEPS_PER_SECOND = 15


class Environments:
    """The environments of one run or evaluation. It closes only those that it made."""

    def __init__(self, env: EnvArgument) -> None:
        self._made: list[AnyEnv] = []
        factory = env if callable(env) and not isinstance(env, gym.Env | VectorEnv) else None
        self.first = self._keep(factory()) if factory else _checked(env)
        self.vector = self.first if isinstance(self.first, VectorEnv) else None
        self.idle = [] if self.vector is not None else [self.first]
        self.name, self.kwargs = _recipe(self.first)

        self.make = factory if self.vector is None else None
        if self.make is None and not self.name.startswith(CUSTOM):
            self.make = partial(_make_by_id, self.name, self.kwargs)

    @staticmethod
    def by_id(name: str, kwargs: str = "", drawn: bool = False) -> Environments:
        return Environments(partial(_make_drawn if drawn else _make_by_id, name, kwargs))

    def borrow(self) -> AnyEnv:
        """A single environment, which the borrower appends to `idle` when it is done."""
        if self.idle:
            return self.idle.pop()
        if self.make is None:
            raise UsageError(
                "this needs another single environment; pass a function that makes one"
            )
        return self._keep(self.make())

    def autoreset_mode(self) -> str:
        mode = self.first.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        return str(AutoresetMode(mode).value)

    def close(self) -> None:
        while self._made:
            self._made.pop().close()

    def _keep(self, env: object) -> AnyEnv:
        if any(env is made for made in self._made):
            raise UsageError("the function must make a new environment each time it is called")
        self._made.append(_checked(env))
        return self._made[-1]


class Source:
    """Environments with the coding of their spaces, as the engine takes them."""

    def __init__(self, envs: Environments, image_layout: str) -> None:
        self.envs = envs
        prefix = "" if envs.vector is None else "single_"
        action_space = getattr(envs.first, f"{prefix}action_space")
        observation_space = getattr(envs.first, f"{prefix}observation_space")
        self.spaces, self.input_gain = describe(observation_space, action_space, image_layout)
        self.actions: NDArray[Any] = self.spaces.actions().astype(action_space.dtype)

    @property
    def single_actions(self) -> list[int] | _Copies:
        """Plain integers where they will do, since environments handle those fastest."""
        return _Copies(self.actions) if self.spaces.action_shape else self.actions.tolist()

    @staticmethod
    def picture_of(env: Env) -> NDArray[np.uint8] | None:
        if env.render_mode != "rgb_array":
            return None
        try:
            picture = np.asarray(env.render())
        except gym.error.DependencyNotInstalled as error:
            raise UsageError(f"Gymnasium cannot draw this environment: {error}") from error
        if picture.ndim != 3 or picture.shape[2] not in (3, 4):
            raise UsageError(f"render must give an array [height, width, 3], not {picture.shape}")
        return picture[..., :3].astype(np.uint8, order="C")

    @staticmethod
    def pace_of(env: Env) -> float:
        return float(env.metadata.get("render_fps") or USUAL_STEPS_PER_SECOND)


class _Copies:
    """Hands out rows that an environment is free to change."""

    def __init__(self, rows: NDArray[Any]) -> None:
        self._rows = rows

    def __getitem__(self, index: int) -> NDArray[Any]:
        return np.array(self._rows[index])


def _checked(env: object) -> AnyEnv:
    if isinstance(env, gym.Env | VectorEnv):
        return env
    raise UsageError(
        "an environment is a name, a gymnasium.Env, a gymnasium.vector.VectorEnv or a function "
        f"that makes one, not {env!r}"
    )


def _make_by_id(name: str, kwargs: str, **more: str) -> Env:
    if f"{name}/".startswith(CUSTOM):
        raise UsageError(
            f"{name} has no id to make it from; give it as `env` to qrush.resume, "
            "qrush.evaluate or qrush.play"
        )
    try:
        keywords: dict[str, Any] = dict(json.loads(kwargs or "{}"), **more)
    except (TypeError, ValueError) as error:
        raise UsageError(f"env_kwargs must be a JSON object, not {kwargs}") from error
    try:
        return gym.make(name, **keywords)
    except (gym.error.Error, ImportError, TypeError, ValueError) as error:
        raise UsageError(f"{_native_hint(name)}Gymnasium cannot make {name!r}: {error}") from error


def _make_drawn(name: str, kwargs: str) -> Env:
    """Only an environment that has been made tells whether it can render."""
    env = _make_by_id(name, kwargs)
    if "rgb_array" not in env.metadata.get("render_modes", ()):
        return env
    env.close()
    return _make_by_id(name, kwargs, render_mode="rgb_array")


def _native_hint(name: str) -> str:
    try:
        if ":" not in name and "-v" not in name:
            core.require_native(name)
    except UsageError as error:
        return f"{error}\n"
    return ""


def _recipe(env: AnyEnv) -> tuple[str, str]:
    """The settings `env` and `env_kwargs` that make such an environment again, or else a label."""
    specs = _single_specs(env)
    recipes = {_recipe_of_spec(spec) if spec else None for spec in specs}
    recipe = recipes.pop() if len(recipes) == 1 else None
    what = specs[0].id if specs[0] else type(env.unwrapped).__name__
    return recipe or (CUSTOM + what[:40], "")


def _single_specs(env: AnyEnv) -> list[EnvSpec | None]:
    if isinstance(env, SyncVectorEnv | AsyncVectorEnv):
        return list(env.get_attr("spec"))
    return [None if isinstance(env, gym.vector.VectorWrapper) else env.spec]


def _recipe_of_spec(spec: EnvSpec) -> tuple[str, str] | None:
    registered = gym.registry.get(spec.id)
    if registered is None or spec.entry_point != registered.entry_point:
        return None
    if spec.additional_wrappers != registered.additional_wrappers:
        return None
    given = dict(spec.kwargs)
    for key in ("render_mode", "num_envs", "vectorization_mode", "max_episode_steps"):
        given.pop(key, None)
    if spec.max_episode_steps != registered.max_episode_steps:
        given["max_episode_steps"] = spec.max_episode_steps or -1
    try:
        known = registered.kwargs
        changed = {key: value for key, value in given.items() if known.get(key, ...) != value}
        kwargs = json.dumps(changed) if changed else ""
        if changed and (json.loads(kwargs) != changed or len(kwargs) > MAX_SETTING_BYTES):
            return None
    except (TypeError, ValueError):
        return None
    return _importable_id(spec), kwargs


def _importable_id(spec: EnvSpec) -> str:
    """The id as "package:id" where that registers it, or tells it from a native environment."""
    entry = spec.entry_point
    module = entry.partition(":")[0] if isinstance(entry, str) else getattr(entry, "__module__", "")
    package = str(module).partition(".")[0]
    if package in ("", "__main__", "gymnasium"):
        return f"gymnasium:{spec.id}" if core.is_native(spec.id) else spec.id
    return f"{package}:{spec.id}"
