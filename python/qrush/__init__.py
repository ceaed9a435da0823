"""A fast engine for deep Q-learning.

run = qrush.train(gymnasium.make("Taxi-v4"), steps=100_000)
action = run.policy.act(observation)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from qrush._live_run import LiveRun
from qrush._native.core import VERSION, Episode, Error, Status, UsageError
from qrush._policy import Evaluation, Policy, evaluate, load
from qrush._recording import record
from qrush._sweep import Arm, Sweep, sweep
from qrush._training import Run, resume, train
from qrush._viewing import Playback, play, report

# These need Gymnasium, which takes longer to import than a short run takes to train.
_LAZY = {"Batch": "_replay", "Network": "_network", "Replay": "_replay", "VectorEnv": "_vector_env"}

if TYPE_CHECKING:
    from qrush._network import Network
    from qrush._replay import Batch, Replay
    from qrush._vector_env import VectorEnv
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'qrush' has no attribute {name!r}")
        return getattr(import_module(f"qrush.{_LAZY[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *_LAZY]


__version__ = VERSION

__all__ = [
    "Arm",
    "Batch",
    "Episode",
    "Error",
    "Evaluation",
    "LiveRun",
    "Network",
    "Playback",
    "Policy",
    "Replay",
    "Run",
    "Status",
    "Sweep",
    "UsageError",
    "VectorEnv",
    "evaluate",
    "load",
    "play",
    "record",
    "report",
    "resume",
    "sweep",
    "train",
]
