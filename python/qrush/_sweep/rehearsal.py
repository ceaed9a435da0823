"""Sets each arm up where it will train, so that a wrong one is refused before the first run."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

from qrush._native.core import Error, UsageError
from qrush._sweep.arms import Trainer
from qrush._sweep.plan import Range, Search, Settings, label_of

MAX_WHOLE_SPACE_POINTS = 256


def require_sound_arms(trainer: Trainer) -> None:
    """A varied setting must have an effect in every arm, and a fixed one in at least one."""
    plan = trainer.plan
    points = list(_corners(plan.search)) if plan.search else plan.grid_points()
    arms = [(env, point) for env in plan.envs for point in points]
    new = [arm for arm in arms if not trainer.has_begun(*arm)]
    unused_in_each: list[dict[str, str]] = []

    def rehearse(arm: tuple[str, Settings]) -> None:
        env, varied = arm
        try:
            unused = trainer.rehearse(env, varied)
            if reasons := [unused[key] for key in varied if key in unused]:
                raise UsageError("\n".join(reasons))
        except UsageError as error:
            raise UsageError(f"{_name_of(env, varied)}: {error}") from None
        except Error as error:
            raise Error(f"{_name_of(env, varied)}: {error}") from None
        unused_in_each.append(unused)

    trainer.concurrently(rehearse, new, trainer.width)
    for key in plan.fixed:
        reasons = sorted(unused[key] for unused in unused_in_each if key in unused)
        if len(reasons) == len(arms):
            raise UsageError(f"[settings]: {reasons[0]}")
        if reasons:
            trainer.say(f"In {len(reasons)} of {len(arms)} arms, {reasons[0]}")


def _name_of(env: str, varied: Settings) -> str:
    return f"{env} with {label_of(varied)}" if varied else env


def _corners(search: Search) -> Iterator[Settings]:
    """Of a large space, enough of them to hold every pair of choices and ends of ranges."""
    space: dict[str, list[Any]] = {
        key: [choice.low, choice.high] if isinstance(choice, Range) else choice
        for key, choice in search.space.items()
    }
    is_small = math.prod(map(len, space.values())) <= MAX_WHOLE_SPACE_POINTS
    first = {key: values[0] for key, values in space.items()}
    for count in range(len(space) + 1 if is_small else 3):
        for keys in itertools.combinations(space, count):
            for values in itertools.product(*(space[key][1:] for key in keys)):
                yield first | dict(zip(keys, values, strict=True))
