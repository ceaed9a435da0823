"""Reads a sweep's file, and checks each of its values alone."""

from __future__ import annotations

import hashlib
import itertools
import json
import math
import tomllib
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import quote

from qrush._arguments import ALIASES, as_toml
from qrush._native import core
from qrush._native.core import UsageError

Settings = dict[str, Any]

MAX_RUNS = 100_000
MAX_NAME_CHARACTERS = 120


@dataclass(frozen=True)
class Range:
    """Whole numbers if both ends are."""

    low: float
    high: float
    log: bool


@dataclass(frozen=True)
class Search:
    trials: int
    checks: int
    space: dict[str, Range | list[Any]]


@dataclass(frozen=True)
class Plan:
    """Values are as the engine resolves them, so that "50k" and 5e4 are one."""

    envs: list[str]
    seeds: list[int]
    fetch_every_seconds: float
    fixed: Settings
    grid: dict[str, list[Any]]
    search: Search | None

    def grid_points(self) -> list[Settings]:
        combinations = itertools.product(*self.grid.values())
        return [dict(zip(self.grid, values, strict=True)) for values in combinations]


def resolved(settings: Settings) -> Settings:
    """Every setting of the run that `settings` describe, before its environment is known."""
    return tomllib.loads(core.resolve(as_toml(settings)))


def label_of(varied: Settings) -> str:
    def text(value: object) -> str:
        return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))

    return ",".join(f"{key}={text(varied[key])}" for key in sorted(varied)) or "default"


def directory_name(label: str) -> str:
    """One visible part of a path, which differs for each label."""
    name = quote(label, safe="=,+")
    if len(name) <= MAX_NAME_CHARACTERS and not name.startswith("."):
        return name
    digest = hashlib.sha256(name.encode()).hexdigest()
    return f"{name.lstrip('.')[:MAX_NAME_CHARACTERS]}-{digest[:12]}"


def read_plan(file: Path) -> Plan:
    try:
        data = file.read_bytes()
        return _plan_of(tomllib.loads(data.decode(json.detect_encoding(data))))
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from error
    except (UsageError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise UsageError(f"{file}: {error}") from error


def _plan_of(document: Settings) -> Plan:
    known = ["envs", "seeds", "fetch_every_seconds", "settings", "grid", "search"]
    _table(document, "the file", known)
    if "envs" not in document:
        raise UsageError('name the environments, as in envs = ["cartpole"]')
    if "grid" in document and "search" in document:
        raise UsageError("a sweep has either [grid] or [search], not both")
    # An id brings settings that its short name does not, so each stays as it was written.
    envs = [str(env) for env in _listed(document["envs"])]
    if not envs or len(set(envs)) < len(envs):
        raise UsageError(f"envs needs one or more names, all different, not {envs}")
    first = {"env": envs[0]}
    seeds = document.get("seeds", 1)
    if not isinstance(seeds, list):
        seeds = list(range(1, _count(seeds, "seeds", 1) + 1))

    given = _settings(document.get("settings", {}), "[settings]")
    fixed = {"threads": 1} | {key: _values(first, key, [given[key]])[0] for key in given}
    grid = _settings(document.get("grid", {}), "[grid]")
    search = _search_of(document["search"], first) if "search" in document else None
    for key in search.space if search else grid:
        if key in given:
            raise UsageError(f"{key} is both fixed and varied")
    plan = Plan(
        envs,
        _values(first, "seed", seeds),
        _seconds(first, document.get("fetch_every_seconds", 300), "fetch_every_seconds"),
        fixed,
        {key: _values(first, key, _listed(values)) for key, values in grid.items()},
        search,
    )
    if len(envs) * len(seeds) * math.prod(map(len, plan.grid.values())) > MAX_RUNS:
        raise UsageError(f"a sweep has at most {MAX_RUNS} runs")
    return plan


def _search_of(value: object, base: Settings) -> Search:
    table = _table(value, "[search]", ["trials", "checks", "space"])
    space: dict[str, Range | list[Any]] = {}
    for key, choice in _settings(table.get("space", {}), "[search.space]").items():
        is_range = isinstance(choice, dict)
        space[key] = (
            _range_of(base, key, choice) if is_range else _values(base, key, _listed(choice))
        )
    if not space:
        raise UsageError("[search.space] must name a setting to search over")
    if "trials" not in table:
        raise UsageError("trials must be given in [search]: the number of arms to try")
    trials = _count(table["trials"], "trials", 1)
    return Search(trials, _count(table.get("checks", 3), "checks", 0), space)


def _range_of(base: Settings, key: str, value: object) -> Range:
    table = _table(value, f"the range of {key}", ["low", "high", "log"])
    ends = [table.get("low"), table.get("high")]
    if None in ends:
        raise UsageError(f"the range of {key} needs low and high")
    low, high = _values(base, key, ends)
    log = table.get("log", False)
    if not all(type(end) in (int, float) for end in (low, high)) or low > high:
        raise UsageError(f"the range of {key} must go from a number to a higher one")
    if not isinstance(log, bool) or (log and low <= 0):
        raise UsageError(f"in the range of {key}, log must be false, or true with low above zero")
    try:
        _values(base, key, [low + min(0.5, (high - low) / 2)])
    except UsageError:
        return Range(low, high, log)  # The setting takes only whole numbers.
    return Range(float(low), float(high), log)


def _table(value: object, place: str, known: list[str]) -> Settings:
    if not isinstance(value, dict):
        raise UsageError(f"{place} must be a table")
    for key in value.keys() - known:
        hint = "".join(f" (did you mean '{near}'?)" for near in get_close_matches(key, known, 1))
        raise UsageError(f"{place} cannot have '{key}'{hint}; it takes {', '.join(known)}")
    return value


def _settings(value: object, place: str) -> Settings:
    if not isinstance(value, dict):
        raise UsageError(f"{place} must be a table")
    for key in value.keys() & {"env", "seed", "envs", "seeds"}:
        raise UsageError(f"{place} cannot have '{key}'; envs and seeds go above the first table")
    for alias, key in ALIASES.items():
        if alias in value and key in value:
            raise UsageError(f"{place} has both {alias} and {key}, which are one setting")
    return {str(ALIASES.get(key, key)): item for key, item in value.items()}


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _values(base: Settings, key: str, values: list[Any]) -> list[Any]:
    found = [resolved(base | {key: value})[key] for value in values]
    if not found or len({json.dumps(value) for value in found}) < len(found):
        raise UsageError(f"{key} needs one or more values, all different, not {values}")
    return found


def _seconds(base: Settings, value: object, name: str) -> float:
    try:
        return float(_values(base, "time_limit_seconds", [value])[0])
    except (UsageError, ValueError):
        raise UsageError(f'{name} must be a time such as 90 or "5m", not {value!r}') from None


def _count(value: object, name: str, least: int) -> int:
    if type(value) is not int or not least <= value <= MAX_RUNS:
        raise UsageError(f"{name} must be a whole number from {least} to {MAX_RUNS}, not {value!r}")
    return value
