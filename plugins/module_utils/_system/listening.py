"""Where this host's servers listen, which need not be where they say that they are."""

from __future__ import annotations

import contextlib
import os
import socket
import struct
from pathlib import Path
from typing import Iterator

from .._contract import flags as _flags

EVERY_ADDRESS = ("", "0.0.0.0", "::")
_LISTEN = "0A"


def of_apiserver(flags: _flags.Flags) -> tuple[str, int]:
    return _dialled(_flags.last(flags, "bind-address")), int(_flags.last(flags, "secure-port", "6443"))


def is_where_advertised(flags: _flags.Flags) -> bool:
    """It is not behind NAT, nor does it advertise a load balancer or another node."""
    advertised = _flags.last(flags, "advertise-address")
    return is_own(advertised) and _flags.last(flags, "bind-address") in (*EVERY_ADDRESS, advertised)


def is_own(address: str) -> bool:
    """The kernel sends from an address to itself. Unlike bind, this is not fooled by ip_nonlocal_bind."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM) as route:
            route.connect((address, 1))
            return address not in EVERY_ADDRESS and route.getsockname()[0] == route.getpeername()[0]
    except OSError:
        return False


def of_process(pid: int) -> list[tuple[str, int]]:
    """Its TCP ports, each with an address at which this host reaches it."""
    handles = set()
    for handle in Path(f"/proc/{pid}/fd").glob("*"):
        with contextlib.suppress(OSError):
            handles.add(os.readlink(handle))
    return sorted((at, port) for inode, at, port in _listeners() if f"socket:[{inode}]" in handles)


def ports() -> set[int]:
    return {port for _inode, _address, port in _listeners()}


def _listeners() -> Iterator[tuple[str, str, int]]:
    for table, family in (("tcp", socket.AF_INET), ("tcp6", socket.AF_INET6)):
        # A kernel without IPv6 has no second table.
        with contextlib.suppress(FileNotFoundError), Path("/proc/net", table).open() as rows:
            for fields in map(str.split, rows):
                if fields[3] == _LISTEN:
                    address, port = fields[1].split(":")
                    # The table prints each four bytes as a number in the processor's byte order.
                    words = [int(address[at : at + 8], 16) for at in range(0, len(address), 8)]
                    bound = socket.inet_ntop(family, struct.pack(f"={len(words)}I", *words))
                    yield fields[9], _dialled(bound), int(port, 16)


def _dialled(bound: str) -> str:
    """A Go server that listens on every address does so in both families."""
    return "127.0.0.1" if bound in EVERY_ADDRESS else bound
