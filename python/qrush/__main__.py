"""The qrush command, with Gymnasium's environments beside the native ones."""

import os
import signal
import sys
from contextlib import closing

from qrush._native import core
from qrush._training import Hooks


def main() -> int:
    # As in the native command, Ctrl-C ends the process unless a run is there to be saved.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with closing(Hooks()) as hooks:
        return core.command([os.fsencode(word) for word in sys.argv[1:]], hooks.open)


if __name__ == "__main__":
    sys.exit(main())
