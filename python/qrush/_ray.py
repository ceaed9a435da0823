"""The connection to a Ray cluster, for sweeps and for workers."""

from __future__ import annotations

import logging
import os
import signal
import socket
from urllib.parse import urlsplit

from qrush._native.core import Error, UsageError
from qrush._sweep.signals import handlers_kept

# A driver learns its address from its node. Unless Ray is told this, it also looks for the address
# by pointing a socket at a public one.
os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
import ray as ray  # noqa: E402

CONNECT_SECONDS = 10


class Connection:
    """Where the program has connected to a cluster itself, that one is used and left open."""

    def __init__(self, address: str) -> None:
        self._is_own = not ray.is_initialized()
        if self._is_own:
            _connect(address)

    def close(self) -> None:
        if self._is_own:
            ray.shutdown()


def _connect(address: str) -> None:
    if address == "local":
        raise UsageError("leave out the Ray address to train on this machine's cores")
    try:
        # Ray would go on trying an address where nothing listens for minutes.
        if (place := urlsplit(f"//{address.removeprefix('ray://')}")).port:
            socket.create_connection((place.hostname, place.port), CONNECT_SECONDS).close()
        with handlers_kept(signal.SIGTERM):
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise Error(f"cannot reach the Ray cluster at {address}: {error}") from error
