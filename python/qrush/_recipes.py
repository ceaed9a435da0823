"""Finds the id and the keywords that make an environment again.

An environment's spec says how it was made, but not what was done to it since. So each recipe is
tried, and what it makes is compared with the environment."""

from __future__ import annotations

import json
import sys
import warnings
from contextlib import closing, suppress
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorWrapper

from qrush._adapters import original
from qrush._comparison import alike, without_plain_wrappers
from qrush._fingerprint import fingerprint, layers_text
from qrush._games import GameEnv
from qrush._making import CUSTOM, PETTINGZOO, make_by_id
from qrush._native import core
from qrush._sb3 import Sb3Vector
from qrush._statistics import is_monitor
from qrush._vectors import Vector
from qrush._wrappers import AnyEnv, AnyVectorEnv, Env, is_game

MAX_SETTING_BYTES = 200
MAX_LABEL_CHARACTERS = 40

Recipe = tuple[str, str]
"""The settings `env` and `env_kwargs`. For an environment that has no recipe, a label and a
fingerprint."""


def recipe_of(env: AnyEnv) -> Recipe:
    """It may reset the environment."""
    if isinstance(env, GameEnv):
        return _recipe_of_game(env)
    spec = env.unwrapped.spec
    try:
        with warnings.catch_warnings(action="ignore"):
            recipe = _tried_recipe(env, spec) if spec else None
    except Exception:  # Whatever keeps a second one from being made, this one may still train.
        recipe = None
    return recipe or _label(spec.id if spec else type(env.unwrapped).__name__, fingerprint(env))


def recipe_of_vector(vector: Vector) -> Recipe:
    """The recipe for any one of its environments."""
    if isinstance(vector.env, Sb3Vector):
        return _recipe_of_vec_env(vector.env, vector.members.visit(_recipe_inside_monitor))
    if not isinstance(vector.env.unwrapped, SyncVectorEnv | AsyncVectorEnv):
        return recipe_of(vector.env)
    first, *others = vector.members.visit(recipe_of)
    if type(vector.env) in (SyncVectorEnv, AsyncVectorEnv) and set(others) <= {first}:
        return first
    return _label(_bare(first[0]), fingerprint(vector.env, repr(sorted({first, *others}))))


def _recipe_of_vec_env(env: Sb3Vector, members: list[Recipe]) -> Recipe:
    if len(env.vec_layers) == len(set(members)) == 1:
        return members[0]
    name = _bare(members[0][0]) if members else type(env.base).__name__
    return _label(name, fingerprint(env, repr(sorted(set(members))) + layers_text(env.vec_layers)))


def _recipe_inside_monitor(env: Env) -> Recipe:
    """`make_vec_env` puts one around each environment, and it only watches."""
    return recipe_of(env.env if isinstance(env, gym.Wrapper) and is_monitor(env) else env)


def _recipe_of_game(env: GameEnv) -> Recipe:
    game_layers = [env.game]
    while inner := vars(game_layers[-1]).get("env", vars(game_layers[-1]).get("aec_env")):
        if not is_game(inner):
            break
        game_layers.append(inner)
    name = str(env.metadata.get("name") or type(game_layers[-1]).__name__)
    for known in getattr(sys.modules.get("pettingzoo"), "aec_registry", ()):
        if known.rpartition("/")[2].replace("-", "_") == name:
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                if _makes(PETTINGZOO + known, "", env):
                    return PETTINGZOO + known, ""
    return _label(name, fingerprint(env, layers_text(game_layers)))


def _bare(name: str) -> str:
    return name.removeprefix(CUSTOM).rpartition(":")[2]


def _label(what: str, details: str) -> Recipe:
    return CUSTOM + what[:MAX_LABEL_CHARACTERS], details


def _tried_recipe(env: AnyEnv, spec: EnvSpec) -> Recipe | None:
    registered = gym.registry[spec.id]
    if isinstance(env, VectorWrapper) or spec.entry_point != registered.entry_point:
        return None
    given = dict(spec.kwargs)
    for key in ("render_mode", "num_envs", "vectorization_mode", "max_episode_steps"):
        given.pop(key, None)
    if isinstance(env, gym.Env):
        inner, limit = without_plain_wrappers(env)
        if inner.spec is None or inner.spec.additional_wrappers != registered.additional_wrappers:
            return None
        limit = limit or inner.spec.max_episode_steps
    else:
        limit = spec.kwargs.get("max_episode_steps")

    changed: dict[str, Any] = {
        key: value for key, value in given.items() if registered.kwargs.get(key, ...) != value
    }
    if limit != registered.max_episode_steps:
        changed["max_episode_steps"] = limit or -1
    kwargs = json.dumps(changed) if changed else ""
    if changed and (json.loads(kwargs) != changed or len(kwargs) > MAX_SETTING_BYTES):
        return None
    if isinstance(env, gym.Env):
        holds = _makes(spec.id, kwargs, env)
    else:
        holds = _makes_member(spec.id, kwargs, env)
    return (_importable_id(spec), kwargs) if holds else None


def _makes(name: str, kwargs: str, env: Env) -> bool:
    # The mode "human" would open a second window.
    drawing = {} if env.render_mode in (None, "human") else {"render_mode": env.render_mode}
    with closing(make_by_id(name, kwargs, **drawing)) as twin:
        return _are_twins(original(env), original(twin))


def _makes_member(name: str, kwargs: str, env: AnyVectorEnv) -> bool:
    """An id's own vector form may be another task: ALE's stacks and shrinks its frames."""
    with closing(make_by_id(name, kwargs)) as one:
        spaces = (one.observation_space, one.action_space)
    if spaces != (env.single_observation_space, env.single_action_space):
        return False
    with closing(gym.make_vec(name, env.num_envs, **json.loads(kwargs or "{}"))) as twin:
        return _are_twins(env, twin)


def _are_twins(env: Any, twin: Any) -> bool:  # noqa: ANN401
    if alike(env, twin):
        return True
    # What differs may be only the state of an episode, which a reset replaces.
    env.reset(seed=0)
    twin.reset(seed=0)
    return alike(env, twin)


def _importable_id(spec: EnvSpec) -> str:
    """The id as "package:id" where that registers it, or tells it from a native environment."""
    entry = spec.entry_point
    module = entry.partition(":")[0] if isinstance(entry, str) else getattr(entry, "__module__", "")
    package = str(module).partition(".")[0]
    if package in ("", "__main__", "gymnasium"):
        return f"gymnasium:{spec.id}" if core.is_native(spec.id) else spec.id
    return f"{package}:{spec.id}"
