"""The process between a run and its workers. It steps no environment, so it can always tell that a
worker has hung or died, and can end them all when the run has gone."""

from __future__ import annotations

import importlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import wait
from pathlib import Path
from time import monotonic
from typing import Any, Literal, NoReturn

from qrush._workers.host import Dismissed, Host
from qrush._workers.parcels import SealedRegistry, register, unsealed

TICK_SECONDS = 0.1
CLOSING_SECONDS = 10
CLOSING_SECONDS_IF_BUSY = 1
GOODBYE = b""

Channel = Any
"""An end of a multiprocessing.Pipe, whose class depends on the system."""


@dataclass(frozen=True)
class Setup:
    """What makes a new process like the run's own."""

    argv: list[str]
    modules: list[str]
    registry: SealedRegistry
    parcel: bytes

    def apply(self) -> None:
        sys.argv = self.argv
        with suppress(Exception):  # A worker meets the same error, and reports it.
            for name in self.modules:
                importlib.import_module(name)
            unsealed(self.parcel)
        register(self.registry)


@dataclass
class Reply:
    """A worker's answers. If it came to an end, they stop short of the request that it was at."""

    answers: list[bytes] = field(default_factory=list)
    ending: Literal["", "hung", "died", "lost"] = ""
    """A worker is lost if something outside it ended it."""
    cause: str = ""

    def end_with(self, exit_code: int) -> Reply:
        names = {-number: number.name for number in signal.Signals}
        self.cause = names.get(exit_code, f"exit status {exit_code}")
        self.ending = "lost" if self.cause in ("SIGKILL", "SIGTERM") else "died"
        return self


Requests = dict[int, list[bytes]]
Replies = dict[int, Reply]
"""Both are by the workers' numbers. A worker starts with the first request for its number."""


def main() -> None:
    """Standard input is a channel to the run. It brings a Setup, and then requests."""
    signal.signal(signal.SIGTERM, _dismiss)
    run = _inherited_channel()
    with suppress(Dismissed, EOFError, OSError):
        supervisor = _Supervisor(run)
        try:
            while True:
                while not supervisor.wait_for([run]):
                    pass
                run.send(supervisor.ask(*run.recv()))
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            supervisor.close()
    os._exit(0)  # What the user's modules have started is not waited for.


class _Supervisor:
    def __init__(self, run: Channel) -> None:
        self._run = run
        self._run_pid = os.getppid()
        self._workers: dict[int, _Worker] = {}
        setup, threads = run.recv(), _thread_count()
        setup.apply()
        # A fork saves each worker the imports, but would lose any thread that they started.
        can_fork = 0 < _thread_count() <= threads
        self._context: Any = multiprocessing.get_context("fork" if can_fork else "spawn")
        self._prepare = run.close if can_fork else setup.apply

    def wait_for(self, channels: list[Channel]) -> list[Channel]:
        ready = wait(channels, TICK_SECONDS)
        if not ready and os.getppid() != self._run_pid:
            raise Dismissed
        return ready

    def ask(self, requests: Requests, timeout_seconds: float) -> Replies:
        for number, own in requests.items():
            if number not in self._workers:
                self._workers[number] = _Worker(self._context, self._prepare)
            self._workers[number].begin(own)
        replies = {number: self._workers[number].reply for number in requests}
        if requests and all(len(own) == 1 for own in requests.values()):
            # Sleeping until the last has answered leaves the cores to the workers.
            wait([self._workers[next(reversed(requests))].channel], TICK_SECONDS)
        while busy := [worker for worker in self._workers.values() if worker.requests]:
            ready = self.wait_for([self._run, *(worker.channel for worker in busy)])
            if self._run in ready:
                raise Dismissed
            for worker in busy:
                if worker.channel in ready:
                    worker.receive()
                elif not ready:
                    worker.tick(timeout_seconds)
        for number in [number for number, reply in replies.items() if reply.ending]:
            del self._workers[number]
        return replies

    def close(self) -> None:
        deadlines = [(worker, worker.dismiss()) for worker in self._workers.values()]
        for worker, deadline in sorted(deadlines, key=lambda pair: pair[1]):
            worker.kill_at(deadline)


class _Worker:
    def __init__(self, context: Any, prepare: Callable[[], None]) -> None:  # noqa: ANN401
        self.channel, its_end = context.Pipe()
        self._process = context.Process(target=_work, args=(its_end, prepare))
        self._process.start()
        its_end.close()
        self.requests: list[bytes] = []
        self.reply = Reply()
        # Counted in ticks, so that a suspended machine does not make it look hung.
        self._waited_seconds = 0.0

    def begin(self, requests: list[bytes]) -> None:
        self.requests, self.reply = requests, Reply()
        self._send()

    def receive(self) -> None:
        try:
            self.reply.answers.append(self.channel.recv_bytes())
        except (EOFError, OSError):
            return self._note_death()
        del self.requests[0]
        if self.requests:
            self._send()

    def tick(self, timeout_seconds: float) -> None:
        self._waited_seconds += TICK_SECONDS
        if not self._process.is_alive() and not self.channel.poll():
            self._note_death()  # A process that it started still holds its end of the channel.
        elif self._waited_seconds > timeout_seconds:
            self.kill_at(self.dismiss())
            self.requests, self.reply.ending = [], "hung"

    def dismiss(self) -> float:
        """Gives the time by which it should have closed its environments."""
        if self.requests:
            self._process.terminate()
            return monotonic() + CLOSING_SECONDS_IF_BUSY
        with suppress(OSError):
            self.channel.send_bytes(GOODBYE)
        return monotonic() + CLOSING_SECONDS

    def kill_at(self, deadline: float) -> None:
        """With it go any simulators that it has started."""
        while self._process.is_alive() and monotonic() < deadline:
            self._process.join(TICK_SECONDS)
        self._process.kill()
        _kill_group(self._process.pid)
        self._process.join()

    def _send(self) -> None:
        self._waited_seconds = 0
        try:
            self.channel.send_bytes(self.requests[0])
        except OSError:
            self._note_death()

    def _note_death(self) -> None:
        self.kill_at(monotonic() + CLOSING_SECONDS_IF_BUSY)
        self.requests = []
        self.reply.end_with(self._process.exitcode)


def _work(channel: Channel, prepare: Callable[[], None]) -> None:
    if sys.platform != "win32":
        os.setpgid(0, 0)
    signal.signal(signal.SIGTERM, _dismiss)
    threading.Thread(target=_die_with_supervisor, daemon=True).start()
    prepare()
    host = Host()
    try:
        with suppress(EOFError, OSError):
            while (request := channel.recv_bytes()) != GOODBYE:
                channel.send_bytes(host.answer(request))
    except Dismissed:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        host.close()
        signal.raise_signal(signal.SIGTERM)
    host.close()


def _dismiss(*_: object) -> NoReturn:
    raise Dismissed


def _die_with_supervisor() -> None:
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        _kill_group(os.getpid())
        os._exit(1)


def _kill_group(leader: int) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(leader, signal.SIGKILL)


def _thread_count() -> int:
    """Zero where it cannot be told."""
    return len(list(Path("/proc/self/task").glob("*")))


def _inherited_channel() -> Channel:
    descriptor = os.dup(0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    if sys.platform == "win32":
        import msvcrt

        return multiprocessing.connection.PipeConnection(msvcrt.get_osfhandle(descriptor))
    return multiprocessing.connection.Connection(descriptor)
