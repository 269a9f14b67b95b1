"""Closing an API server's port a moment before it is told to stop.

Without --shutdown-delay-duration, it answers 503 on the connections that it had accepted just before the
signal. A refused connection is better: the load balancer takes it to another server, unnoticed.
"""

from __future__ import annotations

import contextlib
import subprocess
import time
from typing import Iterator

from .. import _flags
from .._command import find_program
from . import process
from .manifest import APISERVER

# The rule goes when standard input closes, so also if the module is killed, and after 10 s at the latest.
_SCRIPT = 'trap "" HUP; "$0" -w 2 -I "$@" || exit; echo; timeout 10 cat; "$0" -w 30 -D "$@"'
# For the handshakes and requests of connections that were accepted last.
_DRAIN_SECONDS = 0.5


@contextlib.contextmanager
def closed_port(component: str) -> Iterator[None]:
    """Does nothing for another component, for a server that warns by itself, or without iptables."""
    servers = process.find(APISERVER) if component == APISERVER else []
    flags = _flags.parse(servers[0].argv) if servers else {}
    program = find_program("ip6tables" if ":" in _flags.last(flags, "advertise-address") else "iptables")
    if not servers or not program or _flags.last(flags, "shutdown-delay-duration", "0s") not in ("0", "0s"):
        yield
        return
    rule = ["INPUT", "!", "-i", "lo", "-p", "tcp", "--dport", _flags.last(flags, "secure-port", "6443")]
    rule += ["--syn", "-j", "REJECT", "--reject-with", "tcp-reset"]
    with subprocess.Popen(
        ["/bin/sh", "-c", _SCRIPT, program, *rule],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as keeper:
        if keeper.stdout and keeper.stdout.readline():
            time.sleep(_DRAIN_SECONDS)
        yield
