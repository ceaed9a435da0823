"""Workers on this machine."""

from __future__ import annotations

import multiprocessing
import os
import subprocess
import sys
from contextlib import suppress

from qrush._workers.supervisor import TICK_SECONDS, Channel, Replies, Reply, Requests, Setup

# Not multiprocessing's own start, which would run the user's script again.
PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; import qrush._workers.supervisor as s; s.main()"


class Processes:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._supervisor: subprocess.Popen[bytes] | None = None
        self._channel: Channel = None

    def ask(self, requests: Requests, timeout_seconds: float) -> Replies:
        supervisor = self._supervisor or self._start()
        try:
            self._channel.send((requests, timeout_seconds))
            while not self._channel.poll(TICK_SECONDS):
                if supervisor.poll() is not None:
                    raise EOFError
            replies: Replies = self._channel.recv()
        except (EOFError, OSError):
            self.close()
            cause = Reply().end_with(supervisor.returncode).cause
            return {number: Reply([], "lost", f"its supervisor's {cause}") for number in requests}
        return replies

    def close(self) -> None:
        """Waits until every worker has gone."""
        if supervisor := self._supervisor:
            self._supervisor = None
            if sys.platform != "win32":
                supervisor.terminate()  # It may be in an import, and not see the channel close.
            self._channel.close()
            supervisor.wait()

    def _start(self) -> subprocess.Popen[bytes]:
        self._channel, its_end = multiprocessing.Pipe()
        with its_end:
            # In a session of its own, the terminal's Ctrl-C reaches only the run.
            self._supervisor = subprocess.Popen(
                [sys.executable, "-c", PROGRAM, *map(os.fspath, sys.path)],
                stdin=_descriptor_of(its_end),
                start_new_session=True,
            )
        with suppress(OSError):
            self._channel.send(self._setup)
        return self._supervisor


def _descriptor_of(channel: Channel) -> int:
    if sys.platform == "win32":
        import msvcrt

        return msvcrt.open_osfhandle(channel.fileno(), 0)
    return int(channel.fileno())
