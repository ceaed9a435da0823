"""Gives the environments of other libraries Gymnasium's interface."""

from __future__ import annotations

import gymnasium as gym
from gymnasium.vector import VectorEnv

from qrush._games import GameEnv
from qrush._native.core import UsageError
from qrush._sb3 import Sb3Vector
from qrush._wrappers import AnyEnv, has_base, is_game


def is_environment(env: object) -> bool:
    return isinstance(env, gym.Env | VectorEnv) or is_game(env) or has_base(env, "VecEnv")


def adapted(env: object) -> AnyEnv:
    if is_game(env):
        return GameEnv(env)
    if has_base(env, "VecEnv"):
        return Sb3Vector(env)
    if isinstance(env, gym.Env | VectorEnv):
        return env
    raise UsageError(
        "an environment is a name, a gymnasium.Env or VectorEnv, a Stable-Baselines3 VecEnv, a "
        f"PettingZoo environment, or a function that makes one, not {env!r}"
    )


def original(env: AnyEnv) -> object:
    """What `adapted` was given."""
    return env.game if isinstance(env, GameEnv) else env.venv if isinstance(env, Sb3Vector) else env
