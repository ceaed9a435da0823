"""A fast engine for deep Q-learning.

run = qrush.train(gymnasium.make("Taxi-v4"), steps=100_000)
action = run.policy.act(observation)
"""

from qrush._native.core import VERSION, Episode, Error, Status, UsageError
from qrush._policy import Evaluation, Policy, evaluate, load
from qrush._sweep import Arm, Sweep, sweep
from qrush._training import Run, resume, train
from qrush._viewing import Playback, play, report

__version__ = VERSION

__all__ = [
    "Arm",
    "Episode",
    "Error",
    "Evaluation",
    "Playback",
    "Policy",
    "Run",
    "Status",
    "Sweep",
    "UsageError",
    "evaluate",
    "load",
    "play",
    "report",
    "resume",
    "sweep",
    "train",
]
