"""Decides which parts of an observation are pictures or grids, and so get convolutions."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from qrush._native.core import UsageError
from qrush._spaces import Part

MAX_COLOURS = 4
MAX_PLANES = 64
MAX_CODES = 15
MIN_GRID_SIDE = 5
MIN_PICTURE_SIDE = 16


@dataclass(frozen=True)
class Image:
    part: Part
    channels_last: bool
    gain: float = 1
    """The `input_gain` that suits it."""


@dataclass(frozen=True)
class ImageRules:
    """The settings `image_layout`, `signed_images` and `grid_codes`."""

    layout: str
    may_be_signed: bool
    grid_codes: bool
    alone: bool
    """The observation has no other part."""

    def image(self, path: list[int | str], space: spaces.Space[Any]) -> Image | None:
        """None for what is to be read as a vector."""
        if self.grid_codes and isinstance(space, spaces.MultiBinary):
            space = spaces.Box(0, 1, space.shape, np.int8)
        if self.layout == "flat" or not isinstance(space, spaces.Box) or path == ["action_mask"]:
            return None
        if not 2 <= len(space.shape) <= 4:
            return None
        last = self._has_channels_last(space)
        if self.grid_codes and last is not None and (grid := self._grid(path, space, last)):
            return grid
        if not self._is_picture(space):
            return None
        if last is None and self.alone:
            raise UsageError(
                f"an image of shape {space.shape} could have its channels first or last; set "
                'image_layout to "channels-first", "channels-last", or "flat" for a plain vector'
            )
        if last is None or not self._suits_convolutions(space.shape, last):
            return None
        if space.dtype.kind != "f":
            part = Part(path, list(space.shape), [], [], whole=True)
            return Image(part, last, 255 / max(int(space.high.max()), 1))
        scale, shift = _scaling_to_bytes(space)
        return Image(Part(path, list(space.shape), [], [], scale, shift=shift), last)

    def _grid(self, path: list[int | str], box: spaces.Box, last: bool) -> Image | None:
        if box.dtype.kind == "f":
            return None
        channels, side = _channels_and_side(box.shape, last)
        low, high = int(box.low.min()), int(box.high.max())
        is_bytes = _holds_bytes(box)
        # Grid worlds often declare all of a byte, and use the first few values.
        open_ended = is_bytes and high == 255 and side < MIN_PICTURE_SIDE
        if not open_ended and not -MAX_CODES <= low <= high <= min(low + MAX_CODES, MAX_CODES):
            return None
        codes = [code for code in range(min(low, 1), min(high, MAX_CODES) + 1) if code != 0]
        part = Part(
            path, list(box.shape), [], [], whole=is_bytes, codes=codes, other_codes=open_ended
        )
        large_enough = side >= MIN_GRID_SIDE or (is_bytes and self.alone) or self.layout != "auto"
        fits = codes and channels * part.planes_per_channel <= MAX_PLANES
        return Image(part, last) if fits and large_enough else None

    def _is_picture(self, box: spaces.Box) -> bool:
        signed = box.dtype.kind == "f" and box.low.min() == -1 and box.high.max() == 1
        if (box.low.min() < 0 and not (signed and self.may_be_signed)) or box.high.max() > 255:
            return False
        if self.layout != "auto" or _holds_bytes(box):
            return True
        # Floats lose precision as bytes, so only what looks like a picture is taken for one.
        return bool(box.high.max() in (1, 255) and sorted(box.shape)[-2] >= MIN_PICTURE_SIDE)

    def _suits_convolutions(self, shape: tuple[int, ...], last: bool) -> bool:
        channels, side = _channels_and_side(shape, last)
        if channels > MAX_PLANES and self.grid_codes:
            return False
        return self.alone or (side >= MIN_GRID_SIDE and channels <= MAX_PLANES)

    def _has_channels_last(self, box: spaces.Box) -> bool | None:
        """None if the shape does not tell."""
        if len(box.shape) == 2:
            return False
        if self.layout != "auto":
            return self.layout == "channels-last"
        first, middle, last = box.shape[-3:]
        if (first <= MAX_COLOURS) != (last <= MAX_COLOURS):
            return last <= MAX_COLOURS
        if first > MAX_COLOURS and (first == middle) != (middle == last):
            return first == middle
        # Planes of flags come last by custom, and convolutions can learn from either order.
        return True if self.grid_codes and box.dtype.kind != "f" and box.high.max() == 1 else None


def _holds_bytes(box: spaces.Box) -> bool:
    return box.dtype in (np.uint8, np.bool_)


def _channels_and_side(shape: tuple[int, ...], channels_last: bool) -> tuple[int, int]:
    """The side is the shorter one."""
    height, width = shape[-3:-1] if channels_last else shape[-2:]
    return math.prod(shape) // (height * width), min(height, width)


def _scaling_to_bytes(box: spaces.Box) -> tuple[float, float]:
    """The scale and the shift for an image of floats."""
    if box.low.min() < 0:
        return 127.5, 1
    return 255 if box.high.max() <= 1 else 1, 0
