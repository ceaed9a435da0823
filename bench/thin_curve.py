"""Prints a run's curve in about a hundred rows, as docs/curves keeps it: `thin_curve.py RUN`."""

import csv
import sys
from pathlib import Path
from statistics import fmean

ROWS = 100
WINDOW_GAMES = 100


def main() -> None:
    with (Path(sys.argv[1]) / "episodes.csv").open(newline="") as file:
        games = list(csv.DictReader(file))
    print("episode,step,mean_score_100,mean_max_q_100")
    for end in sorted({-(-len(games) * row // ROWS) for row in range(1, ROWS + 1)}):
        window = games[max(0, end - WINDOW_GAMES) : end]
        score, max_q = (
            fmean(float(game[key]) for game in window) for key in ("score", "mean_max_q")
        )
        print(f"{end},{window[-1]['step']},{score:.1f},{max_q:.3f}")


if __name__ == "__main__":
    main()
