"""Times the Python package: against the native command, and against Stable-Baselines3.

    PYTHONPATH=build/dev/python python bench/python_api.py [--cpu-time] [CASE...]

The Python needs the packages of tests/python/requirements.txt. Both sides get the same environment,
network, schedule and threads. Imports are left out; making the agent and writing its files are not.
"""

import argparse
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import DQN

import qrush

COMMAND = Path(__file__).resolve().parents[1] / "build/dev/bin/qrush"
TRAIN_EVERY = 4


class Chase(gym.Env):
    """A square chases a dot in 84 x 84 colour. Noise in the background leaves no two patches alike,
    which is the engine's worst case."""

    observation_space = gym.spaces.Box(0, 255, (84, 84, 3), np.uint8)
    action_space = gym.spaces.Discrete(4)
    moves = np.array([[0, 1], [0, -1], [1, 0], [-1, 0]])

    def __init__(self, noise: int = 0) -> None:
        self.background = np.random.default_rng(0).integers(
            noise + 1, size=(84, 84, 3), dtype=np.uint8
        )

    def reset(self, *, seed: int | None = None, options: object = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.places, self.age = self.np_random.integers(12, size=(2, 2)), 0
        return self.picture(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        self.places[0] = np.clip(self.places[0] + self.moves[action], 0, 11)
        self.age += 1
        caught = bool((self.places[0] == self.places[1]).all())
        return self.picture(), float(caught), caught, self.age == 100, {}

    def picture(self) -> np.ndarray:
        picture = self.background.copy()
        for colour, (row, column) in enumerate(7 * self.places):
            picture[row : row + 7, column : column + 7, colour] = 255
        return picture


# Each has an environment, Stable-Baselines3's policy, our layers for it, and the steps of a run.
TASKS = {
    "vector": (partial(gym.make, "CartPole-v1"), "MlpPolicy", [64, 64], 20_000),
    "image": (Chase, "CnnPolicy", [512], 2_000),
    "noisy-image": (partial(Chase, noise=63), "CnnPolicy", [512], 2_000),
}


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder, self.runs = options, folder, 0

    def now(self) -> float:
        if not self.options.cpu_time:
            return time.perf_counter()
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    def compare(self, name: str, ours: Callable, theirs: Callable, calls: int = 1) -> list[Any]:
        """Prints the medians of alternating runs, and returns the last results."""
        seconds, results = np.zeros((self.options.repeats, 2)), [None, None]
        for repeat, side in np.ndindex(seconds.shape):
            work, start = (ours, theirs)[side], self.now()
            for _ in range(calls):
                results[side] = work()
            seconds[repeat, side] = (self.now() - start) / calls
        our_ms, their_ms = 1e3 * np.median(seconds, 0)
        print(f"{name:44}{our_ms:12.4f}{their_ms:12.4f}{their_ms / our_ms:8.2f}x", flush=True)
        return results

    def new_directory(self) -> Path:
        self.runs += 1
        return self.folder / str(self.runs)

    def train(self, env: object, **settings: object) -> qrush.Run:
        threads = self.options.threads
        return qrush.train(
            env, out=self.new_directory(), progress=False, threads=threads, **settings
        )

    def native(self) -> None:
        def command(env: str, settings: dict[str, int]) -> None:
            words = [f"--set={key}={value}" for key, value in settings.items()]
            words += [f"--out={self.new_directory()}", f"--threads={self.options.threads}"]
            subprocess.run(
                [self.options.command, "train", env, *words], check=True, capture_output=True
            )

        for env, settings in [
            ("cartpole", {"steps": 60_000}),
            ("breakout", {"steps": 5_000, "learning_starts": 1_000}),
        ]:
            ours = partial(self.train, env, **settings)
            self.compare(f"{env} run, against the command", ours, partial(command, env, settings))

    def against_sb3(self, task: str) -> None:
        make, policy, hidden, steps = TASKS[task]
        shared = {"learning_rate": 1e-4, "batch_size": 32, "gamma": 0.99, "seed": 0}
        shared["learning_starts"] = 100

        def ours() -> qrush.Run:
            return self.train(
                make(),
                steps=steps,
                hidden=hidden,
                dueling=False,
                n_step=1,
                loss="huber",
                learning_rate_end=None,
                replay_capacity=steps,
                train_every=TRAIN_EVERY,
                target_update_every=500,
                epsilon_end=0.05,
                epsilon_decay_steps=steps // 10,
                **shared,
            )

        def theirs() -> DQN:
            return DQN(
                policy,
                make(),
                buffer_size=steps,
                train_freq=TRAIN_EVERY,
                target_update_interval=500,
                exploration_final_eps=0.05,
                exploration_fraction=0.1,
                device="cpu",
                **shared,
            ).learn(steps)

        run, model = self.compare(f"{task} run, against Stable-Baselines3", ours, theirs)
        assert run.updates == model._n_updates
        observation, _ = make().reset(seed=0)
        act = partial(run.policy.act, observation)
        predict = partial(model.predict, observation, deterministic=True)
        self.compare(f"{task} act, against predict", act, predict, calls=500)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", help="native, vector, image, noisy-image (all)")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is not idle")
    parser.add_argument("--command", type=Path, default=COMMAND, help="the native qrush")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    DQN("MlpPolicy", "CartPole-v1", buffer_size=200).learn(200)  # PyTorch loads parts at first use.

    print(f"{'':44}{'qrush, ms':>12}{'other, ms':>12}{'ratio':>9}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        for case in options.cases or ["native", *TASKS]:
            if case == "native":
                bench.native()
            else:
                bench.against_sb3(case)


if __name__ == "__main__":
    main()
