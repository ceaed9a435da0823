"""Trains presets over several seeds and prints what they score. `./run bench` does not include it.

    bench/scores.py [--seeds FIRST-LAST] ENV:PRESET...

Each run's best model plays 100 games on a seed of its own. Needs only a built qrush.
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

from compare import BUILD, output


def train_and_play(env: str, preset: str, seed: int) -> tuple[float, float, float]:
    """The whole process's seconds, the mean of the last 100 training games, and the evaluation."""
    qrush = BUILD / "bin" / "qrush"
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch) / "run"
        start = time.perf_counter()
        output(qrush, "train", env, "--preset", preset, "--seed", seed, "--out", run)
        seconds = time.perf_counter() - start
        played = json.loads(output(qrush, "eval", run, "--episodes", 100, "--json"))
        summary = json.loads((run / "summary.json").read_text())
    return seconds, summary["mean_score_100"], played["mean"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", default="101-105")
    parser.add_argument("runs", nargs="+", metavar="ENV:PRESET")
    arguments = parser.parse_args()
    first, last = map(int, arguments.seeds.split("-"))
    print("| environment | preset | evaluation, by seed | training, median | seconds, median |")
    print("|---|---|---|--:|--:|")
    for name in arguments.runs:
        env, preset = name.split(":")
        results = [train_and_play(env, preset, seed) for seed in range(first, last + 1)]
        seconds, training, scores = zip(*results, strict=True)
        medians = f"{statistics.median(training):.0f} | {statistics.median(seconds):.1f}"
        listed = ", ".join(f"{score:.0f}" for score in scores)
        print(f"| {env} | `{preset}` | {listed} | {medians} |", flush=True)


if __name__ == "__main__":
    main()
