"""Writes a sweep's files, and carries a run's between machines."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

Files = dict[str, bytes]

CONFIG_FILE = "config.toml"
EVENTS_FILE = "events.out.tfevents.0.qrush"
LOCK_FILE = ".lock"
SUMMARY_FILE = "summary.json"
# In the order that the engine writes them, so that any first few make a sound run.
RUN_FILES = [CONFIG_FILE, "episodes.csv", EVENTS_FILE, "checkpoint.qrush"]
RUN_FILES += ["model.safetensors", "best.safetensors", SUMMARY_FILE]


def replace_file(file: Path, contents: bytes) -> None:
    """Gives `file` all of `contents`, or leaves it as it was."""
    partial = file.with_name(f"{file.name}.partial")
    with partial.open("wb") as stream:
        stream.write(contents)
        stream.flush()
        os.fsync(stream.fileno())
    partial.replace(file)


def read_run(directory: Path) -> Files:
    files = [directory / name for name in RUN_FILES]
    return {file.name: file.read_bytes() for file in files if file.exists()}


def write_run(directory: Path, files: Files) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    (directory / LOCK_FILE).touch()  # It marks a config.toml as that of a run.
    for name, contents in files.items():
        if name == EVENTS_FILE:
            _write_events(directory, 0, contents)
        else:
            replace_file(directory / name, contents)


@dataclass(frozen=True)
class News:
    """What a run on another machine has added to its TensorBoard log."""

    config: bytes
    offset: int
    events: bytes

    @staticmethod
    def of(directory: Path, offset: int) -> News:
        with (directory / EVENTS_FILE).open("rb") as stream:
            stream.seek(offset)
            return News((directory / CONFIG_FILE).read_bytes(), offset, stream.read())

    def write(self, directory: Path) -> None:
        """Leaves what a kill would: a run whose log is ahead of its checkpoint, if it has one."""
        if not (directory / CONFIG_FILE).exists():
            write_run(directory, {CONFIG_FILE: self.config})
        _write_events(directory, self.offset, self.events)


def _write_events(directory: Path, offset: int, events: bytes) -> None:
    """In place, because TensorBoard keeps the file open and would not see a new one."""
    file = directory / EVENTS_FILE
    file.touch()
    if file.stat().st_size < offset:
        return  # Earlier news was lost. The whole log comes with the next checkpoint.
    with file.open("r+b") as stream:
        stream.seek(offset)
        stream.write(events)
        stream.truncate()
        os.fsync(stream.fileno())
