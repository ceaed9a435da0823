"""Trains a PettingZoo game by self-play, and plays it against a random player from each seat.

usage: self_play.py ID GAMES [SETTING=JSON...], such as classic/connect_four-v3 1000 seed=2
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import pettingzoo

import qrush


def main() -> None:
    name, games, *given = sys.argv[1:]
    settings = {key: json.loads(value) for key, value in (one.split("=") for one in given)}
    game = pettingzoo.make("aec", name).unwrapped
    with tempfile.TemporaryDirectory() as scratch:
        began = time.process_time()
        run = qrush.train(game, out=Path(scratch, "run"), threads=1, progress=False, **settings)
    print(f"{name} {settings}: {run.steps} steps in {time.process_time() - began:.0f} CPU seconds")
    scores = qrush.evaluate(run.policy, game, episodes=int(games)).scores
    seats = len(game.possible_agents)
    for seat in range(seats):
        own = scores[seat::seats]
        won, lost = (own > 0).mean(), (own < 0).mean()
        print(f"  seat {seat}: won {won:.1%}, lost {lost:.1%}, mean {own.mean():.3f}")


if __name__ == "__main__":
    main()
