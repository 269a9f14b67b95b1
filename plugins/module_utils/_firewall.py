"""Refusing other hosts' new connections to one port, for a bounded time."""

from __future__ import annotations

import contextlib
import subprocess
from typing import Iterator

from ._command import find_program

# The rule goes when standard input closes, so also if this process is killed.
_SCRIPT = (
    'trap "" HUP PIPE; "$0" -w 2 -I "$@" || exit; echo; timeout "$SECONDS_AT_MOST" cat; "$0" -w 30 -D "$@"'
)


@contextlib.contextmanager
def refusing(address: str, port: int, seconds: float) -> Iterator[bool]:
    """Yields whether the rule is in place: a host may have no iptables."""
    program = find_program("ip6tables" if ":" in address else "iptables")
    if not program:
        yield False
        return
    rule = f"INPUT ! -i lo -p tcp --dport {port} --syn -j REJECT --reject-with tcp-reset".split()
    with subprocess.Popen(
        ["/bin/sh", "-c", _SCRIPT, program, *rule],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={"PATH": "/usr/bin:/bin", "SECONDS_AT_MOST": f"{seconds:.0f}"},
        start_new_session=True,
    ) as keeper:
        yield bool(keeper.stdout and keeper.stdout.readline())
