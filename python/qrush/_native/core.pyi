from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qrush._environments import Source
from qrush._spaces import Spaces
from qrush._training import Hooks

VERSION: str

class Error(RuntimeError): ...
class UsageError(Error, ValueError): ...

class Episode:
    number: int
    step: int
    seconds: float
    score: float
    length: int
    epsilon: float
    mean_max_q: float
    mean_loss: float

class Status:
    directory: Path
    outcome: str
    steps: int
    total_steps: int
    updates: int
    episodes: int
    seconds: float
    epsilon: float
    mean_score_100: float | None

class ProgressText:
    def render(self, status: Status, columns: int, /) -> bytes: ...

class Encoder:
    def __init__(self, spaces: Spaces, /) -> None: ...

class MaskReader:
    def __init__(self, spaces: Spaces, /) -> None: ...

class Model: ...

class Policy:
    model: Model
    settings_toml: str
    spaces_json: str
    trained_steps: int
    action_names: list[str]
    action_numbers: list[int]
    frame_shape: list[int]
    history: int
    numbers_beside_image: int
    def __init__(self, source: str | PathLike[str] | Model, threads: int, /) -> None: ...
    def begin_game(self) -> None: ...
    def encode(self, encoder: Encoder, observations: object, /) -> NDArray[Any]: ...
    def q_values(self, encoder: Encoder, observations: object, /) -> NDArray[np.float32]: ...
    def act(
        self, encoder: Encoder, masks: MaskReader, observations: object, mask: object, /
    ) -> int | NDArray[np.int64]: ...
    def show(
        self,
        source: Source | None,
        video: str | PathLike[str] | None,
        episodes: int,
        seed: int,
        epsilon: float | None,
        show_input: bool,
        speed: float,
        from_step: int,
        to_step: int,
        patience_steps: int | None,
        /,
    ) -> list[tuple[float, int, str]]: ...
    def score(
        self,
        source: Source | None,
        episodes: int,
        seed: int,
        epsilon: float | None,
        max_episode_steps: int,
        /,
    ) -> tuple[list[float], list[int]]: ...
    def save(self, file: str | PathLike[str], /) -> None: ...
    def export_onnx(self, file: str | PathLike[str], /) -> None: ...

def train(
    hooks: Hooks,
    settings: list[tuple[str, str]],
    file: str | PathLike[str] | None,
    out: str | PathLike[str] | None,
    /,
) -> Status: ...
def resume(
    hooks: Hooks, settings: list[tuple[str, str]], directory: str | PathLike[str], /
) -> Status: ...
def command(
    arguments: list[bytes],
    open: Callable[[str, Path | None, bytes, bytes, bool], Source],
    sweep: Callable[[Path, Path | None, str, int], int],
    explain: Callable[[BaseException], str],
    /,
) -> int: ...
def resolve(settings: list[tuple[str, str]], /) -> str: ...
def examine(
    hooks: Hooks, settings: list[tuple[str, str]], build: bool, /
) -> tuple[str, list[tuple[str, str]]]: ...
def use_roms_in(folder: Path, /) -> None: ...
def available_cores() -> int: ...
def report(directories: list[Path], file: Path, window_games: int, /) -> int: ...
def episode_columns(file: Path, saved_games: int, /) -> list[tuple[str, list[float]]]: ...
def score_at(directory: Path, step: int, /) -> float | None: ...
def estimate(scores: list[float], /) -> tuple[float, float, float]: ...
def is_native(name: str, /) -> bool: ...
def require_native(name: str, /) -> None: ...
