"""Closing an API server's port to other hosts while it would answer them with errors.

A refused connection is better: the load balancer takes it to another server, unnoticed.
"""

from __future__ import annotations

import contextlib
import time
from typing import ContextManager, Iterator

from .._contract import flags as _flags
from .._contract.names import APISERVER
from .._system import firewall, process

# For the handshakes and requests of connections that were accepted last.
_DRAIN_SECONDS = 0.5
_STOPPING_SECONDS = 10
_STARTING_SECONDS = 60


@contextlib.contextmanager
def closed_port(component: str) -> Iterator[None]:
    """Just before a server is told to stop: it answers 503 on the connections that it accepted last.

    Does nothing for another component, or for a server that warns the load balancer by itself.
    """
    servers = process.find(APISERVER) if component == APISERVER else []
    flags = _flags.parse(servers[0].argv) if servers else {}
    if not servers or _flags.seconds(_flags.last(flags, "shutdown-delay-duration")):
        yield
        return
    with _refusing(flags, _STOPPING_SECONDS) as closed:
        if closed:
            time.sleep(_DRAIN_SECONDS)
        yield


def while_starting(flags: _flags.Flags) -> ContextManager[bool]:
    """A new server answers 403 until it has read the roles. A proxy with no health check passes that on."""
    return _refusing(flags, _STARTING_SECONDS)


def _refusing(flags: _flags.Flags, seconds: float) -> ContextManager[bool]:
    address, port = _flags.last(flags, "advertise-address"), int(_flags.last(flags, "secure-port", "6443"))
    return firewall.refusing(address, port, seconds)
