"""etcd's URLs and member IDs, as people write them. Pure."""

from __future__ import annotations

import ipaddress
import re
from typing import Iterable
from urllib.parse import urlsplit

from .._contract import addresses
from .._contract.addresses import host_of
from .._contract.errors import Refused

_URL = re.compile(r"https?://(([\w-]{1,63}\.)*[\w-]{1,63}\.?|\[[\w:.%-]+\]):[0-9]{1,5}", re.ASCII)


def checked(option: str, given: Iterable[str]) -> list[str]:
    """The URLs without repetitions or trailing slashes. Anything but scheme://host:port is refused."""
    urls = list(dict.fromkeys(url.strip().rstrip("/") for url in given))
    if not urls:
        raise Refused(f"{option} is empty. Give at least one URL.")
    for url in urls:
        try:
            valid = _URL.fullmatch(url) and urlsplit(url).port and ("[" not in url or _address(url))
        except ValueError:
            valid = None
        if not valid:
            raise Refused(f"{option} holds {url!r}. Write each as https://HOST:PORT, IPv6 in brackets.")
    return urls


def comparable(urls: Iterable[str]) -> set[tuple[str, str, int | None]]:
    """The same for any spelling of the same URLs."""
    return {(urlsplit(url).scheme, str(_address(url) or host_of(url)), urlsplit(url).port) for url in urls}


def is_loopback(url: str) -> bool:
    return addresses.is_loopback(host_of(url))


def is_wildcard(url: str) -> bool:
    address = _address(url)
    return bool(address and address.is_unspecified)


def member_id(given: str) -> str:
    if not re.fullmatch(r"(0x)?[0-9a-f]{1,16}", given.strip().lower()):
        raise Refused(f"{given!r} is no member ID. Give it in hex, as etcdctl prints it, and in quotes.")
    return f"{int(given.strip(), 16):x}"


def _address(url: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host_of(url))
    except ValueError:
        return None
