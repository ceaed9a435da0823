"""Lets the engine step a crew's Gymnasium environments one by one, as it does any others."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from qrush._statistics import Tally, end_game, tally_reader
from qrush._wrappers import MASK_KEY, Env, ask_for_mask, detached, has_mask_method

if TYPE_CHECKING:
    from qrush._workers.crew import Crew


class Moment(NamedTuple):
    """All that the engine asks of an environment after a step or a reset."""

    returned: object
    mask: object
    tally: Tally | None


class GymCopy:
    """An outcome is the Moment after a step, and after the reset that may follow."""

    def __init__(self, env: Env) -> None:
        self._env = env
        self._has_mask_method = has_mask_method(env)
        self._read_tally = tally_reader(env)

    def reset(self, seed: int) -> list[Moment]:
        end_game(self._env)
        return [self._moment(self._env.reset(seed=seed), False)]

    def step(self, action: object) -> list[Moment]:
        returned = self._env.step(action)
        match returned:
            case (_, _, terminated, truncated, _) if _is_set(terminated) or _is_set(truncated):
                return [self._moment(returned, True), self._moment(self._env.reset(), False)]
        return [self._moment(returned, False)]

    def _moment(self, returned: object, at_end: bool) -> Moment:
        match returned:
            case (*values, dict() as info):  # The rest of an info may be large, or not pickle.
                returned = (*values, {MASK_KEY: info.get(MASK_KEY)})
        mask = ask_for_mask(self._env, at_end) if self._has_mask_method else None
        tally = self._read_tally() if self._read_tally else None
        return Moment(*detached((returned, mask, tally)))


def _is_set(flag: Any) -> bool:  # noqa: ANN401
    return flag is not False and bool(np.any(flag))


class Seat:
    """Stands in for an environment that has already taken its step."""

    def __init__(self, moments: list[Moment]) -> None:
        self.coming = moments
        self._now = moments[0]
        self.read_tally: Callable[[], Tally | None] | None = None
        if self._now.tally is not None:
            self.read_tally = lambda: self._now.tally

    def step(self, _: object = None) -> object:
        self._now, *self.coming = self.coming
        return self._now.returned

    reset = step

    def read_mask(self, _: bool) -> object:
        return self._now.mask


class Seats:
    """python/src/gym_group.cpp steps them."""

    def __init__(self, crew: Crew) -> None:
        self.crew = crew
        self._seats: list[Seat] = []

    def reset(self, seeds: list[int]) -> list[Seat]:
        self._seats = [Seat(moments) for moments in self.crew.reset(seeds)]
        return self._seats

    def step_ahead(self, actions: list[object]) -> list[int]:
        """Gives the environments that began anew instead."""
        outcomes, restarted = self.crew.step(actions)
        for seat, moments in zip(self._seats, outcomes, strict=True):
            seat.coming = moments
        return restarted
