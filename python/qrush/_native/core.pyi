from collections.abc import Callable
from enum import Enum
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qrush import _live_run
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
    run: _live_run.LiveRun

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
    run: _live_run.LiveRun

class LiveRun:
    def log(self, name: str, value: float, /) -> None: ...
    def model(self) -> Model: ...
    def settings_toml(self) -> str: ...
    def set(self, changes: list[tuple[str, str]], /) -> None: ...

class ProgressText:
    def render(self, status: Status, columns: int, /) -> bytes: ...

class Encoder:
    def __init__(self, spaces: Spaces, /) -> None: ...

class MaskReader:
    def __init__(self, spaces: Spaces, /) -> None: ...
    def allowed(self, observation: object, mask: object, actions: int, /) -> list[int]: ...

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
    def record(
        self, source: Source | None, file: Path, steps: int, seed: int, epsilon: float | None, /
    ) -> None: ...
    def save(self, file: str | PathLike[str], /) -> None: ...
    def export_onnx(self, file: str | PathLike[str], /) -> None: ...

class Threads:
    def __init__(self, count: int, /) -> None: ...

class Autoreset(Enum):
    NEXT_STEP = 0
    SAME_STEP = 1
    DISABLED = 2

class VectorEnv:
    settings_toml: str
    action_names: list[str]
    observation_shape: list[int]
    steps_per_second: float
    def __init__(
        self, settings: list[tuple[str, str]], autoreset: Autoreset, threads: Threads, /
    ) -> None: ...
    def reset(
        self, seeds: list[tuple[int, int] | None], reset_mask: object, /
    ) -> tuple[NDArray[np.uint8], NDArray[np.int8] | None]: ...
    def step(
        self, actions: object, /
    ) -> tuple[
        NDArray[np.uint8],
        NDArray[np.float64],
        NDArray[np.bool_],
        NDArray[np.bool_],
        NDArray[np.int8] | None,
        NDArray[np.float64] | None,
        NDArray[np.uint8] | None,
    ]: ...
    def render(self) -> list[NDArray[np.uint8]]: ...

class Network:
    outputs: int
    settings_toml: str
    @staticmethod
    def fresh(
        encoder: Encoder, outputs: int, settings: list[tuple[str, str]], threads: Threads, /
    ) -> Network: ...
    @staticmethod
    def of(model: Model, settings: list[tuple[str, str]], threads: Threads, /) -> Network: ...
    def copy(self) -> Network: ...
    def forward(
        self, encoder: Encoder | None, observations: object, learns: bool, /
    ) -> NDArray[np.float32]: ...
    def backward(self, slopes: object, /) -> None: ...
    def gradients(self) -> dict[str, NDArray[np.float32]]: ...
    def step(self, learning_rate: float, /) -> None: ...
    def weights(self) -> dict[str, NDArray[np.float32]]: ...
    def set_weights(self, weights: dict[str, Any], /) -> None: ...
    def copy_from(self, source: Network, tau: float, /) -> None: ...
    def model(self) -> Model: ...
    def model_for(self, env_settings: list[tuple[str, str]], source: Source | None, /) -> Model: ...

class Replay:
    size: int
    allocated_bytes: int
    def __init__(
        self,
        settings: list[tuple[str, str]],
        observation_bytes: int,
        action_range: tuple[int, int],
        restarts_in_a_step: bool,
        threads: Threads,
        /,
    ) -> None: ...
    def add(
        self,
        batch: int | None,
        observations: NDArray[np.uint8],
        actions: object,
        next_observations: NDArray[np.uint8],
        rewards: object,
        terminated: object,
        truncated: object,
        /,
    ) -> None: ...
    def sample(
        self, count: int, importance_exponent: float, /
    ) -> tuple[
        NDArray[np.uint8],
        NDArray[np.int64],
        NDArray[np.uint8],
        NDArray[np.float32],
        NDArray[np.float32],
        NDArray[np.float32],
    ]: ...
    def update_priorities(self, errors: object, /) -> None: ...

def native_env_settings() -> list[str]: ...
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
def report(directories: list[Path], file: Path, window_games: int, score: str, /) -> int: ...
def episode_columns(file: Path, saved_games: int, /) -> list[tuple[str, list[float]]]: ...
def game_sets() -> dict[str, list[str]]: ...
def set_index(name: str, scores: dict[str, float], /) -> float: ...
def score_at(directory: Path, step: int, /) -> float | None: ...
def estimate(scores: list[float], /) -> tuple[float, float, float]: ...
def is_native(name: str, /) -> bool: ...
def require_native(name: str, /) -> None: ...
