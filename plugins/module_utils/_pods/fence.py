"""Closing an API server's port a moment before it is told to stop.

Without --shutdown-delay-duration, it answers 503 on the connections that it had accepted just before the
signal. A refused connection is better: the load balancer takes it to another server, unnoticed.
"""

from __future__ import annotations

import contextlib
import time
from typing import Iterator

from .. import _firewall, _flags
from . import process
from .manifest import APISERVER

# For the handshakes and requests of connections that were accepted last.
_DRAIN_SECONDS = 0.5
_LONGEST_SECONDS = 10


@contextlib.contextmanager
def closed_port(component: str) -> Iterator[None]:
    """Does nothing for another component, or for a server that warns the load balancer by itself."""
    servers = process.find(APISERVER) if component == APISERVER else []
    flags = _flags.parse(servers[0].argv) if servers else {}
    if not servers or _flags.seconds(_flags.last(flags, "shutdown-delay-duration")):
        yield
        return
    address, port = _flags.last(flags, "advertise-address"), int(_flags.last(flags, "secure-port", "6443"))
    with _firewall.refusing(address, port, _LONGEST_SECONDS) as closed:
        if closed:
            time.sleep(_DRAIN_SECONDS)
        yield
