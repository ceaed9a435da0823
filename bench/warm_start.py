"""Scores the lander's training games from a warm start and a cold one, in calm air and in wind.

    PYTHONPATH=build/dev/python python bench/warm_start.py [--seeds N]

Each figure is the mean, over the seeds, of the games that ended since the step to its left.
"""

import argparse
import tempfile
from itertools import pairwise

import numpy as np

import qrush

EDGES = [0, 5_000, 20_000, 60_000]
WIND = {"lander_wind": True, "lander_wind_power": 20, "lander_turbulence_power": 2}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    with tempfile.TemporaryDirectory() as folder:

        def train(**settings: object) -> qrush.Run:
            out = tempfile.mkdtemp(dir=folder)
            return qrush.train("lunarlander", out=out, threads=1, progress=False, **settings)

        def curve(**settings: object) -> list[float]:
            log = train(steps=EDGES[-1], eval_every=0, **settings).history
            steps, scores = log["step"], log["score"]
            return [scores[(steps > low) & (steps <= high)].mean() for low, high in pairwise(EDGES)]

        models = [train(seed=seed).policy for seed in seeds]
        scores = [qrush.evaluate(model, episodes=20).mean for model in models]
        print(f"the models score {np.mean(scores):.0f}")
        print(f"{'':12}", *(f"{edge:7}" for edge in EDGES[1:]))
        for name, warm, task in [
            ("calm, warm", 1, {}),
            ("wind, warm", 1, WIND),
            ("wind, cold", 0, WIND),
        ]:
            curves = [
                curve(seed=seed, init=models[seed] if warm else None, **task) for seed in seeds
            ]
            print(f"{name:12}", *(f"{score:7.0f}" for score in np.mean(curves, 0)), flush=True)


if __name__ == "__main__":
    main()
