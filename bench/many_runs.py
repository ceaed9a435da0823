"""Times what handles many runs: bench/many_runs.py [sweep] [report].

Needs an idle machine, and the build and the Python of `./run test`.
"""

import os
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from compare import BENCH, BUILD, CORES, output

RUNS = 100
GAMES = 50_000


def timed(*command: object) -> tuple[float, float]:
    """The whole process's seconds, and the processor seconds of it and its workers."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.perf_counter()
    output(*command)
    seconds = time.perf_counter() - start
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def sweep(scratch: Path) -> str:
    os.environ["PYTHONPATH"] = str(BUILD / "python")
    file = BENCH.parent / "examples" / "grid.toml"
    seconds, busy = timed(sys.executable, "-m", "qrush", "sweep", file, "--out", scratch)
    runs = len(list(scratch.glob("*/*/seed-*")))
    return f"{runs} CartPole runs: {seconds:.1f} s, {CORES} cores {busy / seconds / CORES:.1%} busy"


def report(scratch: Path) -> str:
    """The logs are made up, with as many digits as real ones. Noise makes the largest page."""
    random = np.random.default_rng(0)
    lengths = random.integers(10, 500, GAMES)
    steps = lengths.cumsum()
    columns = [np.arange(1, GAMES + 1), steps, steps / 3001, random.normal(200, 80, GAMES), lengths]
    np.savetxt(
        scratch / "log",
        np.column_stack([*columns, *random.random((3, GAMES))]),
        "%d,%d,%.8g,%.16g,%d,%.8g,%.8g,%.8g",
        header="episode,step,seconds,score,length,epsilon,mean_max_q,mean_loss",
        comments="",
    )
    for index in range(RUNS):
        run = scratch / f"run-{index}"
        run.mkdir()
        shutil.copy(scratch / "log", run / "episodes.csv")
        settings = f'env = "lunarlander"\nseed = {index % 5}\nn_step = {1 + index // 5}\n'
        (run / "config.toml").write_text(settings)
    page = scratch / "report.html"
    seconds, _ = timed(BUILD / "bin" / "qrush", "report", scratch, "--out", page)
    return f"{RUNS} runs of {GAMES} games: {seconds:.2f} s, {page.stat().st_size / 1e6:.2f} MB"


def main() -> None:
    for suite in (sweep, report):
        if suite.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                print(f"{suite.__name__} of {suite(Path(scratch))}", flush=True)


if __name__ == "__main__":
    main()
