"""Lends Gymnasium's environments to the engine. Importing Gymnasium is slow, so only runs that
need it import this module."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray

from qrush import _making
from qrush._adapters import adapted, is_environment, original
from qrush._describe import CODING_SETTINGS, describe
from qrush._games import GameEnv, table_of
from qrush._native.core import UsageError
from qrush._normalization import Normalization
from qrush._recipes import Recipe, recipe_of, recipe_of_vector
from qrush._sb3 import FirstMember, Sb3Vector
from qrush._statistics import Tally, end_game, tally_reader
from qrush._vectors import Vector
from qrush._workers.crew import Crew
from qrush._workers.host import Copy
from qrush._workers.parcels import Factory
from qrush._workers.seats import GymCopy, Seat, Seats
from qrush._wrappers import AnyEnv, Env, ask_for_mask, has_mask_method, name_of


class ForeignEnv(Protocol):
    """A Stable-Baselines3 VecEnv, or a PettingZoo environment."""

    def close(self) -> None: ...


EnvArgument = AnyEnv | ForeignEnv | Callable[[], AnyEnv | ForeignEnv]

USUAL_STEPS_PER_SECOND = 15


class Environments:
    """The environments of one run or evaluation. It closes only those that it made."""

    def __init__(self, env: EnvArgument, for_training: bool = False) -> None:
        self._made: list[AnyEnv] = []
        self.crews: list[Crew] = []
        self.needs_one_seat = ""
        factory = Factory(env, for_training) if callable(env) and not is_environment(env) else None
        self.first = self._keep(factory()) if factory else adapted(env)
        self.vector = Vector(self.first) if isinstance(self.first, VectorEnv) else None
        self.normalization = Normalization(self.first, self.vector.members if self.vector else None)
        self.idle = [] if self.vector is not None else [self.first]
        self.make = factory if self.vector is None else None

    @staticmethod
    def by_id(name: str, kwargs: str = "", drawn: bool = False) -> Environments:
        """For an id and keywords that the user gave."""
        make = _making.make_drawn if drawn else _making.make_by_id
        return Environments(partial(make, name, kwargs), for_training=True)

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

    @property
    def players(self) -> int:
        """Zero for anything but a game."""
        return self.first.players if isinstance(self.first, GameEnv) else 0

    def identify(self) -> Recipe:
        """Finds how to make the same environment, and from now on can make more."""
        name, kwargs = recipe_of_vector(self.vector) if self.vector else recipe_of(self.first)
        if self.make is None and not name.startswith(_making.CUSTOM):
            self.make = Factory(partial(_making.make_by_id, name, kwargs))
        return name, kwargs

    def borrow(self) -> Env:
        """A single environment, which the borrower appends to `idle` when it is done."""
        if self.idle:
            env = self.idle.pop()
        elif self.make is not None:
            env = self._keep(self.make())
        elif self.vector is not None and isinstance(self.first, Sb3Vector):
            env = FirstMember(self.vector, self.first)
        else:
            raise UsageError(
                "this needs another single environment; pass a function that makes one"
            )
        if not isinstance(env, gym.Env) or isinstance(env, GameEnv) != bool(self.players):
            raise UsageError("the function must make the same kind of environment each time")
        if isinstance(env, GameEnv):
            env.needs_one_seat = self.needs_one_seat
        end_game(env)
        return self.normalization.prepared(env)

    def discard(self, envs: Sequence[AnyEnv]) -> None:
        """Closes those of them that it made, and lends none of them again."""
        unwanted = {id(env) for env in envs}
        self.idle[:] = [env for env in self.idle if id(env) not in unwanted]
        closing = [env for env in self._made if id(env) in unwanted]
        self._made = [env for env in self._made if id(env) not in unwanted]
        for env in closing:
            env.close()

    def close(self) -> None:
        self.normalization.close()
        while self.crews:
            self.crews.pop().close()
        while self._made:
            self._made.pop().close()

    def _keep(self, env: object) -> AnyEnv:
        if any(env is original(made) for made in self._made):
            raise UsageError("the function must make a new environment each time it is called")
        self._made.append(adapted(env))
        return self._made[-1]


class Source:
    """Environments with the coding of their spaces, as the engine takes them."""

    def __init__(
        self, envs: Environments, settings: Mapping[str, Any], on_ray: bool = False
    ) -> None:
        self.envs = envs
        self.name_of = partial(name_of, settings["env"])
        self.takes_turns = isinstance(envs.first, GameEnv) and envs.first.takes_turns
        self._on_ray = on_ray
        if settings.get("history", 1) > 1:
            envs.needs_one_seat = "an evaluation with history"
        if envs.vector is not None and (on_ray or settings.get("env_workers") == "always"):
            raise UsageError(
                "a vector environment steps its own members; for workers, pass a function that "
                "makes a single environment"
            )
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

    def spaces_json(self) -> str:
        """For a model that is saved now."""
        return replace(self.spaces, normalized_by=self.envs.normalization.statistics()).to_json()

    def prepare_for(self, spaces_json: str) -> None:
        """Makes the environments show what the model with those spaces was trained on."""
        self.envs.normalization.freeze_at(json.loads(spaces_json or "{}").get("normalized_by", []))

    @property
    def single_actions(self) -> list[int] | _Copies:
        """Plain integers where they will do, since environments handle those fastest."""
        return _Copies(self.actions) if self.spaces.action_shape else self.actions.tolist()

    def seats(self, settings_toml: str) -> Seats | None:
        """None if the run's environments are sure to stay in this process."""
        crew = self._crew(GymCopy, tomllib.loads(settings_toml))
        return None if crew.is_settled else Seats(crew)

    def tables(self, settings_toml: str) -> Crew:
        settings = tomllib.loads(settings_toml)
        return self._crew(partial(table_of, settings["random_opponents"]), settings)

    def _crew(self, copy_of: Callable[[Env], Copy], settings: dict[str, Any]) -> Crew:
        self.envs.crews.append(Crew(self.envs, copy_of, settings, self._on_ray))
        return self.envs.crews[-1]

    @staticmethod
    def mask_reader(env: Env | Seat) -> Callable[[bool], object] | None:
        if isinstance(env, Seat):
            return env.read_mask
        return partial(ask_for_mask, env) if has_mask_method(env) else None

    @staticmethod
    def tally_reader(env: Env | Seat) -> Callable[[], Tally | None] | None:
        return env.read_tally if isinstance(env, Seat) else tally_reader(env)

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


def _space(env: AnyEnv, name: str) -> gym.Space[Any]:
    space = getattr(env, name, None)
    if not isinstance(space, gym.Space):
        raise UsageError(f"the environment's {name} must be a gymnasium.Space, not {space!r}")
    return space
