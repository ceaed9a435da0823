"""The qrush command, with sweeps, and Gymnasium's environments beside the native ones."""

import os
import signal
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

from qrush import Error, UsageError, sweep
from qrush._native import core
from qrush._training import Hooks

FAILED = 1
INTERRUPTED = 130


def run_sweep(file: Path, out: Path | None, ray: str, jobs: int) -> int:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        result = sweep(file, out=out, ray=ray or None, jobs=jobs or None)
    except KeyboardInterrupt:
        print("qrush: interrupted; the same command continues the sweep", file=sys.stderr)
        return INTERRUPTED
    except UsageError:
        raise
    except (Error, OSError) as error:
        print(f"qrush: {error}", file=sys.stderr)
        return FAILED
    print(result, flush=True)
    return FAILED if result.failures else 0


def main() -> int:
    # As in the native command, Ctrl-C ends the process unless a run is there to be saved.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    words = [os.fsencode(word) for word in sys.argv[1:]]
    with closing(Hooks()) as hooks:
        return core.command(words, hooks.open, partial(hooks.open, drawn=True), run_sweep)


if __name__ == "__main__":
    sys.exit(main())
