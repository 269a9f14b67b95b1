"""This host's addresses."""

from __future__ import annotations

import json
import socket

from .command import run


def networks() -> dict[str, str]:
    """All that others could use, as `address/prefix`, each with its interface."""
    return {
        f"{entry['local']}/{entry['prefixlen']}": link["ifname"]
        for link in json.loads(run("ip", "-json", "address"))
        for entry in link.get("addr_info", ())
        if entry.get("scope") == "global"
    }


def addresses() -> dict[str, str]:
    """The same without the prefixes."""
    return {network.partition("/")[0]: interface for network, interface in networks().items()}


def default_address() -> str:
    """The one that kubeadm would choose."""
    own = addresses()
    for family in ("-4", "-6"):
        for route in json.loads(run("ip", "-json", family, "route", "show", "default") or "[]"):
            for address, interface in own.items():
                if interface == route.get("dev") and (":" in address) == (family == "-6"):
                    return address
    return ""


def resolve(host: str) -> list[str]:
    try:
        return sorted({str(entry[4][0]) for entry in socket.getaddrinfo(host, None)})
    except OSError:
        return []
