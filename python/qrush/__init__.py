"""A fast engine for deep Q-learning.

run = qrush.train(gymnasium.make("Taxi-v4"), steps=100_000)
action = run.policy.act(observation)
"""

from qrush._native.core import VERSION, Episode, Error, Status, UsageError
from qrush._policy import Evaluation, Policy, evaluate, load
from qrush._training import Run, resume, train

__version__ = VERSION

__all__ = [
    "Episode",
    "Error",
    "Evaluation",
    "Policy",
    "Run",
    "Status",
    "UsageError",
    "evaluate",
    "load",
    "resume",
    "train",
]
