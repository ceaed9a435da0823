"""Gives runs the time to save themselves when their process is told to end."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def put_off(*numbers: int, meanwhile: Callable[[], None]) -> Iterator[None]:
    """Within the block these signals only call `meanwhile`. The first takes its course after it."""
    received: list[int] = []

    def note(number: int, _: object) -> None:
        received.append(number)
        meanwhile()

    try:
        with handlers_kept(*numbers) as handled:
            for number in handled:
                signal.signal(number, note)
            yield
    finally:
        if received:
            signal.raise_signal(received[0])


@contextmanager
def handlers_kept(*numbers: int) -> Iterator[list[int]]:
    """Restores these signals' handlers. Gives those that this thread may, and need, handle."""
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.getsignal(number) for number in numbers if is_main}
    kept = {number: handler for number, handler in handlers.items() if handler is not None}
    try:
        yield [number for number, handler in kept.items() if handler != signal.SIG_IGN]
    finally:
        for number, handler in kept.items():
            signal.signal(number, handler)
