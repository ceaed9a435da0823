#!/usr/bin/env python3
"""Kills training with SIGKILL at random moments, resumes it, and compares it with an unbroken run.

Each trial is a short run that is killed up to four times, in turn after a random delay and while
it is writing a checkpoint.
"""

import argparse
import random
import signal
import subprocess
import tempfile
import time
from pathlib import Path

KILLS_PER_TRIAL = 4
COMMON = ["--threads=1", "--set=learning_starts=100", "--set=num_envs=3", "--set=hidden=[16]"]
VECTOR = ["--steps=20k", "--set=checkpoint_every=2k", "--set=eval_every=5k"]
ATARI = ["--steps=900", "--set=checkpoint_every=100", "--set=convolutions=[[4,8,4],[4,4,2]]"]
RUNS = [
    ["cartpole", *VECTOR],
    ["ALE/Breakout-v5", *ATARI, "--set=replay_capacity=500", "--set=batch_size=4"],
    ["lunarlander", *VECTOR, "--set=eval_episodes=1", "--set=lander_wind=true"],
]


def results(run: Path) -> tuple[bytes, bytes, list[list[str]], int]:
    """Everything that must not depend on interruptions: all but the wall-clock times."""
    rows = [line.split(",") for line in (run / "episodes.csv").read_text().splitlines()]
    return (
        (run / "model.safetensors").read_bytes(),
        (run / "best.safetensors").read_bytes(),
        [row[:2] + row[3:] for row in rows],
        sum(events.stat().st_size for events in run.glob("events.out.tfevents.*")),
    )


def start(command: list[str | Path]) -> subprocess.Popen[str]:
    """Returns once the run has said that it is training."""
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    assert process.stderr
    first_line = process.stderr.readline()
    assert first_line.startswith("Training in"), first_line
    return process


def finish(process: subprocess.Popen[str]) -> bool:
    """Whether the process was killed before it could end."""
    _, messages = process.communicate()
    assert process.returncode in (0, -signal.SIGKILL), messages
    return process.returncode != 0


def kill_and_resume(qrush: Path, kills: int, seed: int, scratch: Path) -> int:
    """Returns how many of the kills fell within the writing of a checkpoint."""
    chance = random.Random(seed)
    references = []
    for index, arguments in enumerate(RUNS):
        run = scratch / f"unbroken-{index}"
        process = start([qrush, "train", *COMMON, *arguments, "--out", run])
        began = time.monotonic()
        finish(process)
        references.append((results(run), time.monotonic() - began))

    killed = in_checkpoint = trial = 0
    while killed < kills:
        expected, seconds = references[trial % len(RUNS)]
        run = scratch / f"trial-{trial}"
        partial = run / "checkpoint.qrush.partial"
        command = [qrush, "train", *COMMON, *RUNS[trial % len(RUNS)], "--out", run]
        for _ in range(min(KILLS_PER_TRIAL, kills - killed)):
            stale = partial.exists()
            process = start(command)
            time.sleep(chance.uniform(0, seconds / KILLS_PER_TRIAL))
            while killed % 2 == 1 and not partial.exists() and process.poll() is None:
                pass
            process.kill()
            killed += finish(process)
            in_checkpoint += partial.exists() and not stale
            command = [qrush, "resume", run]
        finish(start(command))
        assert results(run) == expected, f"trial {trial} differs from the unbroken run"
        trial += 1
    return in_checkpoint


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qrush", type=Path, default=Path(__file__).resolve().parents[1] / "run")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    subprocess.run([options.qrush, "--version"], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        in_checkpoint = kill_and_resume(options.qrush, options.kills, options.seed, Path(scratch))
    print(f"{options.kills} kills, {in_checkpoint} within a checkpoint: every run ended the same")


if __name__ == "__main__":
    main()
