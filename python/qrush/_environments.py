"""Lends Gymnasium's environments to the engine. Importing Gymnasium is slow, so only runs that
need it import this module."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray

from qrush import _making
from qrush._describe import CODING_SETTINGS, describe
from qrush._native.core import UsageError
from qrush._recipes import Recipe, recipe_of, recipe_of_vector
from qrush._statistics import Tally, end_game, tally_reader
from qrush._vectors import Vector
from qrush._wrappers import AnyEnv, Env, ask_for_mask, has_mask_method

EnvArgument = AnyEnv | Callable[[], AnyEnv]

USUAL_STEPS_PER_SECOND = 15


class Environments:
    """The environments of one run or evaluation. It closes only those that it made."""

    def __init__(self, env: EnvArgument) -> None:
        self._made: list[AnyEnv] = []
        factory = env if callable(env) and not isinstance(env, gym.Env | VectorEnv) else None
        self.first = self._keep(factory()) if factory else _checked(env)
        self.vector = Vector(self.first) if isinstance(self.first, VectorEnv) else None
        self.idle = [] if self.vector is not None else [self.first]
        self.make = factory if self.vector is None else None

    @staticmethod
    def by_id(name: str, kwargs: str = "", drawn: bool = False) -> Environments:
        """For an id and keywords that the user gave."""
        make = _making.make_drawn if drawn else _making.make_by_id
        return Environments(partial(make, name, kwargs))

    @staticmethod
    def recorded(
        settings: dict[str, Any], name: str = "", kwargs: str = "", drawn: bool = False
    ) -> Environments:
        """Those in the `settings` of a model or run, whose file may come from anyone, unless the
        user gives a `name` or `kwargs`."""
        if not name:
            name = settings["env"]
            _making.require_harmless_id(name)
        if not kwargs and name == settings["env"]:
            kwargs = settings["env_kwargs"]
            _making.require_harmless_kwargs(name, kwargs)
        return Environments.by_id(name, kwargs, drawn)

    def identify(self) -> Recipe:
        """Finds how to make the same environment, and from now on can make more."""
        name, kwargs = recipe_of_vector(self.vector) if self.vector else recipe_of(self.first)
        if self.make is None and not name.startswith(_making.CUSTOM):
            self.make = partial(_making.make_by_id, name, kwargs)
        return name, kwargs

    def borrow(self) -> Env:
        """A single environment, which the borrower appends to `idle` when it is done."""
        if self.idle:
            env = self.idle.pop()
        elif self.make is not None:
            env = self._keep(self.make())
        else:
            raise UsageError(
                "this needs another single environment; pass a function that makes one"
            )
        if not isinstance(env, gym.Env):
            raise UsageError("the function must make the same kind of environment each time")
        end_game(env)
        return env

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

    def __init__(self, envs: Environments, settings: Mapping[str, Any]) -> None:
        self.envs = envs
        if envs.vector is None:
            prefix, asks_for_masks = "", has_mask_method(envs.first)
        else:
            prefix, asks_for_masks = "single_", envs.vector.read_masks is not None
        action_space = _space(envs.first, f"{prefix}action_space")
        observation_space = _space(envs.first, f"{prefix}observation_space")
        coding = {key: settings[key] for key in CODING_SETTINGS}
        spaces, self.input_gain = describe(observation_space, action_space, **coding)
        self.spaces = replace(spaces, flat_masks_by_element=asks_for_masks)
        self.actions: NDArray[Any] = self.spaces.actions().astype(action_space.dtype)

    @property
    def single_actions(self) -> list[int] | _Copies:
        """Plain integers where they will do, since environments handle those fastest."""
        return _Copies(self.actions) if self.spaces.action_shape else self.actions.tolist()

    @staticmethod
    def mask_reader(env: Env) -> Callable[[bool], object] | None:
        return partial(ask_for_mask, env) if has_mask_method(env) else None

    @staticmethod
    def tally_reader(env: Env) -> Callable[[], Tally] | None:
        return tally_reader(env)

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


def _space(env: AnyEnv, name: str) -> gym.Space[Any]:
    space = getattr(env, name, None)
    if not isinstance(space, gym.Space):
        raise UsageError(f"the environment's {name} must be a gymnasium.Space, not {space!r}")
    return space
