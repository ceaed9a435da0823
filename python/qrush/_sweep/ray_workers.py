"""Trains runs on a Ray cluster, whose nodes need share no disk."""

from __future__ import annotations

import math
import tempfile
import time
import uuid
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from qrush._native.core import Error
from qrush._ray import Connection, ray
from qrush._sweep.files import Files, News, read_run, write_run
from qrush._sweep.runs import Job
from qrush._sweep.workers import cores_of_run

Value = TypeVar("Value")

NEWS_EVERY_SECONDS = 0.5
SAVING_SECONDS = 120
RETRIES_AFTER_A_LOST_WORKER = 5


class RayWorkers:
    """A task takes a run's files, trains a while and returns them."""

    def __init__(self, address: str, fetch_every_seconds: float) -> None:
        self._connection = Connection(address)
        self.cores = int(ray.cluster_resources().get("CPU", 0))
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
        self.machine_cores = int(max(node.get("CPU", 0) for node in nodes))
        mailbox: Any = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(Mailbox)
        self._mailbox = mailbox.remote()
        task: Any = ray.remote(max_retries=RETRIES_AFTER_A_LOST_WORKER)
        self._task = task(_call)
        self._seconds = fetch_every_seconds
        self._stopped_at = math.inf

    def rehearse(self, job: Job) -> dict[str, str]:
        result = self._start(Job.rehearse, job)
        while not _is_ready(result, NEWS_EVERY_SECONDS):
            self._cancel_if_late(result, 0)
        return _value_of(result)

    def advance(self, job: Job) -> None:
        key = uuid.uuid4().hex
        files = read_run(job.directory)
        result = self._start(_train_copy, job, files, self._seconds, self._mailbox, key)
        has_begun = False
        mail = self._mailbox.collect.remote(key, False)
        while not _is_ready(result, NEWS_EVERY_SECONDS):
            if _is_ready(mail):
                for news in _value_of(mail):
                    has_begun = True
                    news.write(job.directory)
                mail = self._mailbox.collect.remote(key, self._stopped_at < math.inf)
            self._cancel_if_late(result, SAVING_SECONDS if has_begun else 0)
        self._mailbox.collect.remote(key, False)
        write_run(job.directory, _value_of(result))

    def stop(self) -> None:
        self._stopped_at = min(self._stopped_at, time.monotonic())

    def close(self) -> None:
        self._connection.close()

    def _start(
        self, work: Callable[..., Value], job: Job, *arguments: object
    ) -> ray.ObjectRef[Value]:
        if self._stopped_at < math.inf:
            raise CancelledError
        cores = cores_of_run(job.settings["threads"], self.machine_cores)
        result: ray.ObjectRef[Value] = self._task.options(num_cpus=cores).remote(
            work, job, *arguments
        )
        return result

    def _cancel_if_late(self, result: ray.ObjectRef[Any], seconds_after_stop: float) -> None:
        if time.monotonic() >= self._stopped_at + seconds_after_stop:
            ray.cancel(result, force=True)
            raise CancelledError


class Mailbox:
    """An actor between the sweep and its tasks, which cannot otherwise talk while they run."""

    def __init__(self) -> None:
        self._news: defaultdict[str, list[News]] = defaultdict(list)
        self._stopping = False

    def post(self, key: str, news: News) -> bool:
        """Returns whether the run is to stop."""
        self._news[key].append(news)
        return self._stopping

    def collect(self, key: str, stop_all: bool) -> list[News]:
        self._stopping |= stop_all
        return self._news.pop(key, [])


def _is_ready(result: ray.ObjectRef[Any], seconds: float = 0) -> bool:
    return bool(ray.wait([result], timeout=seconds)[0])


def _value_of(result: ray.ObjectRef[Value]) -> Value:
    try:
        return ray.get(result)
    except ray.exceptions.RayTaskError as error:
        raise error.cause if isinstance(error.cause, Error) else Error(str(error.cause)) from None
    except ray.exceptions.RayError as error:
        raise Error(f"Ray could not run it: {error}") from None


def _call(work: Callable[..., Value], *arguments: object) -> Value:
    return work(*arguments)


def _train_copy(
    job: Job, files: Files, seconds: float, mailbox: ray.actor.ActorHandle[Any], key: str
) -> Files:
    with tempfile.TemporaryDirectory(prefix="qrush-") as scratch:
        copy = Path(scratch)
        write_run(copy, files)
        watch = _Watch(copy, seconds, lambda news: mailbox.post.remote(key, news))
        replace(job, directory=copy).train(watch.goes_on)
        return read_run(copy)


class _Watch:
    """Sends a task's news, and ends its turn. It never waits for the mailbox."""

    def __init__(self, directory: Path, seconds: float, post: Callable[[News], Any]) -> None:
        self._directory = directory
        self._seconds = seconds
        self._post = post
        self._deadline = math.inf
        self._first_step = math.inf
        self._next_post_time = 0.0
        self._posted_bytes = 0
        self._answer: Any = None

    def goes_on(self, steps: int) -> bool:
        now = time.monotonic()
        # The time counts from when training begins, or a slow start could use all of it.
        self._deadline = min(self._deadline, now + self._seconds)
        if now >= self._next_post_time and (self._answer is None or _is_ready(self._answer)):
            if self._answer is not None and ray.get(self._answer):
                return False
            news = News.of(self._directory, self._posted_bytes)
            self._answer = self._post(news)
            self._posted_bytes += len(news.events)
            self._next_post_time = now + NEWS_EVERY_SECONDS
        # A stop abandons an evaluation, so a turn that begins with one lasts until that is done.
        self._first_step = min(self._first_step, steps)
        return now < self._deadline or steps == self._first_step
