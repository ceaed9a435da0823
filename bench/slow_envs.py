"""Steps a second with copies of an environment that sleeps 10 ms in each step, start-up included;
and the CPU time of a fast environment with and without the trial for workers.

usage: slow_envs.py [STEPS_OF_EACH_COPY]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import gymnasium as gym

import qrush

STEP_SECONDS = 0.01


def fast() -> gym.Env:
    return gym.make("CartPole-v1")


def slow() -> gym.Env:
    return gym.wrappers.TransformReward(fast(), lambda reward: time.sleep(STEP_SECONDS) or reward)


def seconds(clock: Callable[[], float], make: Callable[[], gym.Env], **settings: object) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        began = clock()
        qrush.train(make, out=Path(scratch, "run"), threads=1, progress=False, **settings)
        return clock() - began


def main() -> None:
    each = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    rates = {}
    for copies in (1, 8):
        steps = each * copies
        rates[copies] = steps / seconds(time.monotonic, slow, num_envs=copies, steps=steps)
        print(f"{copies} slow: {rates[copies]:.0f} steps/s, {rates[copies] / rates[1]:.1f} times")
    for mode in ("never", "auto"):
        used = seconds(time.process_time, fast, num_envs=8, steps=20_000, env_workers=mode)
        print(f"8 fast, env_workers = {mode}: {used:.2f} CPU seconds")


if __name__ == "__main__":
    main()
