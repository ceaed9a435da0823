"""Observations of any space of a fixed size as rows of bytes, and back without loss."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from qrush._native.core import UsageError


class ObservationBytes:
    def __init__(self, space: spaces.Space[Any]) -> None:
        self._is_tuple = isinstance(space, spaces.Tuple)
        self._parts: dict[Any, ObservationBytes] = {}
        if isinstance(space, spaces.Tuple | spaces.Dict) and space.spaces:
            items = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
            self._parts = {key: ObservationBytes(part) for key, part in items}
            self.size: int = sum(part.size for part in self._parts.values())
        elif space.shape is not None and space.dtype is not None and 0 not in space.shape:
            self._shape, self._dtype = space.shape, space.dtype
            self.size = np.dtype((space.dtype, space.shape)).itemsize
        else:
            raise UsageError(f"observations of {space} have no fixed size, or are empty")

    def pack(self, name: str, value: Any, batch: tuple[int, ...]) -> NDArray[np.uint8]:  # noqa: ANN401
        """A row for each observation of a batch of that shape."""
        if not self._parts:
            return (
                self._checked(name, value, batch).reshape(-1).view(np.uint8).reshape(-1, self.size)
            )
        rows = []
        for key, part in self._parts.items():
            try:
                item = value[key]
            except (LookupError, TypeError):
                raise UsageError(f"{name} has no item {key!r}") from None
            rows.append(part.pack(f"{name}[{key!r}]", item, batch))
        return np.hstack(rows)

    def unpack(self, rows: NDArray[np.uint8]) -> object:
        """A batch, as a VectorEnv gives one."""
        if not self._parts:
            return np.ascontiguousarray(rows).view(self._dtype).reshape(-1, *self._shape)
        items = {}
        for key, part in self._parts.items():
            items[key], rows = part.unpack(rows[:, : part.size]), rows[:, part.size :]
        return tuple(items.values()) if self._is_tuple else items

    def _checked(self, name: str, value: object, batch: tuple[int, ...]) -> NDArray[Any]:
        try:
            given = np.asarray(value)
        except ValueError as error:
            raise UsageError(f"{name} must be an array: {error}") from None
        if given.shape != (shape := batch + self._shape):
            raise UsageError(f"{name} must have shape {shape}, not {given.shape}")
        if given.dtype == self._dtype:
            return np.ascontiguousarray(given)
        if given.dtype.kind in "biuf":
            with np.errstate(invalid="ignore"):
                converted = given.astype(self._dtype, order="C")
            if self._dtype.kind == "f" or np.array_equal(converted, given):
                return converted
        raise UsageError(f"{name} must be numbers that fit {self._dtype}, not {given.dtype}")
