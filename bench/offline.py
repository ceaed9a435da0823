"""Learns from the log of a noisy player, beside d3rlpy's discrete CQL.

    PYTHONPATH=build/dev/python python bench/offline.py [TASK...]

The Python needs d3rlpy and gymnasium[box2d]. Both learn from the same arrays on one thread, each
with its own defaults, and are then scored on the same Gymnasium games. Times are CPU seconds, of
learning alone.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import d3rlpy
import gymnasium as gym
import numpy as np
import structlog
import torch

import qrush

# Each has Gymnasium's id, and the share of the player's actions that are random.
TASKS = {"cartpole": ("CartPole-v1", 0.7), "lunarlander": ("LunarLander-v3", 0.5)}

Player = Callable[[np.ndarray], Any]


def mean_score(act: Player, env_id: str, games: int) -> float:
    env, total = gym.make(env_id), 0.0
    for seed in range(games):
        observation, over = env.reset(seed=seed)[0], False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            total += reward
            over = terminated or truncated
    return total / games


def d3rlpy_player(data: dict[str, np.ndarray], updates: int, seed: int) -> Player:
    d3rlpy.seed(seed)
    log = d3rlpy.dataset.MDPDataset(
        *(data[name] for name in ("observations", "actions", "rewards", "terminated")),
        timeouts=data["truncated"] & ~data["terminated"],
    )
    cql = d3rlpy.algos.DiscreteCQLConfig().create(device="cpu:0")
    no_log = d3rlpy.logging.NoopAdapterFactory()
    cql.fit(log, updates, updates, logger_adapter=no_log, show_progress=False)
    return lambda observation: cql.predict(observation[None])[0]


def compare(task: str, options: argparse.Namespace, folder: Path) -> None:
    env_id, epsilon = TASKS[task]
    train = partial(qrush.train, task, threads=1, progress=False, seed=options.seed)
    teacher = train(out=folder / "teacher").policy
    env = f"gymnasium:{env_id}"
    data = qrush.record(teacher, env, steps=options.logged_steps, epsilon=epsilon)
    games = (data["terminated"] | data["truncated"]).sum()
    print(f"{task:12}{'the noisy player':24}{data['rewards'].sum() / games:8.1f}")

    learners = {
        "qrush": lambda: train(out=folder / "offline", dataset=data).policy.act,
        f"d3rlpy, {options.updates} updates": partial(
            d3rlpy_player, data, options.updates, options.seed
        ),
    }
    for name, learn in learners.items():
        start = time.process_time()
        player = learn()
        seconds = time.process_time() - start
        score = mean_score(player, env_id, options.games)
        print(f"{task:12}{name:24}{score:8.1f}{seconds:9.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="*", help=f"{', '.join(TASKS)} (all)")
    parser.add_argument("--logged-steps", type=int, default=100_000)
    parser.add_argument("--updates", type=int, default=20_000, help="d3rlpy's")
    parser.add_argument("--games", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())

    print(f"{'':36}{'score':>8}{'seconds':>9}")
    for task in options.tasks or TASKS:
        with tempfile.TemporaryDirectory() as folder:
            compare(task, options, Path(folder))


if __name__ == "__main__":
    main()
