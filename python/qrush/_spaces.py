"""An environment's spaces as plain data, which a model file keeps."""

from __future__ import annotations

import json
import math
from dataclasses import asdict, dataclass, field
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from qrush._native.core import Error


class Statistics(TypedDict):
    """What a NormalizeObservation wrapper has counted."""

    mean: list[float]
    var: list[float]
    count: float


@dataclass(frozen=True)
class Part:
    """A leaf of an observation space."""

    path: list[int | str]
    """The indices and keys that lead to it through Tuple and Dict spaces."""
    shape: list[int]
    sizes: list[int]
    """If not empty, each element is one-hot coded, over this many values."""
    starts: list[int]
    scale: float = 1
    """Multiplies each element that is not one-hot coded."""
    whole: bool = False
    """Its elements are bytes already."""
    shift: float = 0
    """Is added to each pixel before `scale`."""
    codes: list[int] = field(default_factory=list)
    """If not empty, each channel of a grid becomes a plane for each of these values, which is 255
    where the grid has it. Zero needs none."""
    other_codes: bool = False
    """One more plane follows those, and holds any other byte as it is."""

    @property
    def planes_per_channel(self) -> int:
        return len(self.codes) + self.other_codes or 1

    @property
    def encoded_size(self) -> int:
        return sum(self.sizes) or math.prod(self.shape)

    def is_sound(self) -> bool:
        counts = [*self.shape, *self.sizes]
        return (
            all(type(count) is int and count > 0 for count in counts)
            and all(type(start) is int and abs(start) < 2**63 for start in self.starts)
            and all(
                type(items) is list for items in (self.path, self.sizes, self.starts, self.codes)
            )
            and all(type(code) is int and abs(code) < 2**24 for code in self.codes)
            and all(math.isfinite(number) for number in (self.scale, self.shift))
            and type(self.whole) is type(self.other_codes) is bool
            and len(self.sizes) in (0, math.prod(self.shape))
            and len(self.sizes) == len(self.starts)
        )


@dataclass(frozen=True)
class Spaces:
    """How observations become the network's input, and its outputs become actions."""

    parts: list[Part]
    image: bool
    """The first part is an image. Any others are numbers beside it."""
    channels_last: bool
    action_shape: list[int]
    action_sizes: list[int]
    action_starts: list[int]
    flat_masks_by_element: bool = False
    """A flat mask that could have an entry for each combination, as for MultiDiscrete([2, 2]),
    has one for each choice of each element instead. That is the custom of `action_masks`."""
    normalized_by: list[Statistics] = field(default_factory=list)
    """The environment's NormalizeObservation wrappers, the innermost first."""

    @property
    def frame_shape(self) -> list[int]:
        """The network's input: [numbers], or [channels, height, width]."""
        if not self.image:
            return [sum(part.encoded_size for part in self.parts)]
        shape = self.parts[0].shape
        height, width = shape[-3:-1] if self.channels_last else shape[-2:]
        channels = math.prod(shape) // (height * width)
        return [channels * self.parts[0].planes_per_channel, height, width]

    @property
    def numbers_beside_image(self) -> int:
        return sum(part.encoded_size for part in self.parts[1:]) if self.image else 0

    @property
    def discrete(self) -> bool:
        return all(part.sizes for part in self.parts)

    @property
    def observes_stacked_masks(self) -> bool:
        """Whether observation["action_mask"] has a row for each frame of a stack."""
        shapes = [part.shape for part in self.parts if part.path == ["action_mask"]]
        return any(len(shape) == 2 and shape[1:] == self.action_sizes for shape in shapes)

    @property
    def first_action_number(self) -> int:
        return 0 if self.action_shape else self.action_starts[0]

    def actions(self) -> NDArray[np.int64]:
        """The environment's action for each of the network's outputs."""
        choices = np.indices(self.action_sizes).reshape(len(self.action_sizes), -1).T
        return np.ascontiguousarray(choices + self.action_starts).reshape(-1, *self.action_shape)

    def decode(self, part: Part, rows: NDArray[Any]) -> NDArray[Any]:
        """One part of the observations whose frames are `rows`: what encodes as those again."""
        pixels = math.prod(self.frame_shape) if self.image else 0
        if self.image and part is self.parts[0]:
            return self._decode_image(rows[:, :pixels])
        before = self.parts[self.image : self.parts.index(part)]
        start = pixels + sum(other.encoded_size for other in before)
        numbers = rows[:, start : start + part.encoded_size]
        if not part.sizes:
            return np.asarray(numbers / part.scale, np.float32).reshape(len(rows), *part.shape)
        codes = np.split(numbers, np.cumsum(part.sizes[:-1], dtype=int), 1)
        values = np.stack([code.argmax(1) for code in codes], 1) + part.starts
        return np.reshape(values, (len(rows), *part.shape))

    def _decode_image(self, rows: NDArray[Any]) -> NDArray[Any]:
        part = self.parts[0]
        *stack, height, width, colours = part.shape if self.channels_last else [*part.shape, 1]
        shape = (len(rows), *stack, colours, part.planes_per_channel, height, width)
        if part.codes:
            weights = np.array([*part.codes, 255])[: part.planes_per_channel, None, None]
            channels = ((rows.reshape(shape) * weights).sum(-3) / 255).astype(np.int32)
        else:
            channels = rows.reshape(shape)[..., 0, :, :] / part.scale - part.shift
            channels = channels.astype(np.uint8 if part.whole else np.float32)
        return np.asarray(np.moveaxis(channels, -3, -1)).reshape(len(rows), *part.shape)

    def to_json(self) -> str:
        first = self.parts[0]
        one_array = len(self.parts) == 1 and not first.sizes
        shape = first.shape if one_array else self.frame_shape
        return json.dumps({**asdict(self), "shape": shape}, separators=(",", ":"))

    @staticmethod
    def from_json(text: str, frame_shape: list[int], numbers: int, action_count: int) -> Spaces:
        """Reads a model's spaces, which must fit its network."""
        try:
            fields: dict[str, Any] = json.loads(text)
            del fields["shape"]
            spaces = Spaces(**{**fields, "parts": [Part(**part) for part in fields["parts"]]})
            if spaces._fit(frame_shape, action_count) and spaces.numbers_beside_image == numbers:
                return spaces
        except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError):
            pass
        raise Error("the model's spaces are damaged, or do not fit its network")

    def _fit(self, frame_shape: list[int], action_count: int) -> bool:
        return (
            all(part.is_sound() for part in self.parts)
            and type(self.image) is bool
            and type(self.normalized_by) is list
            and not (self.image and self.parts[0].sizes)
            and not any(part.codes for part in self.parts[self.image :])
            and type(self.channels_last) is type(self.flat_masks_by_element) is bool
            and all(type(size) is int and size > 0 for size in self.action_sizes)
            and self.frame_shape == frame_shape
            and math.prod(self.action_sizes) == action_count == len(self.actions())
        )

    @staticmethod
    def of_native(frame_shape: list[int], numbers: int, action_count: int) -> Spaces:
        """With `numbers` beside an image, an observation is the pair of them."""
        image = len(frame_shape) > 1
        parts = [Part([0] if numbers else [], frame_shape, [], [], whole=image)]
        if numbers:
            parts.append(Part([1], [numbers], [], []))
        return Spaces(parts, image, False, [], [action_count], [0])
