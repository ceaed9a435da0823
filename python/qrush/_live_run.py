"""What a callback may do to its run."""

from __future__ import annotations

import threading
import tomllib
from collections.abc import Callable
from typing import Any, SupportsFloat

from qrush._arguments import as_toml
from qrush._native import core
from qrush._native.core import Episode, Status, UsageError
from qrush._policy import Policy


class LiveRun:
    """A run under way: `episode.run` in `on_episode`, and `status.run` in `on_progress`. It can be
    used only within those callbacks."""

    def __init__(self, native: core.LiveRun) -> None:
        self._native = native
        self._callback_thread: int | None = None

    def log(self, name: str, value: SupportsFloat) -> None:
        """Adds a number to the curve `name` in metrics.csv, TensorBoard and the report."""
        if not isinstance(name, str) or not name.isprintable():
            raise UsageError(f"a metric's name must be a line of text, not {name!r}")
        try:
            number = value.__float__()
        except (AttributeError, OverflowError, RuntimeError, TypeError, ValueError):
            raise UsageError(f"the metric {name!r} must be one number, not {value!r}") from None
        self._within_callback().log(name, number)

    def policy(self) -> Policy:
        """A copy of the network as it is now, which outlives the run."""
        return Policy(self._within_callback().model())

    @property
    def config(self) -> dict[str, Any]:
        """Every setting, with the changes so far."""
        return tomllib.loads(self._within_callback().settings_toml())

    def set(self, **settings: object) -> None:
        """Changes settings from the next round on. A resumed run keeps the changes.

        Args:
            settings: `learning_rate` or `epsilon`, to hold it at a value; the settings of their
                schedules; `target_update_every`, `target_tau`, `importance_exponent` and
                `importance_anneal_steps`; `steps`, `stop_score`, `time_limit_seconds` and
                `checkpoint_every`.
        """
        self._within_callback().set(as_toml(settings))

    def _call(self, callback: Callable[[Any], object], argument: Episode | Status) -> object:
        argument.run = self
        self._callback_thread = threading.get_ident()
        try:
            return callback(argument)
        finally:
            self._callback_thread = None

    def _within_callback(self) -> core.LiveRun:
        # At any other time the engine is at work, or the native run is gone.
        if self._callback_thread != threading.get_ident():
            raise UsageError("a run can be reached only within its callbacks, on their thread")
        return self._native
