"""Watching a policy, and charting runs."""

from __future__ import annotations

import base64
import tempfile
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from qrush._arguments import as_float, as_integer, as_path
from qrush._native import core
from qrush._policy import Evaluation, Policy, game_options, load, source_for
from qrush._progress import in_notebook

if TYPE_CHECKING:
    from qrush._environments import EnvArgument


@dataclass(frozen=True, eq=False, repr=False)
class Playback(Evaluation):
    """The games that were shown. As the last value of a notebook's cell, it shows their video.

    Attributes:
        endings: For each game, "game over", "cut off", "stuck" or "window closed".
        video: The file that was written, if one was asked for.
    """

    endings: list[str]
    video: Path | None
    _html: str | None = field(repr=False)

    def _repr_html_(self) -> str | None:
        return _embedded(self.video) if self.video else self._html


def play(
    policy: Policy | str | PathLike[str],
    env: str | EnvArgument | None = None,
    *,
    video: str | PathLike[str] | None = None,
    show_input: bool = False,
    speed: float = 1,
    episodes: int = 1,
    seed: int = 0,
    epsilon: float | None = None,
    from_step: int = 0,
    to_step: int = 30_000,
    patience: int | None = None,
) -> Playback:
    """Shows games, with the score and each action's Q. It needs the program FFmpeg.

    Args:
        policy, env, episodes, seed, epsilon: As in `evaluate`. An environment that you make
            yourself needs `render_mode="rgb_array"`, or else its observations stand in for it.
        video: A .gif or .mp4 to write. Without it, a window opens, or a notebook shows the result.
        show_input: Whether to show the observation that the network is given, too.
        speed: Multiplies the environment's natural pace.
        from_step, to_step: Each game is shown from the first of these, and cut off at the second.
        patience: A game is cut off after this many steps with nothing new; 0 means never.
            By default such steps are skipped, for as long as a random action may end them.
    """
    if not isinstance(policy, Policy):
        policy = load(policy)
    file = None if video is None else as_path("video", video).absolute()
    options = (
        *game_options(episodes, seed, epsilon),
        bool(show_input),
        as_float("speed", speed),
        as_integer("from_step", from_step),
        as_integer("to_step", to_step),
        None if patience is None else as_integer("patience", patience),
    )
    with tempfile.TemporaryDirectory() as scratch, source_for(policy, env, drawn=True) as source:
        inline = Path(scratch, "games.mp4") if file is None and in_notebook() else None
        games = policy._network.show(source, file or inline, *options)
        html = _embedded(inline) if inline else None
    scores, lengths, endings = zip(*games, strict=True)
    return Playback(np.array(scores), np.array(lengths), list(endings), file, html)


def _embedded(video: Path) -> str:
    data = base64.b64encode(video.read_bytes()).decode()
    if video.suffix.lower() == ".gif":
        return f'<img alt="The agent playing" src="data:image/gif;base64,{data}">'
    return f'<video controls autoplay loop muted src="data:video/mp4;base64,{data}"></video>'


def report(
    *directories: str | PathLike[str],
    out: str | PathLike[str] = "report.html",
    window: int = 100,
    score: Literal["games", "steps", "evaluation"] = "games",
) -> Path:
    """Writes one self-contained page that compares runs, finished or not, and returns its path.

    Args:
        directories: Runs, or directories that hold runs at any depth.
        out: The page; its name ends in .html. Beside report.html, the directory report-figures gets
            each figure as SVG and its numbers as CSV.
        window: The games that each point of a curve averages.
        score: What a run is scored by: its last 100 games, those of its last steps as in
            `qrush suite`, or its last evaluation.
    """
    runs = [as_path("each directory", directory) for directory in directories]
    core.report(runs, as_path("out", out), as_integer("window", window, bits=32), str(score))
    return Path(out)
