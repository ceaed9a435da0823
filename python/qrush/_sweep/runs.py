"""One run of a sweep. Its directory is the only record of how far it has come."""

from __future__ import annotations

import json
import math
import tomllib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from qrush._arguments import as_toml
from qrush._native import core
from qrush._native.core import Error, UsageError
from qrush._sweep.files import CONFIG_FILE, SUMMARY_FILE
from qrush._sweep.plan import Settings, resolved
from qrush._training import Hooks, resume, train

TO_THE_END = 2**62
# A run writes the first two in its own way, and the others do not change what it learns.
UNCOMPARED_SETTINGS = {"env", "env_kwargs", "threads", "checkpoint_every"}
SUMMARY_FIELDS = {"outcome": str, "seconds": float, "steps": int}


@dataclass(frozen=True)
class Job:
    """Asks for a run to be trained to its end, or until a game ends at or after `pause_step`."""

    directory: Path
    settings: Settings
    pause_step: int = TO_THE_END

    def has_begun(self) -> bool:
        return (self.directory / CONFIG_FILE).exists()

    def require_own_run(self) -> None:
        """Refuses a run that was put in the directory, or extended, by anything but the sweep."""
        if not self.has_begun():
            return
        file, found = self.directory / CONFIG_FILE, self._recorded()
        if missing := {"env", "steps"} - found.keys():
            raise UsageError(f"{file} lacks {min(missing)}; move that run away to train it afresh")
        wanted = resolved(self.settings)
        # The default length of a Gymnasium environment's run follows from its observations.
        limits = ["steps", "stop_score"] if core.is_native(self.settings["env"]) else []
        for key in sorted({*self.settings, *limits} - UNCOMPARED_SETTINGS):
            if found.get(key) != wanted[key]:
                raise UsageError(
                    f"{self.directory} has {key} = {found.get(key, 'unset')}, but the sweep's is "
                    f"{wanted[key]}; move that run away, and the sweep trains it afresh"
                )

    def like(self, begun: Job) -> Job:
        """With the settings that `begun` recorded, since its preset may have changed since."""
        recorded = {k: v for k, v in begun._recorded().items() if k not in UNCOMPARED_SETTINGS}
        return replace(self, settings=recorded | self.settings)

    def _recorded(self) -> Settings:
        file = self.directory / CONFIG_FILE
        try:
            return tomllib.loads(file.read_text("utf-8-sig"))
        except ValueError as error:
            raise UsageError(f"{file}: {error}") from None

    def is_done(self) -> bool:
        summary = self._summary()
        return summary is not None and (
            summary["outcome"] in ("finished", "reached-score", "time-limit")
            or summary["seconds"] >= self.seconds_allowed
            or summary["steps"] >= self.pause_step
        )

    def has_damaged_summary(self) -> bool:
        """A power cut can leave it empty. Resuming writes it again."""
        return (self.directory / SUMMARY_FILE).exists() and self._summary() is None

    @property
    def seconds_allowed(self) -> float:
        """For the whole run, although the engine would allow each resume as much."""
        limit = self.settings.get("time_limit_seconds", "none")
        return math.inf if limit == "none" else float(limit)

    def score(self) -> float | None:
        return core.score_at(self.directory, self.pause_step)

    def train(self, goes_on: Callable[[int], bool]) -> None:
        """Trains in this process. When `goes_on(steps)` is false, it saves the run and returns."""

        def on_progress(status: core.Status) -> bool:
            return goes_on(status.steps) and status.seconds < self.seconds_allowed

        def before_pause(episode: core.Episode) -> bool:
            return episode.step < self.pause_step

        on_episode = None if self.pause_step == TO_THE_END else before_pause
        hooks: Settings = {"on_progress": on_progress, "on_episode": on_episode, "progress": False}
        with _errors_as_text():
            if self.has_begun():
                # The sweep's own file names the environment, so the run's need not be trusted.
                named = [] if core.is_native(self.settings["env"]) else ["env", "env_kwargs"]
                own = {key: self.settings[key] for key in named if key in self.settings}
                resume(self.directory, threads=self.settings["threads"], **hooks, **own)
            else:
                # Given whole, the settings may hold a fixed one that only other arms use.
                whole, _ = self._examine(build=False)
                train(out=self.directory, **hooks, **whole)

    def rehearse(self) -> dict[str, str]:
        """Sets the run up, in memory only. Gives, for each setting without effect, the reason."""
        with _errors_as_text():
            return self._examine(build=True)[1]

    def _examine(self, build: bool) -> tuple[Settings, dict[str, str]]:
        with closing(Hooks()) as hooks:
            toml, unused = core.examine(hooks, as_toml(self.settings), build)
        return tomllib.loads(toml), dict(unused)

    def _summary(self) -> Settings | None:
        try:
            summary = json.loads((self.directory / SUMMARY_FILE).read_bytes())
            return {key: kind(summary[key]) for key, kind in SUMMARY_FIELDS.items()}
        except (FileNotFoundError, LookupError, TypeError, ValueError):
            return None


@contextmanager
def _errors_as_text() -> Iterator[None]:
    """The user's environment may raise anything, which another process may be unable to rebuild."""
    try:
        yield
    except Error:
        raise
    except (Exception, SystemExit) as error:
        is_sentence = " " in str(error) and not isinstance(error, KeyError)
        raise Error(str(error) if is_sentence else f"the run raised {error!r}") from None
