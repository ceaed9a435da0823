"""Checks the types of users' arguments, which the engine would refuse without naming them."""

import os
from numbers import Real
from pathlib import Path

from qrush._native.core import UsageError


def as_integer(name: str, value: object, bits: int = 64) -> int:
    if not isinstance(value, Real) or value % 1 != 0:
        raise UsageError(f"{name} must be a whole number, not {value!r}")
    if abs(number := int(value)) >= 2 ** (bits - 1):  # type: ignore[call-overload]
        raise UsageError(f"{name} is out of range: {value}")
    return int(number)


def as_float(name: str, value: object) -> float:
    if not isinstance(value, Real):
        raise UsageError(f"{name} must be a number, not {value!r}")
    return float(value)


def as_path(name: str, value: object) -> Path:
    if not isinstance(value, str | bytes | os.PathLike) or "\0" in os.fsdecode(value):
        raise UsageError(f"{name} must be a path, not {value!r}")
    return Path(os.fsdecode(value))


def require_callback(name: str, value: object) -> None:
    if value is not None and not callable(value):
        raise UsageError(f"{name} must be a function, not {value!r}")
