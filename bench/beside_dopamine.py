"""Draws a suite's curves beside Dopamine's, for each game and for the index. Needs matplotlib.

    bench/beside_dopamine.py atari-5 runs/atari-5 --out docs/images/atari-5
    bench/beside_dopamine.py atari-5 docs/curves/*-v5-fast-*.csv --out docs/images/atari-5

It reads a suite's directory, or files of thin_curve.py whose names begin with "GAME-", and writes
OUT-by-steps.svg and OUT-by-minutes.svg. Our line is the mean over seeds, in a band from the lowest
to the highest. Dopamine publishes no times, so by minutes its agents are their final levels.

dopamine_curves.csv is from the baselines of Google's Dopamine (Castro et al. 2018, Apache-2.0): the
mean of five runs' training scores over the 250,000 steps before `steps`. The last is at 49.75M.
"""

import argparse
import csv
import sys
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from compare import BENCH, BUILD
from matplotlib.ticker import EngFormatter
from thin_curve import thin

sys.path.insert(0, str(BUILD / "python"))
from qrush._native import core  # noqa: E402

OURS = "#1d2433"
THEIRS = {
    "DQN (Adam)": "#2f6fd6",
    "C51": "#12a3b8",
    "Rainbow": "#e8830c",
    "QR-DQN": "#1a9e6e",
    "IQN": "#d6455d",
}
FIRST_STEP_SHOWN = 50_000

Rows = list[dict[str, str]]


def read_rows(file: Path) -> Rows:
    with file.open(newline="") as opened:
        return list(csv.DictReader(opened))


def our_runs(sources: list[Path], games: list[str]) -> dict[str, list[Rows]]:
    runs = defaultdict(list)
    for source in sources:
        for game in games:
            runs[game] += [list(thin(run)) for run in sorted(source.glob(f"{game}/seed-*"))]
            if source.is_file() and source.name.startswith(f"{game}-"):
                runs[game].append(read_rows(source))
    if missing := [game for game in games if not runs[game]]:
        sys.exit(f"there is no run of {', '.join(missing)}")
    return runs


def on_one_grid(runs: list[Rows], column: str) -> tuple[np.ndarray, np.ndarray]:
    """Even places, and each run's scores there. In time, a run that has ended keeps its last."""
    scored = [[row for row in run if row["score_last_steps"]] for run in runs]
    curves = [
        np.array([[r[column], r["score_last_steps"]] for r in run], float).T for run in scored
    ]
    last = (min if column == "step" else max)(x[-1] for x, _ in curves)
    grid = np.linspace(max(x[0] for x, _ in curves), last, 100)
    return grid, np.array([np.interp(grid, x, y) for x, y in curves])


def index_of(name: str, games: list[str], scores: list[np.ndarray]) -> np.ndarray:
    """`scores` has a curve for each game."""
    return np.array(
        [
            core.set_index(name, dict(zip(games, at, strict=True)))
            for at in np.transpose(scores).tolist()
        ]
    )


def draw(name: str, runs: dict[str, list[Rows]], by_steps: bool, file: Path) -> None:
    games = list(runs)
    column, unit = ("step", 1) if by_steps else ("seconds", 60)
    columns = len(games) // 2 + 1
    figure, grid = plt.subplots(2, columns, figsize=(10, 5.8), layout="constrained")
    index_panel, *panels = grid.flat

    published = read_rows(BENCH / "dopamine_curves.csv")
    steps = sorted({int(row["steps"]) for row in published})
    for agent, colour in THEIRS.items():
        own = [row for row in published if row["agent"] == agent]
        curves = [np.array([row["mean"] for row in own if row["game"] == g], float) for g in games]
        for panel, curve in zip(grid.flat, [index_of(name, games, curves), *curves], strict=False):
            if by_steps:
                panel.plot(steps, curve, ".-", color=colour, linewidth=1, label=agent)
            else:
                panel.axhline(
                    curve[-1],
                    color=colour,
                    linewidth=1,
                    linestyle="--",
                    label=f"{agent} at 50M steps",
                )

    for panel, game in zip(panels, games, strict=False):
        x, scores = on_one_grid(runs[game], column)
        panel.fill_between(x / unit, scores.min(0), scores.max(0), color=OURS, alpha=0.15, lw=0)
        panel.plot(x / unit, scores.mean(0), color=OURS, linewidth=2)
        panel.set_title(game.replace("_", " ").title())
    x, scores = on_one_grid([run for game in games for run in runs[game]], column)
    of_games = np.split(scores, np.cumsum([len(runs[game]) for game in games])[:-1])
    index = index_of(name, games, [of_game.mean(0) for of_game in of_games])
    index_panel.plot(x / unit, index, color=OURS, linewidth=2, label="qrush")
    index_panel.set_title(f"{name.title()} (% of human)", fontweight="bold")

    for panel in grid.flat:
        panel.set_xscale("log" if by_steps else "linear")
        panel.set_xlim(left=FIRST_STEP_SHOWN if by_steps else 0)
        panel.set_xlabel("steps" if by_steps else "minutes")
        for axis in (panel.xaxis, panel.yaxis)[0 if by_steps else 1 :]:
            axis.set_major_formatter(EngFormatter(sep=""))
        panel.grid(color="#e3e6ed")
        panel.spines[["top", "right"]].set_visible(False)
    legend = index_panel.get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=6 if by_steps else 3, frameon=False)
    figure.savefig(file, metadata={"Date": None})
    print(f"Wrote {file}; the index ends at {index[-1]:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("set", choices=["atari-5", "atari-3-val"])
    parser.add_argument("sources", nargs="+", type=Path)
    parser.add_argument("--out", required=True)
    arguments = parser.parse_args()
    runs = our_runs(arguments.sources, core.game_sets()[arguments.set])
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "qrush", "font.size": 9})
    draw(arguments.set, runs, True, Path(f"{arguments.out}-by-steps.svg"))
    draw(arguments.set, runs, False, Path(f"{arguments.out}-by-minutes.svg"))


if __name__ == "__main__":
    main()
