"""Where runs are trained. On this machine, a standard process pool gives each a core."""

from __future__ import annotations

import ctypes
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, ProcessPoolExecutor
from typing import Protocol, TypeVar

from qrush._native import core
from qrush._native.core import Error
from qrush._sweep.runs import Job
from qrush._system import HANG_UP, START_METHOD

Result = TypeVar("Result")


class WorkersLost(Error):
    """No run can go on, through no fault of its own."""


def cores_of_run(threads: int, machine_cores: int) -> int:
    """As the engine counts them. A cluster that grows on demand may have no machine yet."""
    return min(threads or machine_cores, machine_cores) or threads or 1


class Workers(Protocol):
    cores: int
    machine_cores: int  # Of the largest.

    def rehearse(self, job: Job) -> dict[str, str]:
        """Job.rehearse, where the job would train."""

    def advance(self, job: Job) -> None:
        """Trains the job, or a part of it, and waits until that is in the job's directory.

        Any number of threads may call it. Once `stop` has been called, it raises CancelledError.
        """

    def stop(self) -> None:
        """Asks the runs in progress to save themselves and return."""

    def close(self) -> None: ...


class LocalWorkers:
    def __init__(self, processes: int) -> None:
        self.cores = self.machine_cores = core.available_cores()
        context = multiprocessing.get_context(START_METHOD)
        self._stopping = context.RawValue(ctypes.c_bool)
        self._pool = ProcessPoolExecutor(processes, context, _begin_worker, (self._stopping,))
        self._pool.submit(int).result()  # This forks them all, before the sweep has threads.

    def rehearse(self, job: Job) -> dict[str, str]:
        return self._in_worker(Job.rehearse, job)

    def advance(self, job: Job) -> None:
        self._in_worker(_train_in_place, job)

    def stop(self) -> None:
        self._stopping.value = True

    def close(self) -> None:
        self._pool.shutdown()

    def _in_worker(self, work: Callable[[Job], Result], job: Job) -> Result:
        if self._stopping.value:
            raise CancelledError
        try:
            return self._pool.submit(work, job).result()
        except BrokenExecutor as error:
            raise WorkersLost(
                "a worker was killed, perhaps for want of memory; running the sweep again "
                "continues it, and --jobs sets how many runs it trains at once"
            ) from error


_stopping: ctypes.c_bool


def _begin_worker(stopping: ctypes.c_bool) -> None:
    global _stopping
    _stopping = stopping
    # The sweep takes these, and asks its workers to save their runs.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(HANG_UP, signal.SIG_IGN)
    # The pool ends its workers by this one. A run in progress saves itself first.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _train_in_place(job: Job) -> None:
    job.train(lambda _: not _stopping.value)
