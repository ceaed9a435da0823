"""Shows a run's progress on sys.stderr, wherever that leads."""

import os
import shutil
import sys

from qrush._native import core

NOTEBOOK_COLUMNS = 100
ERASE_REST_OF_LINE = "\x1b[K"


def in_notebook() -> bool:
    return "ipykernel" in sys.modules


class ProgressBar:
    """A live bar in terminals and notebooks, and elsewhere a line every ten seconds."""

    def __init__(self) -> None:
        self._text = core.ProgressText()
        self._line_is_open = False

    def show(self, status: core.Status) -> None:
        if sys.stderr.isatty():
            text = os.fsdecode(self._text.render(status, shutil.get_terminal_size().columns))
        else:
            text = os.fsdecode(self._text.render(status, NOTEBOOK_COLUMNS if in_notebook() else 0))
            # A notebook obeys a carriage return, but only spaces erase the longer line before it.
            text = text.replace(ERASE_REST_OF_LINE, " " * 12)
        if text:
            print(text, end="", file=sys.stderr, flush=True)
            self._line_is_open = not text.endswith("\n")

    def close(self) -> None:
        if self._line_is_open:
            print(file=sys.stderr, flush=True)
