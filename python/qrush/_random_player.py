"""Chooses among the allowed actions at random."""

from __future__ import annotations

import random
from typing import Any

import gymnasium as gym

from qrush._describe import action_choices
from qrush._native import core
from qrush._spaces import Spaces


class RandomPlayer:
    def __init__(self, action_space: gym.Space[Any], chance: random.Random) -> None:
        shape, sizes, starts = action_choices(action_space)
        spaces = Spaces(
            [], False, False, action_shape=shape, action_sizes=sizes, action_starts=starts
        )
        self._actions = spaces.actions().astype(action_space.dtype)
        self._masks = core.MaskReader(spaces)
        self._chance = chance

    def act(self, observation: object, mask: object) -> Any:  # noqa: ANN401
        allowed = self._masks.allowed(observation, mask, len(self._actions))
        action = self._actions[self._chance.choice(allowed)]
        return action.copy() if action.shape else int(action)
