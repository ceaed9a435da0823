"""Prints a run's curve in a hundred rows, as docs/curves keeps it: `thin_curve.py RUN`.

`score_last_steps` is the score that `qrush suite` would give a run that ended at the row's step.
"""

import csv
import json
import sys
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

ROWS = 100
WINDOW_GAMES = 100
MOST_WINDOW_STEPS = 250_000


def thin(run: Path) -> Iterator[dict[str, str]]:
    with (run / "episodes.csv").open(newline="") as file:
        games = list(csv.DictReader(file))
    summary = json.loads((run / "summary.json").read_text())
    ends = [int(game["step"]) for game in games]

    def mean(key: str, begin: int, end: int, digits: int) -> str:
        values = [float(game[key]) for game in games[max(begin, 0) : end]]
        return f"{fmean(values):.{digits}f}" if values else ""

    for row in range(1, ROWS + 1):
        step = summary["steps"] * row // ROWS
        if end := bisect_right(ends, step):
            begin = bisect_right(ends, step - min(step / 4, MOST_WINDOW_STEPS))
            seconds = summary["seconds"] if row == ROWS else float(games[end - 1]["seconds"])
            yield {
                "episode": str(end),
                "step": str(step),
                "mean_score_100": mean("score", end - WINDOW_GAMES, end, 1),
                "mean_max_q_100": mean("mean_max_q", end - WINDOW_GAMES, end, 3),
                "seconds": f"{seconds:.1f}",
                "score_last_steps": mean("score", begin, end, 2),
            }


if __name__ == "__main__":
    rows = list(thin(Path(sys.argv[1])))
    print(*map(",".join, [rows[0], *(row.values() for row in rows)]), sep="\n")
