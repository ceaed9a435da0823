"""Checks the types of users' arguments, which the engine would refuse without naming them."""

import json
import os
from numbers import Real
from pathlib import Path

import numpy as np

from qrush._native.core import UsageError

# As the command's flags are named.
ALIASES = {"time_limit": "time_limit_seconds"}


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


def as_text(value: object) -> str:
    try:
        return (json.dumps(value) if isinstance(value, dict) else str(value)).encode().decode()
    except (TypeError, ValueError) as error:
        raise UsageError(f"{value!r} cannot be a setting: {error}") from error


def as_toml(settings: dict[str, object]) -> list[tuple[str, str]]:
    def text(value: object) -> str:
        if isinstance(value, np.ndarray | np.generic):
            return text(value.tolist())
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(text, value))}]"
        if isinstance(value, int | float):
            return str(value).lower()
        return json.dumps("none" if value is None else as_text(value), ensure_ascii=False)

    # Any other dict, such as Stable-Baselines3's policy_kwargs, is only there to be refused.
    return [
        (
            ALIASES.get(key, key),
            text(str(value) if isinstance(value, dict) and key != "env_kwargs" else value),
        )
        for key, value in settings.items()
    ]
