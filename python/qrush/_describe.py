"""Decides how the observations and actions of Gymnasium's spaces are coded."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from qrush._native.core import UsageError
from qrush._spaces import Part, Spaces

MAX_ACTIONS = 4096
MAX_ACTION_NUMBER = 2**31 - 1
MAX_COLOURS = 4
MIN_FLOAT_IMAGE_SIDE = 16

Leaf = tuple[list[int | str], spaces.Space[Any]]


def describe(
    observation_space: spaces.Space[Any],
    action_space: spaces.Space[Any],
    image_layout: str,
    signed_images: bool,
) -> tuple[Spaces, float]:
    """The spaces as data, and the `input_gain` that suits them."""
    actions = _action_choices(action_space)
    leaves = list(_leaves(observation_space, []))
    if not leaves:
        raise UsageError(f"the observation space {observation_space} is empty")
    path, first = leaves[0]
    box = first if len(leaves) == 1 and isinstance(first, spaces.Box) else None
    if box is not None and _is_image(box, image_layout, signed_images):
        whole = box.dtype.kind != "f"
        scale, shift = (1.0, 0.0) if whole else _scaling_to_bytes(box)
        part = Part(path, list(box.shape), [], [], scale, whole, shift)
        last = _has_channels_last(box.shape, image_layout)
        gain = 255 / max(int(box.high.max()), 1) if whole else 1
        return Spaces([part], True, last, *actions), gain
    if image_layout.startswith("channels"):
        raise UsageError(
            f"image_layout is {image_layout!r}, but an image is one Box of two to four axes with "
            f"values from 0 to 255 at most, or floats from -1 to 1, not {observation_space}"
        )
    parts = [_vector_part(*leaf, alone=len(leaves) == 1) for leaf in leaves]
    gain = 1 / 255 if box is not None and _spans_bytes(box) else 1
    return Spaces(parts, False, False, *actions), gain


def _leaves(space: spaces.Space[Any], path: list[int | str]) -> Iterator[Leaf]:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        items = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, inner in items:
            yield from _leaves(inner, [*path, key])
    elif space.shape is None or math.prod(space.shape) > 0:
        yield path, space


def _choices(space: spaces.Space[Any]) -> tuple[list[int], list[int], list[int]] | None:
    """The shape, and for each element its number of values and the first of them."""
    if isinstance(space, spaces.Discrete):
        return [], [int(space.n)], [int(space.start)]
    if isinstance(space, spaces.MultiDiscrete):
        return list(space.shape), space.nvec.ravel().tolist(), space.start.ravel().tolist()
    return None


def _action_choices(space: spaces.Space[Any]) -> tuple[list[int], list[int], list[int]]:
    if isinstance(space, spaces.MultiBinary):
        space = spaces.MultiDiscrete(np.full(space.shape, 2))
    choices = _choices(space)
    if choices is None:
        kind = "continuous" if isinstance(space, spaces.Box) else "not supported"
        raise UsageError(
            f"Q-learning needs discrete actions, but the action space {space} is {kind}. Wrap the "
            "environment so that it takes a Discrete, MultiDiscrete or MultiBinary action."
        )
    if (count := math.prod(choices[1])) > MAX_ACTIONS:
        raise UsageError(f"{space} has {count} actions, and the limit is {MAX_ACTIONS}")
    if max(map(abs, choices[2]), default=0) + count > MAX_ACTION_NUMBER:
        raise UsageError(f"the actions of {space} do not fit in 32 bits")
    return choices


def _vector_part(path: list[int | str], space: spaces.Space[Any], alone: bool) -> Part:
    if choices := _choices(space):
        return Part(path, *choices)
    if not isinstance(space, spaces.Box | spaces.MultiBinary):
        raise UsageError(
            f"observations of {space} are not supported; use Box, Discrete, MultiDiscrete, "
            "MultiBinary, or a Tuple or Dict of those"
        )
    # Bytes would drown the other parts. Alone they stay as they are, and `input_gain` makes up.
    scaled = not alone and isinstance(space, spaces.Box) and _spans_bytes(space)
    return Part(path, list(space.shape), [], [], 1 / 255 if scaled else 1)


def _spans_bytes(box: spaces.Box) -> bool:
    return bool(box.low.min() == 0 and box.high.min() == box.high.max() == 255)


def _is_image(box: spaces.Box, layout: str, may_be_signed: bool) -> bool:
    if layout == "flat" or not 2 <= len(box.shape) <= 4:
        return False
    signed = box.dtype.kind == "f" and box.low.min() == -1 and box.high.max() == 1
    if (box.low.min() < 0 and not (signed and may_be_signed)) or box.high.max() > 255:
        return False
    if layout != "auto" or box.dtype in (np.uint8, np.bool_):
        return True
    # Floats lose precision as bytes, so only what looks like a picture is taken for one.
    return bool(box.high.max() in (1, 255) and sorted(box.shape)[-2] >= MIN_FLOAT_IMAGE_SIDE)


def _scaling_to_bytes(box: spaces.Box) -> tuple[float, float]:
    """The scale and the shift for an image of floats."""
    if box.low.min() < 0:
        return 127.5, 1
    return 255 if box.high.max() <= 1 else 1, 0


def _has_channels_last(shape: tuple[int, ...], layout: str) -> bool:
    if len(shape) == 2:
        return False
    if layout != "auto":
        return layout == "channels-last"
    first, middle, last = shape[-3:]
    if (first <= MAX_COLOURS) != (last <= MAX_COLOURS):
        return last <= MAX_COLOURS
    if first > MAX_COLOURS and (first == middle) != (middle == last):
        return first == middle
    raise UsageError(
        f"an image of shape {shape} could have its channels first or last; set image_layout to "
        '"channels-first", "channels-last", or "flat" for a plain vector'
    )
