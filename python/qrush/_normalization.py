"""Keeps the statistics of NormalizeObservation and VecNormalize with a model. A new wrapper has
none, and would show the policy numbers that mean something else."""

from __future__ import annotations

import copy
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from qrush._native.core import Error, UsageError
from qrush._sb3 import Sb3Vector
from qrush._spaces import Statistics
from qrush._wrappers import AnyEnv, Env, Members, layers

WRAPPERS = (gym.wrappers.NormalizeObservation, gym.wrappers.vector.NormalizeObservation)
# More would not fit in a model's header.
MAX_NUMBERS = 10_000


class Normalization:
    """That of all the environments of a run or an evaluation, of which `first` is one."""

    def __init__(self, first: AnyEnv, members: Members | None) -> None:
        self._first = first
        self._members = members
        self._last_read = self._read()
        self.in_use = bool(self._last_read)
        self._frozen: list[Statistics] = []
        self._undo = ExitStack()

    def statistics(self) -> list[Statistics]:
        """Of each wrapper, the innermost first."""
        with suppress(Exception):  # A run is also saved after its environments have failed.
            self._last_read = self._read()
        return self._last_read

    def go_on_from(self, stored: list[Statistics]) -> None:
        """For training. Wrappers that have counted more keep what they have."""
        present = self.statistics()
        if len(present) != len(stored) or not stored or present[0]["count"] >= stored[0]["count"]:
            return
        inner = len(stored) - len(_wrappers(self._first))
        _write(self._first, stored[inner:])
        if self._members and inner:
            self._members.visit(partial(_write, stored=stored[:inner]))

    def freeze_at(self, stored: list[Statistics]) -> None:
        """For play: from now on `prepared` gives each environment these statistics."""
        if self._members and self.in_use:  # Play is in a member, behind the vector's wrappers.
            self.go_on_from(stored)
        else:
            self._frozen = stored

    def prepared(self, env: Env) -> Env:
        """While training, the environments share one set of statistics."""
        if not self._frozen:
            for wrapper, first in zip(_wrappers(env), _wrappers(self._first), strict=False):
                wrapper.obs_rms = first.obs_rms
            return env
        while len(_wrappers(env)) < len(self._frozen):
            env = gym.wrappers.NormalizeObservation(env)
        for wrapper in _wrappers(env):
            self._undo.callback(vars(wrapper).update, dict(vars(wrapper)))
            wrapper.obs_rms, wrapper.update_running_mean = copy.copy(wrapper.obs_rms), False
        _write(env, self._frozen)
        return env

    def close(self) -> None:
        """Leaves the caller's wrappers as they were before play."""
        self._undo.close()

    def _read(self) -> list[Statistics]:
        inner = self._members.visit(_statistics_of) if self._members else []
        found = [*(inner[0] if inner else []), *_statistics_of(self._first)]
        return found if sum(len(one["mean"]) for one in found) <= MAX_NUMBERS else []


def _wrappers(env: AnyEnv) -> list[Any]:
    found = [layer for layer in layers(env) if isinstance(layer, WRAPPERS)]
    for layer in env.vec_layers if isinstance(env, Sb3Vector) else ():
        if hasattr(vars(layer).get("obs_rms"), "mean") and layer.norm_obs:
            found.append(layer)
    return found[::-1]


def _statistics_of(env: AnyEnv) -> list[Statistics]:
    return [
        {
            "mean": np.nan_to_num(wrapper.obs_rms.mean).ravel().tolist(),
            "var": np.nan_to_num(wrapper.obs_rms.var).ravel().tolist(),
            "count": float(wrapper.obs_rms.count),
        }
        for wrapper in _wrappers(env)
    ]


def _write(env: AnyEnv, stored: list[Statistics]) -> None:
    for wrapper, one in zip(_wrappers(env), stored, strict=False):
        running = wrapper.obs_rms
        try:
            mean, var = np.array([one["mean"], one["var"]], float)
            running.count = float(one["count"])
        except (LookupError, TypeError, ValueError):
            raise Error("the model's statistics of its observations are damaged") from None
        if mean.size != running.mean.size:
            raise UsageError(
                f"the model was trained with {mean.size} normalised numbers, but the environment "
                f"has {running.mean.size}"
            )
        running.mean, running.var = (x.reshape(running.mean.shape) for x in (mean, var))
