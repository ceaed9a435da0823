"""Packs the function that makes environments, so that another process makes the same ones."""

from __future__ import annotations

import copy
import io
import pickle
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, Generic, TypeVar

import cloudpickle
import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

Made = TypeVar("Made")

LARGEST_COPIED_ARRAY_BYTES = 1 << 16
PACKING_BUDGET_SECONDS = 1.0


class Parcel:
    """A function, with what it and the classes of the user's script refer to at this moment."""

    def __init__(self, function: Callable[[], object]) -> None:
        self._arrays: list[pickle.PickleBuffer] = []
        self._data = b""
        self._problem = ""
        try:
            with io.BytesIO() as file, warnings.catch_warnings(action="ignore"):
                _Pickler(file, 5, buffer_callback=self._is_copied).dump(function)
                self._data = file.getvalue()
        except Exception as error:  # It matters only if the parcel is ever sent.
            self._problem = str(error)

    def is_like(self, other: Parcel) -> bool:
        return self._data == other._data

    def sealed(self) -> bytes:
        if self._problem:
            raise pickle.PicklingError(self._problem)
        return pickle.dumps((self._data, [bytearray(array.raw()) for array in self._arrays]))

    def _is_copied(self, array: pickle.PickleBuffer) -> bool:
        if array.raw().nbytes <= LARGEST_COPIED_ARRAY_BYTES:
            return True
        self._arrays.append(array)
        return False


def unsealed(parcel: bytes) -> Callable[[], object]:
    data, arrays = pickle.loads(parcel)
    function: Callable[[], object] = pickle.loads(data, buffers=arrays)
    return function


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: object) -> object:
        # Environments often share a space through their class. A sample of it changes no task.
        if isinstance(thing, gym.Space) and getattr(thing, "_np_random", None) is not None:
            thing = copy.copy(thing)
            vars(thing)["_np_random"] = None
        if isinstance(thing, gym.Space):
            return thing.__reduce_ex__(5)
        return super().reducer_override(thing)


class Factory(Generic[Made]):
    """Packs a function before each call, for it may count its calls to tell its environments apart.

    The packing ends with the first call that changes nothing."""

    def __init__(self, function: Callable[[], Made], may_be_sent: bool = True) -> None:
        self._function = function
        self._parcels: list[Parcel] = []
        self._seconds_left = PACKING_BUDGET_SECONDS if may_be_sent else 0
        self._is_constant = False
        self.calls = 0

    def __call__(self) -> Made:
        self.calls += 1
        if not self._is_constant and self._seconds_left > 0:
            began = time.monotonic()
            parcel = self.pack()
            self._is_constant = bool(self._parcels) and parcel.is_like(self._parcels[-1])
            self._parcels.append(parcel)
            self._seconds_left -= time.monotonic() - began
        return self._function()

    def pack(self) -> Parcel:
        return Parcel(self._function)

    def sealed(self, count: int, discard: Callable[[Made], object]) -> list[bytes]:
        """The function as it was, or would be, before each of its first `count` calls."""
        while len(self._parcels) < count and not self._is_constant:
            if self._parcels and self._parcels[-1].is_like(self.pack()):
                break
            if self._seconds_left <= 0:
                raise pickle.PicklingError("it changes with each call, and takes long to copy")
            discard(self())
        sealed = [parcel.sealed() for parcel in self._parcels[:count]]
        return sealed + sealed[-1:] * (count - len(sealed))


SealedRegistry = list[tuple[bytes, bool]]
"""Each id's spec, and whether it may import modules, which for all of them would take long."""


def sealed_registry(used_id: str | None) -> SealedRegistry:
    """Gymnasium's ids, with those that this program has added or changed."""
    sealed = []
    for spec in gym.registry.values():
        entry: Any = spec.entry_point
        with suppress(Exception):  # Most of them are not the one that is wanted.
            if isinstance(entry, str) and entry.startswith("__main__:"):
                entry = load_env_creator(entry)
                spec = replace(spec, entry_point=entry)
            is_own = getattr(entry, "__module__", "") == "__main__"
            sealed.append((cloudpickle.dumps(spec), is_own or spec.id == used_id))
    return sealed


class _ImportingNothing(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> object:
        if module not in sys.modules:
            raise ModuleNotFoundError(module)
        return super().find_class(module, name)


def register(sealed: SealedRegistry) -> None:
    for data, may_import in sealed:
        with suppress(Exception):
            spec = pickle.loads(data) if may_import else _ImportingNothing(io.BytesIO(data)).load()
            gym.registry[spec.id] = spec
