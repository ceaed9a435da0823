"""A policy's play as a data set."""

from __future__ import annotations

import tempfile
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from qrush._arguments import as_integer, as_path
from qrush._policy import Policy, game_options, load, source_for

if TYPE_CHECKING:
    from qrush._environments import EnvArgument


def record(
    policy: Policy | str | PathLike[str],
    env: str | EnvArgument | None = None,
    *,
    steps: int = 100_000,
    seed: int = 0,
    epsilon: float | None = None,
    out: str | PathLike[str] | None = None,
) -> dict[str, NDArray[Any]]:
    """Plays, and returns the arrays that `train` takes as `dataset`.

    Args:
        policy, env, seed, epsilon: As in `evaluate`.
        steps: Steps to play.
        out: An .npz file to write them to as well.
    """
    from qrush._datasets import read_npz

    _, seed, epsilon = game_options(1, seed, epsilon)
    steps = as_integer("steps", steps)
    if not isinstance(policy, Policy):
        policy = load(policy)
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "play.npz") if out is None else as_path("out", out).absolute()
        with source_for(policy, env) as source:
            if source:
                source.envs.needs_one_seat = "a record"
            policy._network.record(source, file, steps, seed, epsilon)
        return read_npz(str(file))
