"""Reads the true scores that Gymnasium's RecordEpisodeStatistics and Stable-Baselines3's Monitor
count. The innermost such wrapper is the one that sees the game as it is."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym

from qrush._wrappers import Env, layers

Tally = tuple[int, float, int, float]
"""The games that have ended, the last one's score, and the length and score of the present one."""


def tally_reader(env: Env) -> Callable[[], Tally] | None:
    """None if the environment has no statistics wrapper."""
    for layer in reversed(list(layers(env))):
        if isinstance(layer, gym.wrappers.RecordEpisodeStatistics):
            return partial(_gymnasiums_tally, layer)
        if is_monitor(layer):
            return _MonitorReader(layer)
    return None


def tally_of(env: Env) -> Tally | None:
    read = tally_reader(env)
    return read() if read else None


def end_game(env: Env) -> None:
    """Makes the next reset begin a game, where SB3's EpisodicLifeEnv would begin only a life."""
    for layer in layers(env):
        if hasattr(layer, "was_real_done"):
            layer.was_real_done = True


def _gymnasiums_tally(wrapper: gym.wrappers.RecordEpisodeStatistics[Any, Any]) -> Tally:
    last_score = wrapper.return_queue[-1] if wrapper.return_queue else wrapper.episode_returns
    return wrapper.episode_count, last_score, wrapper.episode_lengths, wrapper.episode_returns


# By its methods, since importing Stable-Baselines3 takes seconds.
def is_monitor(layer: object) -> bool:
    return hasattr(type(layer), "get_episode_rewards") and "rewards" in vars(layer)


class _MonitorReader:
    """A Monitor keeps only a list of the game's rewards, too long to add up at every step."""

    def __init__(self, monitor: Env) -> None:
        self._monitor: Any = monitor
        self._rewards: list[float] = []
        self._length, self._score = 0, 0.0

    def __call__(self) -> Tally:
        if self._monitor.rewards is not self._rewards:
            self._rewards, self._length, self._score = self._monitor.rewards, 0, 0.0
        self._score += sum(self._rewards[self._length :])
        self._length = len(self._rewards)
        scores = self._monitor.get_episode_rewards()
        return len(scores), scores[-1] if scores else 0, self._length, self._score
