"""Decides how the observations and actions of Gymnasium's spaces are coded."""

import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from qrush._images import ImageRules
from qrush._native.core import UsageError
from qrush._spaces import Part, Spaces

MAX_ACTIONS = 4096
MAX_ACTION_NUMBER = 2**31 - 1
CODING_SETTINGS = ("image_layout", "signed_images", "grid_codes", "mixed_images")

Leaf = tuple[list[int | str], spaces.Space[Any]]


def describe(
    observation_space: spaces.Space[Any],
    action_space: spaces.Space[Any],
    image_layout: str,
    signed_images: bool,
    grid_codes: bool = False,
    mixed_images: bool = False,
) -> tuple[Spaces, float]:
    """The spaces as data, and the `input_gain` that suits them if nothing else scales them."""
    actions = action_choices(action_space)
    leaves = _without_text(list(_leaves(observation_space, [])))
    if not leaves:
        raise UsageError(f"the observation space {observation_space} is empty")
    alone = len(leaves) == 1
    rules = ImageRules(image_layout, signed_images, grid_codes, alone)
    images = [rules.image(*leaf) for leaf in leaves if alone or mixed_images]
    if image := max(filter(None, images), key=lambda one: one.part.encoded_size, default=None):
        others = [_vector_part(*leaf, alone=False) for leaf in leaves if leaf[0] != image.part.path]
        return Spaces([image.part, *others], True, image.channels_last, *actions), image.gain
    if image_layout.startswith("channels"):
        raise UsageError(
            f"image_layout is {image_layout!r}, but an image is one Box of two to four axes with "
            f"values from 0 to 255 at most, or floats from -1 to 1, not {observation_space}"
        )
    parts = [_vector_part(*leaf, alone=alone) for leaf in leaves]
    gain = 1 / 255 if alone and _spans_bytes(leaves[0][1]) else 1
    return Spaces(parts, False, False, *actions), gain


def _without_text(leaves: list[Leaf]) -> list[Leaf]:
    """Text alone is kept, to be refused."""
    texts = [path for path, space in leaves if space.dtype is not None and space.dtype.kind == "U"]
    if len(texts) == len(leaves):
        return leaves
    for path in texts:
        name = "observation" + "".join(f"[{key!r}]" for key in path)
        warnings.warn(f"{name} is text, so the network does not see it", stacklevel=1)
    return [leaf for leaf in leaves if leaf[0] not in texts]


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


def action_choices(space: spaces.Space[Any]) -> tuple[list[int], list[int], list[int]]:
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
    scaled = not alone and _spans_bytes(space)
    return Part(path, list(space.shape), [], [], 1 / 255 if scaled else 1)


def _spans_bytes(box: spaces.Space[Any]) -> bool:
    return isinstance(box, spaces.Box) and box.low.min() == 0 and bool(np.all(box.high == 255))
