"""Where runs are trained. A standard process pool, or Ray, decides which core takes which."""

from __future__ import annotations

import ctypes
import logging
import multiprocessing
import os
import signal
import socket
import tempfile
import threading
import time
from concurrent.futures import BrokenExecutor, CancelledError, ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit

from qrush._native import core
from qrush._native.core import Error, UsageError
from qrush._sweep.runs import Job

Files = dict[str, bytes]

CONNECT_SECONDS = 10
RETRIES_AFTER_A_LOST_WORKER = 5


class WorkersLost(Error):
    """No run can go on, through no fault of its own."""


def cores_of_run(threads: int, machine_cores: int) -> int:
    """As the engine counts them. A cluster that grows on demand may have no machine yet."""
    return min(threads or machine_cores, machine_cores) or threads or 1


class Workers(Protocol):
    cores: int
    machine_cores: int  # Of the largest.

    def advance(self, job: Job) -> None:
        """Trains the job, or a part of it, and waits until that is in the job's directory.

        Any number of threads may call it. Once `stop` has been called, it raises CancelledError.
        """

    def stop(self) -> None: ...

    def close(self) -> None: ...


class LocalWorkers:
    def __init__(self, processes: int) -> None:
        self.cores = self.machine_cores = core.available_cores()
        # Forked workers start at once, know the environments that the caller has registered, and
        # do not run the caller's script again.
        context = multiprocessing.get_context("fork")
        self._stopping = context.RawValue(ctypes.c_bool)
        self._pool = ProcessPoolExecutor(processes, context, _begin_worker, (self._stopping,))
        self._pool.submit(int).result()  # This forks them all, before the sweep has threads.

    def advance(self, job: Job) -> None:
        if self._stopping.value:
            raise CancelledError
        try:
            self._pool.submit(_train_in_place, job).result()
        except BrokenExecutor as error:
            raise WorkersLost(
                "a worker was killed, perhaps for want of memory; running the sweep again "
                "continues it, and --jobs sets how many runs it trains at once"
            ) from error

    def stop(self) -> None:
        self._stopping.value = True

    def close(self) -> None:
        self._pool.shutdown()


_stopping: ctypes.c_bool


def _begin_worker(stopping: ctypes.c_bool) -> None:
    global _stopping
    _stopping = stopping
    # The sweep takes these, and asks its workers to save their runs.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _train_in_place(job: Job) -> None:
    job.train(lambda: not _stopping.value)


class RayWorkers:
    """Nodes need share no disk: a task takes a run's files, trains a while and returns them."""

    def __init__(self, address: str, fetch_every_seconds: float) -> None:
        # A driver learns its address from its node. Unless Ray is told this, it also looks for the
        # address by pointing a socket at a public one.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        import ray

        if address == "local":
            raise UsageError("leave out --ray to train on this machine's cores")
        self._was_connected = ray.is_initialized()
        if not self._was_connected:
            try:
                # Ray would go on trying an address where nothing listens for minutes.
                if (place := urlsplit(f"//{address.removeprefix('ray://')}")).port:
                    socket.create_connection((place.hostname, place.port), CONNECT_SECONDS).close()
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
            except (OSError, ValueError) as error:
                raise Error(f"cannot reach the Ray cluster at {address}: {error}") from error
        self.cores = int(ray.cluster_resources().get("CPU", 0))
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
        self.machine_cores = int(max(node.get("CPU", 0) for node in nodes))
        self._task = ray.remote(max_retries=RETRIES_AFTER_A_LOST_WORKER)(_train_copy)
        self._seconds = fetch_every_seconds
        self._stopping = threading.Event()

    def advance(self, job: Job) -> None:
        import ray

        if self._stopping.is_set():
            raise CancelledError
        task = self._task.options(
            num_cpus=cores_of_run(job.settings["threads"], self.machine_cores)
        )
        result = task.remote(job, _read_files(job.directory), self._seconds)
        while not ray.wait([result], timeout=0.2)[0]:
            if self._stopping.is_set():
                ray.cancel(result, force=True)
                raise CancelledError
        try:
            _write_files(job.directory, ray.get(result))
        except ray.exceptions.RayTaskError as error:
            raise Error(str(error.cause)) from error

    def stop(self) -> None:
        self._stopping.set()

    def close(self) -> None:
        import ray

        if not self._was_connected:
            ray.shutdown()


def _train_copy(job: Job, files: Files, seconds: float) -> Files:
    deadlines: list[float] = []

    def goes_on() -> bool:
        # The time counts from when training begins, or a slow start could use all of it.
        if not deadlines:
            deadlines.append(time.monotonic() + seconds)
        return time.monotonic() < deadlines[0]

    with tempfile.TemporaryDirectory(prefix="qrush-") as scratch:
        _write_files(Path(scratch), files)
        replace(job, directory=Path(scratch)).train(goes_on)
        return _read_files(Path(scratch))


def _read_files(directory: Path) -> Files:
    """In the order that the engine writes them, so that any first few make a sound run."""
    patterns = [".lock", "config.toml", "episodes.csv", "events.out.*.qrush", "checkpoint.qrush"]
    patterns += ["model.safetensors", "best.safetensors", "summary.json"]
    return {file.name: file.read_bytes() for name in patterns for file in directory.glob(name)}


def _write_files(directory: Path, files: Files) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    for name, contents in files.items():
        replace_file(directory / name, contents)


def replace_file(file: Path, contents: bytes) -> None:
    """Gives `file` all of `contents`, or leaves it as it was."""
    partial = file.with_name(f"{file.name}.partial")
    with partial.open("wb") as stream:
        stream.write(contents)
        stream.flush()
        os.fsync(stream.fileno())
    partial.replace(file)
