"""keepalived.conf, as people write it. Pure."""

from __future__ import annotations

import re
from typing import Collection, Sequence

from .._contract.addresses import is_address

_PEERS = re.compile(r"(?m)^([ \t]*unicast_peer\s*\{)([^{}]*)\}")


def addresses(text: str) -> list[str]:
    blocks = re.findall(r"\bvirtual_ipaddress(?:_excluded)?\s*\{([^{}]*)\}", _code(text))
    return [
        line.split()[0].partition("/")[0].lower()
        for block in blocks
        for line in block.splitlines()
        if line.strip()
    ]


def includes(text: str) -> list[str]:
    return re.findall(r"(?m)^[ \t]*include[rmwba]?[ \t]+(\S+)", text)


def interfaces(text: str) -> list[str]:
    return re.findall(r"\b(?:interface|dev)[ \t]+([\w.@-]+)", _code(text))


def peers(text: str) -> list[str] | None:
    """None if it uses multicast."""
    blocks = [block for _head, block in _PEERS.findall(_code(text))]
    return [word for block in blocks for word in block.split() if is_address(word)] if blocks else None


def with_peers(text: str, add: Sequence[str], drop: Collection[str]) -> str:
    def edit(block: re.Match[str]) -> str:
        indent = re.sub(r"\S.*", "", block[1], flags=re.DOTALL)
        lines = block[2].split("\n") if "\n" in block[2] else ["", *block[2].split(), ""]
        kept = [line for line in lines if not set(_code(line).split()[:1]) & set(drop)]
        new = [f"{indent}    {each}" for each in add if each not in _code(block[2]).split()]
        return "\n".join([block[1] + kept[0], *new, *kept[1:]]) + "}"

    return _PEERS.sub(edit, text)


def as_backup(text: str) -> str:
    """The copy of a master must not take the address from it."""

    def lower(priority: re.Match[str]) -> str:
        return f"{priority[1]}{max(1, int(priority[2]) - 1)}"

    instances = re.split(r"(?m)^(?=[ \t]*vrrp_instance\b)", text)
    return "".join(
        re.sub(
            r"(?m)^([ \t]*priority[ \t]+)(\d+)", lower, re.sub(r"(\bstate[ \t]+)MASTER", r"\1BACKUP", each)
        )
        if re.search(r"\bstate[ \t]+MASTER", _code(each))
        else each
        for each in instances
    )


def _code(text: str) -> str:
    return re.sub(r"[#!].*", "", text)
