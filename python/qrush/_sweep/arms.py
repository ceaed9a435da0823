"""Trains and scores arms: one choice of environment and settings, over all of a sweep's seeds."""

from __future__ import annotations

import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from qrush._native import core
from qrush._native.core import Error
from qrush._sweep.files import SUMMARY_FILE
from qrush._sweep.plan import Plan, Settings, directory_name, label_of
from qrush._sweep.runs import TO_THE_END, Job
from qrush._sweep.workers import Workers, WorkersLost

STUDY_FILE = "optuna.log"

Item = TypeVar("Item")


@dataclass(frozen=True)
class Arm:
    """One environment and one choice of the varied settings, over the sweep's seeds.

    Attributes:
        settings: Those that the sweep varies.
        directory: It holds a run for each seed.
        scores: By seed, the mean of a run's last 100 games. A run that failed has none.
        iqm, low, high: The scores' interquartile mean and its 95% confidence interval, if any.
        pruned: Whether a search gave up on it, so that its scores are from an earlier step.
    """

    env: str
    settings: Settings
    directory: Path
    scores: dict[int, float]
    iqm: float | None
    low: float | None
    high: float | None
    pruned: bool


class Trainer:
    """Brings runs as far as they are asked to go, whatever an earlier sweep left of them."""

    def __init__(
        self, plan: Plan, directory: Path, workers: Workers, width: int, progress: bool
    ) -> None:
        self.plan = plan
        self.directory = directory
        self.width = width
        self.failures: dict[Path, str] = {}
        self._workers = workers
        self._progress = progress
        self._slots = threading.Semaphore(width)
        # Two trials of a search may choose the same settings.
        self._locks: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)

    def jobs(self, env: str, varied: Settings, pause_step: int = TO_THE_END) -> list[Job]:
        jobs = [self._job(env, varied, seed, pause_step) for seed in self.plan.seeds]
        for job in jobs:
            job.require_own_run()
        begun = next((job for job in jobs if job.has_begun()), None)
        return [job if begun is None or job.has_begun() else job.like(begun) for job in jobs]

    def study_file(self, env: str) -> Path:
        return self.directory / directory_name(env) / STUDY_FILE

    def has_begun(self, env: str, varied: Settings) -> bool:
        """Whether an earlier command has trained some of this arm, or of its search."""
        if self.plan.search:
            return any(self.study_file(env).parent.glob(f"*/seed-*/{SUMMARY_FILE}"))
        return any(self._job(env, varied, seed).has_begun() for seed in self.plan.seeds)

    def rehearse(self, env: str, varied: Settings) -> dict[str, str]:
        return self._workers.rehearse(self._job(env, varied, self.plan.seeds[0]))

    def train(self, jobs: list[Job]) -> None:
        """A job that fails is noted in `failures`, and the others go on."""
        self.concurrently(self._finish, jobs, self.width)

    def concurrently(self, work: Callable[[Item], None], items: Iterable[Item], width: int) -> None:
        """The threads only wait for workers. If this one is interrupted, all of them stop."""
        with ThreadPoolExecutor(width) as threads:
            try:
                list(threads.map(work, items))
            except BaseException:
                self._workers.stop()
                raise

    def arm(self, env: str, varied: Settings, pause_step: int = TO_THE_END) -> Arm:
        jobs = self.jobs(env, varied, pause_step)
        found = {job.settings["seed"]: job.score() for job in jobs if job.is_done()}
        scores = {seed: score for seed, score in found.items() if score is not None}
        iqm, low, high = core.estimate(list(scores.values())) if scores else (None, None, None)
        pruned = pause_step != TO_THE_END
        return Arm(env, varied, jobs[0].directory.parent, scores, iqm, low, high, pruned)

    def say(self, message: str) -> None:
        if self._progress:
            sys.stderr.write(f"{message}\n")

    def _job(self, env: str, varied: Settings, seed: int, pause_step: int = TO_THE_END) -> Job:
        arm = self.directory / directory_name(env) / directory_name(label_of(varied))
        settings = {"env": env} | self.plan.fixed | varied | {"seed": seed}
        return Job(arm / f"seed-{seed}", settings, pause_step)

    def _finish(self, job: Job) -> None:
        name = job.directory.relative_to(self.directory)
        with self._locks[job.directory], self._slots:
            if job.is_done():
                return
            if job.has_damaged_summary():
                self.say(f"{job.directory / SUMMARY_FILE} is empty or damaged; resuming that run")
            try:
                while not job.is_done():
                    self._workers.advance(job)
            except WorkersLost:
                raise
            except (Error, OSError) as error:
                self.failures[job.directory] = str(error)
                self.say(f"{name} failed: {error}")
                return
        if job.pause_step == TO_THE_END:
            score = job.score()
            self.say(f"{name}: {'no game ended' if score is None else f'score {score:.4g}'}")
