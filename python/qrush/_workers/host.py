"""The environments of one worker."""

from __future__ import annotations

import pickle
import random
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Protocol

import cloudpickle
import numpy as np

from qrush._adapters import adapted
from qrush._workers.parcels import unsealed
from qrush._wrappers import Env


class Copy(Protocol):
    """One environment that restarts by itself. What it takes and gives must pickle."""

    def reset(self, seed: int) -> object: ...

    def step(self, action: Any) -> object: ...  # noqa: ANN401


class Dismissed(BaseException):
    """The process has been told to end."""


@dataclass(frozen=True)
class Raised:
    """The answer of an environment that raised an exception."""

    pickled: bytes
    summary: str
    traceback: str

    @staticmethod
    def of(error: BaseException) -> Raised:
        try:
            pickled = cloudpickle.dumps(error)
        except Exception:
            pickled = b""
        summary = f"{type(error).__name__}: {error}"
        return Raised(pickled, summary, "".join(traceback.format_exception(error)).rstrip())


class Host:
    def __init__(self) -> None:
        self._envs: dict[int, Env] = {}
        self._copies: dict[int, Copy] = {}

    def answer(self, request: bytes) -> bytes:
        """A request is the name of a method below, and its arguments."""
        try:
            method, *arguments = pickle.loads(request)
            return _pickled(getattr(self, method)(*arguments))
        except Dismissed:
            raise
        except BaseException as error:
            return pickle.dumps(Raised.of(error))

    def open(
        self,
        index: int,
        parcel: bytes,
        copy_of: Callable[[Env], Copy],
        seed: int,
        actions: list[object],
    ) -> list[object]:
        """Makes an environment, resets it and takes the actions. Gives the outcome of each."""
        if index in self._envs:
            self._envs.pop(index).close()
        else:
            # For environments that draw from these, which would otherwise differ from run to run.
            random.seed(seed)
            np.random.seed(seed)
        env: Any = adapted(unsealed(parcel)())
        self._envs[index] = env
        self._copies[index] = copy = copy_of(env)
        return [copy.reset(seed), *map(copy.step, actions)]

    def step(self, index: int, action: object) -> object:
        return self._copies[index].step(action)

    def close(self) -> None:
        with ExitStack() as all_of_them:
            for env in self._envs.values():
                all_of_them.callback(env.close)


def _pickled(answer: object) -> bytes:
    try:
        return pickle.dumps(answer, pickle.HIGHEST_PROTOCOL)
    except Exception:  # The slower one also copes with the classes of the user's script.
        return bytes(cloudpickle.dumps(answer))
