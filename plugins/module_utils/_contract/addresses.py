"""Addresses and URLs as text. Pure."""

from __future__ import annotations

import functools
import ipaddress
import re
from typing import Any, Mapping
from urllib.parse import SplitResult, urlsplit

from . import flags as _flags

LISTENING = (
    "bind-address",
    "listen-client-urls",
    "listen-client-http-urls",
    "listen-peer-urls",
    "listen-metrics-urls",
    "advertise-client-urls",
    "initial-advertise-peer-urls",
)
OWN_FLAGS = (
    *LISTENING,
    "advertise-address",
    "external-hostname",
    "etcd-servers",
    "master",
    "initial-cluster",
)


def url(address: str, port: int | str) -> str:
    return f"https://[{address}]:{port}" if ":" in address else f"https://{address}:{port}"


@functools.lru_cache(maxsize=1024)
def host_of(location: str) -> str:
    """The host of a URL or of `host:port`, in lower case; empty if there is none."""
    try:
        return _split(location).hostname or ""
    except ValueError:
        return ""


def port_of(location: str, default: int) -> int:
    try:
        return _split(location).port or default
    except ValueError:
        return default


def endpoint_url(endpoint: str) -> str:
    """kubeadm's controlPlaneEndpoint as a URL."""
    return url(host_of(endpoint), port_of(endpoint, 6443))


def is_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True


def is_within(address: str, network: str) -> bool:
    try:
        return ipaddress.ip_address(address) in ipaddress.ip_network(network, strict=False)
    except ValueError:
        return False


@functools.lru_cache(maxsize=1024)
def is_loopback(host: str) -> bool:
    return ipaddress.ip_address(host).is_loopback if is_address(host) else host == "localhost"


def substitute(value: Any, replacements: Mapping[str, str]) -> Any:
    """Replace whole addresses in every string of a document: 10.0.0.1 is no part of 10.0.0.12."""
    if isinstance(value, dict):
        return {key: substitute(item, replacements) for key, item in value.items()}
    if isinstance(value, list):
        return [substitute(item, replacements) for item in value]
    if isinstance(value, str) and replacements:
        pattern = rf"(?<![\w.-])({'|'.join(map(_whole, replacements))})(?![\w.-])"
        return re.sub(pattern, lambda match: replacements[match.group(1)], value)
    return value


def _whole(address: str) -> str:
    """A colon ends an IPv4 address or a name, but an IPv6 address goes on past it."""
    return rf"(?<!:){re.escape(address)}(?!:)" if ":" in address else re.escape(address)


def _split(location: str) -> SplitResult:
    """An IPv6 address needs no brackets when it stands alone."""
    if ":" in location and is_address(location):
        location = f"[{location}]"
    return urlsplit(location if "//" in location else f"//{location}")


def in_flags(flags: _flags.Flags, replacements: Mapping[str, str]) -> _flags.Flags:
    return {
        name: substitute(each, replacements) if name in OWN_FLAGS else each for name, each in flags.items()
    }
