"""The qrush command, with sweeps, and Gymnasium's environments beside the native ones."""

import os
import signal
import sys
import traceback
from pathlib import Path
from typing import TYPE_CHECKING

from qrush import Error, UsageError, sweep
from qrush._native import core
from qrush._system import TERMINATING_SIGNALS, print_in_utf8
from qrush._training import Hooks, Named

if TYPE_CHECKING:
    from qrush._environments import Source

FAILED = 1
INTERRUPTED = 130


def run_sweep(file: Path, out: Path | None, ray: str, jobs: int) -> int:
    for number in (signal.SIGINT, *TERMINATING_SIGNALS):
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


def explain(error: BaseException) -> str:
    """One line for an exception, which is mostly an environment's."""
    if isinstance(error, Error):
        return str(error)
    what = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
    if notes := getattr(error, "__notes__", None):  # They may tell of a worker.
        return "\n".join([what, *notes])
    frames = traceback.extract_tb(error.__traceback__)
    return f"{what} (raised at {frames[-1].filename}, line {frames[-1].lineno})" if frames else what


def main() -> int:
    # As in the native command, Ctrl-C ends the process unless a run is there to be saved.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    print_in_utf8()
    words = [os.fsencode(word) for word in sys.argv[1:]]
    hooks = Hooks()

    def open_source(
        settings_toml: str, saved: Path | None, env: bytes, env_kwargs: bytes, drawn: bool
    ) -> "Source":
        hooks.named = Named(saved, os.fsdecode(env), os.fsdecode(env_kwargs))
        return hooks.open(settings_toml, drawn)

    status = core.command(words, open_source, run_sweep, explain)
    try:
        hooks.close()
    except Exception as error:
        print(f"qrush: cannot close the environment: {explain(error)}", file=sys.stderr)
        return status or FAILED
    return status


if __name__ == "__main__":
    sys.exit(main())
