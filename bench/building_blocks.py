"""Times the building blocks: a Python loop against the native trainer and against the same loop on
PyTorch and Gymnasium, and VectorEnv against ALE's vector environment and, if it is there, EnvPool.

    PYTHONPATH=build/dev/python python bench/building_blocks.py [--cpu-time] [loop] [envs]

The Python needs the packages of tests/python/requirements.txt. `--cpu-time` is for a busy
machine: everything gets one thread, and is timed by the processor time that it takes.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import qrush
from qrush._native.core import available_cores

ROOT = Path(__file__).resolve().parents[1]
NUM_ENVS = 8
MARK_EVERY_STEPS = 400
LOOP_SETTINGS = {
    "num_envs": NUM_ENVS,
    "replay_capacity": 200_000,
    "batch_size": 32,
    "gamma": 0.99,
    "learning_rate": 1e-4,
    "target_update_every": 4_000,
    "epsilon_end": 0.01,
    "epsilon_decay_steps": 300_000,
}
# What examples/own_loss.py does without being told, where the preset `zoo` differs.
NATIVE_SETTINGS = {
    "train_every": NUM_ENVS,
    "input_gain": 255,
    "gradient_clip": "none",
    "history_padding": "repeat",
    "seed": 1,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("suites", nargs="*", default=["loop", "envs"])
parser.add_argument("--cpu-time", action="store_true")
parser.add_argument("--threads", type=int, default=available_cores())
parser.add_argument("--fill", type=int, default=40_000, help="steps before the timed ones")
parser.add_argument("--steps", type=int, default=16_000, help="timed steps of learning")
args = parser.parse_args()
threads = 1 if args.cpu_time else args.threads


def clock(process_id: int | None = None) -> float:
    if not args.cpu_time:
        return time.perf_counter()
    times = psutil.Process(process_id).cpu_times()
    return times.user + times.system


def speed_between(marks: list[tuple[int, float]], first_step: int) -> float:
    (start_step, start), *_, (end_step, end) = (mark for mark in marks if mark[0] >= first_step)
    return (end_step - start_step) / (end - start)


def script_speed(script: str, fill: int, steps: int) -> float:
    settings = LOOP_SETTINGS | {"learning_starts": fill, "threads": threads}
    settings |= {"steps": fill + steps, "print_every": MARK_EVERY_STEPS}
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]
    with (
        tempfile.TemporaryDirectory() as scratch,
        subprocess.Popen(
            [sys.executable, ROOT / script, *flags],
            stdout=subprocess.PIPE,
            cwd=scratch,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        ) as child,
    ):
        marks = [(int(line.split()[1].rstrip(b":")), clock(child.pid)) for line in child.stdout]
    if child.returncode != 0:
        sys.exit(f"{script} failed")
    return speed_between(marks, fill)


def native_speed(fill: int, steps: int) -> float:
    marks = []
    with tempfile.TemporaryDirectory() as scratch:
        qrush.train(
            "breakout",
            preset="zoo",
            **LOOP_SETTINGS,
            **NATIVE_SETTINGS,
            learning_starts=fill,
            steps=fill + steps,
            threads=threads,
            out=scratch,
            progress=False,
            on_progress=lambda status: marks.append((status.steps, clock())),
        )
    return speed_between(marks, fill)


def compare_loops() -> None:
    ours = script_speed("examples/own_loss.py", args.fill, args.steps)
    native = native_speed(args.fill, args.steps)
    # Dense kernels take the same time whatever the replay holds.
    peer = script_speed("bench/own_loss_torch.py", MARK_EVERY_STEPS, args.steps // 8)
    print(f"examples/own_loss.py: {ours:.0f} steps a second")
    print(f"  the native trainer: {native:.0f}, of which that is {ours / native:.0%}")
    print(f"  PyTorch and Gymnasium: {peer:.0f}, so {ours / peer:.1f} times as fast")


def stepping_speed(make: Callable[[], Any], steps: int) -> float:
    with closing(make()) as envs:
        envs.reset()
        actions = np.random.default_rng(0).integers(2, size=(steps // NUM_ENVS, NUM_ENVS))
        start = clock()
        for some in actions:
            envs.step(some)
        return actions.size / (clock() - start)


def compare_envs(name: str, steps: int, peers: dict[str, Callable[[], Any]]) -> None:
    ours = stepping_speed(lambda: qrush.VectorEnv(name, NUM_ENVS, threads=threads), steps)
    print(f"{name}, {NUM_ENVS} environments: {ours:.0f} steps a second")
    for peer, make in peers.items():
        speed = stepping_speed(make, steps)
        print(f"  {peer}: {speed:.0f}, so {ours / speed:.1f} times as fast")


def with_envpool(task: str) -> dict[str, Callable[[], Any]]:
    if importlib.util.find_spec("envpool") is None:
        return {}
    import envpool

    return {"EnvPool": lambda: envpool.make_gymnasium(task, num_envs=NUM_ENVS, num_threads=threads)}


def compare_all_envs() -> None:
    from ale_py.vector_env import AtariVectorEnv

    for game in ("breakout", "pong", "seaquest"):
        ale = {"ALE": lambda game=game: AtariVectorEnv(game, NUM_ENVS, num_threads=threads)}
        compare_envs(game, 4_000, ale | with_envpool(f"{game.title()}-v5"))
    compare_envs("cartpole", 200_000, with_envpool("CartPole-v1"))


for suite in args.suites:
    {"loop": compare_loops, "envs": compare_all_envs}[suite]()
