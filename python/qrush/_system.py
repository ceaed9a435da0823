"""What Python does differently on Linux, macOS and Windows."""

from __future__ import annotations

import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

if sys.platform == "win32":
    import msvcrt

    HANG_UP = signal.SIGBREAK
else:
    import fcntl

    HANG_UP = signal.SIGHUP

# Those, other than Ctrl-C's, that ask a process to end.
TERMINATING_SIGNALS = (signal.SIGTERM, HANG_UP)

# Forked workers start at once, know the environments that the caller has registered, and do not run
# the caller's script again. But Windows cannot fork, and macOS's libraries do not survive it.
START_METHOD: Final = "fork" if sys.platform == "linux" else "spawn"


@contextmanager
def locked(directory: Path) -> Iterator[bool]:
    """Gives False if another has locked `directory`, and True also if its file system cannot."""
    if sys.platform == "win32":
        file = os.open(directory / ".lock-sweep", os.O_RDWR | os.O_CREAT)
    else:
        file = os.open(directory, os.O_RDONLY)
    try:
        yield _take_lock(file)
    finally:
        os.close(file)


def _take_lock(file: int) -> bool:
    try:
        if sys.platform == "win32":
            msvcrt.locking(file, msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError | PermissionError)
    return True


def print_in_utf8() -> None:
    """As the engine does. Windows gives a pipe or a file its code page, which lacks letters."""
    if sys.platform == "win32":
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
