"""What VectorEnv, Network and Replay have in common."""

import functools
import os
from collections.abc import Collection, Mapping

from qrush._arguments import as_integer, as_toml
from qrush._native import core
from qrush._native.core import UsageError


def shared_threads(count: object) -> core.Threads:
    # A forked process has none of its parent's threads.
    return _threads_of(os.getpid(), as_integer("threads", count, bits=32))


@functools.cache
def _threads_of(_process_id: int, count: int) -> core.Threads:
    return core.Threads(count)


def setting_texts(
    block: str, given: Mapping[str, object], accepted: Collection[str], **own: object
) -> list[tuple[str, str]]:
    """The user's settings, which must be among those that `block` uses, after the block's `own`."""
    for key in given:
        if key not in accepted:
            raise UsageError(f"{block} has no setting {key!r}; it takes {', '.join(accepted)}")
    return as_toml({**own, **given})
