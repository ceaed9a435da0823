"""Compares qrush's defaults with Stable-Baselines3's DQN and PPO, at equal steps on one thread.

    bench/defaults/compare.py RESULTS.jsonl [--tasks NAME...] [--learners NAME...] [--seeds 1-5]

Trains whatever RESULTS.jsonl lacks, adds it there, and prints a table of all that the file holds.
Times are the processor's, without imports, so a busy machine does not disturb them.
"""

import argparse
import itertools
import json
from pathlib import Path
from typing import Any

import numpy as np
from learners import Act, train_peer, train_qrush
from tasks import TASKS, Env

LEARNERS = ("qrush", "dqn", "ppo")
FIRST_EVALUATION_SEED = 10_000
CURVE_POINTS = 40

Result = dict[str, Any]


def mean_score(env: Env, act: Act, episodes: int) -> float:
    total = 0.0
    for episode in range(episodes):
        (observation, info), over = env.reset(seed=FIRST_EVALUATION_SEED + episode), False
        while not over:
            observation, reward, terminated, truncated, info = env.step(act(observation, info))
            total, over = total + float(reward), terminated or truncated
    return total / episodes


def measure(task: str, learner: str, seed: int) -> Result:
    trained = train_qrush(task, seed) if learner == "qrush" else train_peer(learner, task, seed)
    env, act, games, seconds = trained
    parts = np.array_split(np.array(games), min(CURVE_POINTS, len(games)))
    return {
        "task": task,
        "learner": learner,
        "seed": seed,
        "score": round(mean_score(env, act, TASKS[task].episodes), 3),
        "seconds": round(seconds, 2),
        "curve": [[round(part[-1, 0], 2), round(part[:, 1].mean(), 3)] for part in parts],
    }


def seconds_to_reach(result: Result, score: float) -> float:
    """By its training games, which explore; or else by its evaluation at the end."""
    at_the_end = result["seconds"] if result["score"] >= score else np.inf
    return next((seconds for seconds, mean in result["curve"] if mean >= score), at_the_end)


def table_row(task: str, results: list[Result]) -> str:
    runs = {name: [one for one in results if one["learner"] == name] for name in LEARNERS}
    means = {
        name: [np.mean([one[key] for one in own]) for key in ("score", "seconds")]
        for name, own in runs.items()
        if own
    }
    cells = [
        f"{means[name][0]:.3g} in {means[name][1]:.0f} s ({len(own)})" if own else ""
        for name, own in runs.items()
    ]
    share = ""
    if runs["qrush"] and (peers := [means[name] for name in means if name != "qrush"]):
        score, seconds = max(peers, key=lambda peer: (peer[0], -peer[1]))
        needed = np.median([seconds_to_reach(one, score) for one in runs["qrush"]])
        share = f"{needed / seconds:.0%}" if np.isfinite(needed) else "never"
    label = f"{task}, held out" if TASKS[task].held_out else task
    return f"| {label} | {TASKS[task].steps:,} | {' | '.join(cells)} | {share} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--tasks", nargs="*", choices=TASKS, default=list(TASKS))
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=LEARNERS)
    parser.add_argument("--seeds", default="1-5")
    arguments = parser.parse_args()
    first, last = map(int, arguments.seeds.split("-"))
    arguments.results.touch()
    results = [json.loads(line) for line in arguments.results.read_text().splitlines()]
    done = {(one["seed"], one["task"], one["learner"]) for one in results}
    wanted = itertools.product(range(first, last + 1), arguments.tasks, arguments.learners)
    for seed, task, learner in (run for run in wanted if run not in done):
        results.append(measure(task, learner, seed))
        with arguments.results.open("a") as file:
            print(json.dumps(results[-1], separators=(",", ":")), file=file)

    print("| environment | steps | qrush (seeds) | DQN | PPO | time to the better one's score |")
    print("|---|--:|--:|--:|--:|--:|")
    for task in TASKS:
        print(table_row(task, [one for one in results if one["task"] == task]))


if __name__ == "__main__":
    main()
