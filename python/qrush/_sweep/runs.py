"""One run of a sweep. Its directory is the only record of how far it has come."""

from __future__ import annotations

import json
import math
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from qrush._native import core
from qrush._native.core import UsageError
from qrush._sweep.plan import Settings, resolved
from qrush._training import resume, train

TO_THE_END = 2**62
# A run writes the first two in its own way, and the others do not change what it learns.
UNCOMPARED_SETTINGS = {"env", "env_kwargs", "threads", "checkpoint_every"}


@dataclass(frozen=True)
class Job:
    """Asks for a run to be trained to its end, or until a game ends at or after `pause_step`."""

    directory: Path
    settings: Settings
    pause_step: int = TO_THE_END

    def require_own_run(self) -> None:
        """Refuses a run that was put in the directory, or extended, by anything but the sweep."""
        file = self.directory / "config.toml"
        if not file.exists():
            return
        try:
            found = tomllib.loads(file.read_text("utf-8-sig"))
        except ValueError as error:
            raise UsageError(f"{file}: {error}") from None
        wanted = resolved(self.settings)
        # The default length of a Gymnasium environment's run follows from its observations.
        limits = ["steps", "stop_score"] if core.is_native(self.settings["env"]) else []
        for key in sorted({*self.settings, *limits} - UNCOMPARED_SETTINGS):
            if found.get(key) != wanted[key]:
                raise UsageError(
                    f"{self.directory} has {key} = {found.get(key)}, but the sweep's is "
                    f"{wanted[key]}; move that run away, and the sweep trains it afresh"
                )

    def is_done(self) -> bool:
        try:
            summary = json.loads((self.directory / "summary.json").read_text("utf-8-sig"))
        except (FileNotFoundError, ValueError):
            return False  # Resuming writes it again.
        return (
            summary["outcome"] in ("finished", "reached-score", "time-limit")
            or summary["seconds"] >= self.seconds_allowed
            or summary["steps"] >= self.pause_step
        )

    @property
    def seconds_allowed(self) -> float:
        """For the whole run, although the engine would allow each resume as much."""
        limit = self.settings.get("time_limit_seconds", "none")
        return math.inf if limit == "none" else float(limit)

    def score(self) -> float | None:
        return core.score_at(self.directory, self.pause_step)

    def train(self, goes_on: Callable[[], bool]) -> None:
        """Trains in this process. When `goes_on` is false, it saves the run and returns early."""

        def on_progress(status: core.Status) -> bool:
            return goes_on() and status.seconds < self.seconds_allowed

        def before_pause(episode: core.Episode) -> bool:
            return episode.step < self.pause_step

        on_episode = None if self.pause_step == TO_THE_END else before_pause
        hooks: Settings = {"on_progress": on_progress, "on_episode": on_episode, "progress": False}
        if (self.directory / "config.toml").exists():
            resume(self.directory, threads=self.settings["threads"], **hooks)
        else:
            train(out=self.directory, **hooks, **self.settings)
