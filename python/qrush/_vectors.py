"""What training needs to know of a VectorEnv, whatever its kind and wrappers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from qrush._native.core import UsageError
from qrush._sb3 import Sb3Vector
from qrush._statistics import Tally, end_game, tally_of
from qrush._wrappers import AnyVectorEnv, Members, ask_for_mask, has_mask_method, layers


class Vector:
    """python/src/gym_vector.cpp steps it.

    Attributes:
        read_masks: Takes whether each environment is at an episode's end, and gives their
            `action_masks`; or is None.
        read_tallies: Takes a step's infos, or None after a reset, and gives each environment's
            Tally; or is None.
    """

    def __init__(self, env: AnyVectorEnv) -> None:
        self.env = env
        size = getattr(env, "num_envs", None)
        if not isinstance(size, int | np.integer) or size < 1:
            raise UsageError(f"the num_envs of a VectorEnv must be a count, not {size!r}")
        self.size = int(size)
        self.autoreset_mode: str = autoreset_mode_of(env).value
        self.members = Members(env)

        self.read_masks: Callable[[list[bool]], object] | None = None
        if has_mask_method(env):
            self.read_masks = lambda at_end: ask_for_mask(env, any(at_end))
        elif any(self.members.visit(has_mask_method)):
            self.read_masks = partial(self.members.visit, ask_for_mask)

        self.read_tallies: Callable[[object], object] | None = None
        recorders = [layer for layer in layers(env) if isinstance(layer, RecordEpisodeStatistics)]
        if (tallies := self.members.visit(tally_of)) and all(tallies):
            self.read_tallies = lambda _: self.members.visit(tally_of)
        elif recorders:
            self.read_tallies = _ReportReader(recorders[-1])
        elif isinstance(env, Sb3Vector):
            self.read_tallies = env.tallies

    def reset(self, seed: int) -> tuple[Any, Any]:
        self.members.visit(end_game)
        return self.env.reset(seed=seed)

    def reset_some(self, flags: list[bool]) -> object:
        kind = _KeptOptions if isinstance(self.read_tallies, _ReportReader) else dict
        return self.env.reset(options=kind(reset_mask=np.array(flags)))

    @staticmethod
    def final_step(infos: object, index: int) -> tuple[object, object]:
        """The last observation and info of an episode, in the same-step mode."""
        info = _info_of(infos, index, ("final_obs", "final_info", "action_mask"))
        if info.get("final_obs") is None:
            raise UsageError('a VectorEnv that resets in the same step must give info["final_obs"]')
        return info["final_obs"], info.get("final_info")


def autoreset_mode_of(env: AnyVectorEnv) -> AutoresetMode:
    """Gymnasium writes the mode into metadata that all environments of a class share, and its
    wrappers copy it from there. So metadata counts only where nothing else tells."""
    mode = getattr(env.unwrapped, "autoreset_mode", None)
    for layer in layers(env):
        if isinstance(layer, VectorWrapper):
            is_gymnasiums = type(layer).__module__.startswith("gymnasium.")
            declares = not is_gymnasiums and layer.metadata is not layer.env.metadata
        else:
            declares = mode is None and layer.metadata is not VectorEnv.metadata
        if declares and "autoreset_mode" in layer.metadata:
            mode = layer.metadata["autoreset_mode"]
            break
    try:
        return AutoresetMode(mode or AutoresetMode.NEXT_STEP)
    except ValueError as error:
        raise UsageError(f"the VectorEnv's autoreset mode is unknown: {mode!r}") from error


def _info_of(infos: object, index: int, keys: tuple[str, ...]) -> dict[str, Any]:
    """Those `keys` of one environment's info, from a list of infos or a dict of their batches."""
    if isinstance(infos, list | tuple):
        return dict(infos[index])
    if not isinstance(infos, dict):
        return {}
    given = [key for key in keys if key in infos and infos.get(f"_{key}", {index: True})[index]]
    return {
        key: _info_of(infos[key], index, keys) if type(infos[key]) is dict else infos[key][index]
        for key in given
    }


class _ReportReader:
    """Tallies what the vector form of RecordEpisodeStatistics reports. It sees each episode end."""

    def __init__(self, wrapper: RecordEpisodeStatistics[Any, Any]) -> None:
        self._wrapper = wrapper
        self._games = [(0, 0.0)] * wrapper.num_envs

    def __call__(self, infos: object) -> list[Tally]:
        key = self._wrapper._stats_key
        for index, (count, _) in enumerate(self._games):
            if report := _info_of(infos, index, (key, "r")).get(key):
                self._games[index] = count + 1, report["r"]
        scores = self._wrapper.episode_returns
        return [(*games, 0, score) for games, score in zip(self._games, scores, strict=True)]


class _KeptOptions(dict[str, object]):
    """A VectorEnv takes "reset_mask" out of its options, and RecordEpisodeStatistics, which looks
    for it afterwards, would forget the scores of all environments."""

    def pop(self, key: str, default: object = None, /) -> object:
        return self.get(key, default)
