"""Logged play, between the forms that users have it in and the columns that the engine reads.

The engine checks lengths and ranges. This module only takes apart what Gymnasium's spaces nest."""

from __future__ import annotations

import math
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from qrush._native.core import UsageError
from qrush._spaces import Part, Spaces

NUMBERS_PER_CHUNK = 1 << 18
MASKS_OF = {"observations": "action_masks", "next_observations": "next_action_masks"}
NAMES = (*MASKS_OF, *MASKS_OF.values(), "actions", "rewards", "terminated", "truncated")

Array = NDArray[Any]
Key = int | str
RowReader = Callable[[int], Array]


@runtime_checkable
class MinariDataset(Protocol):
    """What is used of one."""

    def iterate_episodes(self) -> Iterator[Any]: ...


Dataset = Mapping[str, Any] | MinariDataset


@dataclass(frozen=True)
class Column:
    """An array, in chunks of rows."""

    shape: tuple[int, ...]
    chunks: Iterable[object]
    type: str = "f8"
    spaces: Spaces | None = None
    """If given, the chunks are batches of its observations, and `shape` is just their count."""


def label_of(data: object) -> str:
    """The setting `dataset` for one that is not a file."""
    if isinstance(data, Mapping):
        return "custom:arrays given in Python"
    if isinstance(data, MinariDataset):
        return f"custom:Minari's {getattr(data, 'id', 'data set')}"
    raise UsageError(
        f"dataset must be a Minari data set, a dict of arrays or a path, not {type(data).__name__}"
    )


def to_learn_from(data: Dataset | str, spaces: Spaces | None) -> dict[str, Column]:
    """`spaces` is None for a native environment, whose arrays the engine reads as they are."""
    if isinstance(data, str):
        data = read_npz(data)
    elif not isinstance(data, Mapping):
        data = _joined_episodes(data)
    columns = {str(name): Column((), ()) for name in data}
    for name in NAMES:
        if spaces and name in MASKS_OF:
            columns |= _observation_columns(data, name, spaces)
        elif name in data:
            array = _numbers(name, data[name])
            compound = spaces and name == "actions" and spaces.action_shape
            columns[name] = _column(
                _action_indices(array, spaces) if spaces and compound else array
            )
    return columns


def read_npz(path: str) -> dict[str, Any]:
    """Arrays that learning has no use for are named, but not read."""
    name = ""
    try:
        with open(path, "rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as file:
            arrays: dict[str, Any] = dict.fromkeys(file)
            for name in arrays:
                if name.partition("/")[0] in NAMES:
                    arrays[name] = file[name]
            return arrays
    except (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise UsageError(f"{name}: {error}" if name else str(error)) from error


def _joined_episodes(data: MinariDataset) -> dict[str, Any]:
    episodes = []
    for episode in data.iterate_episodes():
        arrays = {
            "actions": episode.actions,
            "rewards": episode.rewards,
            "terminated": episode.terminations,
            "truncated": np.array(episode.truncations),
        }
        # Its log may have stopped in the middle of an episode.
        arrays["truncated"][-1:] = arrays["truncated"][-1:] | ~np.array(episode.terminations[-1:])
        states = dict(_flattened("observations", episode.observations))
        if "action_mask" in (episode.infos or {}):
            states["action_masks"] = episode.infos["action_mask"]
        for name, values in states.items():
            arrays[name], arrays[f"next_{name}"] = values[:-1], values[1:]
        episodes.append(arrays)
    if not episodes:
        raise UsageError("it has no episodes")
    return {name: np.concatenate([arrays[name] for arrays in episodes]) for name in episodes[0]}


def _flattened(name: str, values: object) -> Iterator[tuple[str, Any]]:
    if isinstance(values, Mapping | tuple):
        for key, inner in values.items() if isinstance(values, Mapping) else enumerate(values):
            yield from _flattened(f"{name}/{key}", inner)
    else:
        yield name, values


def _numbers(name: str, values: object) -> Array:
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise UsageError(f"{name} is not an array: {error}") from error
    if array.dtype.kind not in "biuf":
        raise UsageError(f"{name} must hold plain numbers, not {array.dtype}")
    return array


def _require_rows(name: str, array: Array, shape: list[int]) -> None:
    if array.ndim == 0 or list(array.shape[1:]) != shape:
        raise UsageError(
            f"{name} has shape {array.shape}, but each step's entry must have shape {tuple(shape)}"
        )


def _slices(rows: int, row_size: int) -> Iterator[slice]:
    step = max(NUMBERS_PER_CHUNK // max(row_size, 1), 1)
    return (slice(first, min(first + step, rows)) for first in range(0, rows, step))


def _column(array: Array) -> Column:
    slices = _slices(len(array), math.prod(array.shape[1:])) if array.ndim else ()
    return Column(array.shape, (array[rows] for rows in slices))


def _name_of(name: str, part: Part) -> str:
    return "/".join([name, *map(str, part.path)])


def _leaf(data: Mapping[str, Any], name: str, part: Part) -> Array:
    """One part of every observation. They may be nested as one of them is, or be listed."""
    whole_name = _name_of(name, part)
    try:
        values = data[whole_name if whole_name in data else name]
        for key in [] if whole_name in data else part.path:
            if isinstance(values, Mapping):
                values = values[key]
            elif isinstance(values, tuple):
                values = values[int(key)]
            elif isinstance(values, np.ndarray) and values.dtype != object:
                values = values[:, int(key)]
            else:
                values = [observation[key] for observation in values]
    except (LookupError, TypeError, ValueError) as error:
        raise UsageError(f"it has no array '{whole_name}'") from error
    array = _numbers(whole_name, values)
    _require_rows(whole_name, array, part.shape)
    return array


def _observation_columns(data: Mapping[str, Any], name: str, spaces: Spaces) -> dict[str, Column]:
    leaves = [(part, _leaf(data, name, part)) for part in spaces.parts]
    if len(lengths := {len(array) for _, array in leaves}) > 1:
        raise UsageError(f"the parts of {name} differ in length: {sorted(lengths)}")
    (length,) = lengths

    def batch(rows: slice) -> object:
        root: dict[Key, Any] = {}
        for part, array in leaves:
            *branches, last = [name, *part.path]
            node = root
            for key in branches:
                node = node.setdefault(key, {})
            node[last] = array[rows]
        return root[name]

    chunks = map(batch, _slices(length, sum(part.encoded_size for part in spaces.parts)))
    columns = {name: Column((length,), chunks, spaces=spaces)}
    for part, array in leaves:
        if part.path == ["action_mask"] and part.shape[-1:] == [math.prod(spaces.action_sizes)]:
            columns[MASKS_OF[name]] = _column(array[:, -1] if array.ndim > 2 else array)
    return columns


def _action_indices(actions: Array, spaces: Spaces) -> Array:
    _require_rows("actions", actions, spaces.action_shape)
    choices = actions.reshape(len(actions), len(spaces.action_sizes)) - np.array(
        spaces.action_starts
    )
    known = ((choices >= 0) & (choices < spaces.action_sizes) & (choices % 1 == 0)).all(1)
    if not known.all():
        step = known.argmin()
        raise UsageError(f"actions[{step}] is {actions[step]}, which is not in the action space")
    return np.asarray(np.ravel_multi_index(tuple(choices.T.astype(int)), spaces.action_sizes))


def decoded(
    arrays: dict[str, tuple[list[int], str, Callable[[], RowReader]]], spaces: Spaces
) -> dict[str, Column]:
    """The engine's arrays of some play, with observations and actions as `spaces` has them."""

    def column(name: str, convert: Callable[[Array], Array]) -> Column:
        (length, *shape), _, open_rows = arrays[name]
        read = open_rows()
        empty = convert(read(0))
        slices = _slices(length, math.prod(shape))
        chunks = (convert(read(rows.stop - rows.start)) for rows in slices)
        return Column((length, *empty.shape[1:]), chunks, empty.dtype.str[1:])

    def unchanged(shape: list[int], kind: str, rows: Array) -> Array:
        return rows.reshape(len(rows), *shape[1:]).astype(kind)

    columns = {}
    for name, (shape, kind, _) in arrays.items():
        # Of an environment's own stack, an Atari policy has kept only the newest frame.
        if name in MASKS_OF and math.prod(shape[1:]) >= math.prod(spaces.frame_shape):
            for part in spaces.parts:
                columns[_name_of(name, part)] = column(name, partial(spaces.decode, part))
        elif name == "actions" and spaces.action_shape:
            columns[name] = column(name, lambda rows: spaces.actions()[rows[:, 0].astype(int)])
        else:
            columns[name] = column(name, partial(unchanged, shape, kind))
    return columns
