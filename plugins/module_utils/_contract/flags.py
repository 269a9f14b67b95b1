"""Command lines of Kubernetes components and etcd, as people write them. Pure."""

from __future__ import annotations

import re
from collections import deque
from typing import Dict, List, Mapping, Sequence, Union

# A flag's values in order: most have one, some may be repeated.
Flags = Dict[str, List[str]]
# What a user asks for: a value, several for a repeated flag, or None to remove the flag.
Changes = Mapping[str, Union[str, Sequence[str], None]]

_UNORDERED = ("etcd-servers",)
_SECONDS = {"h": 3600, "ms": 1e-3, "m": 60, "s": 1, "us": 1e-6, "\u00b5s": 1e-6, "\u03bcs": 1e-6, "ns": 1e-9}


def _split(argv: Sequence[str]) -> list[tuple[str | None, str, list[str]]]:
    """Name, value and original items of each flag. Other items, such as the program, have no name."""
    parts: list[tuple[str | None, str, list[str]]] = []
    rest = deque(argv)
    while rest:
        item = rest.popleft()
        name, equals, value = item.lstrip("-").partition("=")
        if not item.startswith("-") or not name:
            parts.append((None, "", [item]))
        elif equals:
            parts.append((name, value, [item]))
        elif rest and is_value_of(item, rest[0]):
            value = rest.popleft()
            parts.append((name, value, [item, value]))
        else:
            parts.append((name, "true", [item]))
    return parts


def is_value_of(item: str, following: str) -> bool:
    """Whether two items are a flag and its value. A lone dash and a negative number are values."""
    return bool(re.fullmatch(r"-+[^-=][^=]*", item)) and not re.match(r"-[^0-9.]", following)


def parse(argv: Sequence[str]) -> Flags:
    flags: Flags = {}
    for name, value, _items in _split(argv):
        if name:
            flags.setdefault(name, []).append(value)
    return flags


def last(flags: Mapping[str, Sequence[str]], name: str, default: str = "") -> str:
    """The value that counts for a flag that takes one."""
    return flags[name][-1] if flags.get(name) else default


def items(flags: Mapping[str, Sequence[str]], name: str) -> list[str]:
    """All elements of a flag that takes a comma-separated list."""
    return [item.strip() for value in flags.get(name, ()) for item in value.split(",") if item.strip()]


def seconds(duration: str) -> float:
    """The wait that a Go duration, such as 1m30s, stands for. A negative one is none."""
    parts = re.findall(rf"([0-9]+\.?[0-9]*|\.[0-9]+)({'|'.join(_SECONDS)})?", duration)
    return 0 if duration.startswith("-") else sum(float(n) * _SECONDS[unit] for n, unit in parts if unit)


def same(name: str, left: Sequence[str], right: Sequence[str]) -> bool:
    if name in _UNORDERED:
        return set(items({name: left}, name)) == set(items({name: right}, name))
    return list(left) == list(right)


def differences(flags: Mapping[str, Sequence[str]], changes: Changes) -> Flags:
    """The changes that are not in effect yet. An empty list stands for a removal."""
    wanted = {
        name: [] if value is None else [value] if isinstance(value, str) else list(value)
        for name, value in changes.items()
    }
    return {name: values for name, values in wanted.items() if not same(name, flags.get(name, ()), values)}


def diff(flags: Mapping[str, Sequence[str]], changed: Flags) -> list[str]:
    sides = (("-", flags), ("+", changed))
    return [
        f"{sign} --{name}={each}" for name in changed for sign, side in sides for each in side.get(name, ())
    ]


def edit(argv: Sequence[str], changes: Changes) -> list[str]:
    """The command line with the changes made in place, and every other item as it was."""
    pending = differences(parse(argv), changes)
    changing = set(pending)
    edited: list[str] = []
    for name, _value, original in _split(argv):
        if name in changing:
            edited += [f"--{name}={value}" for value in pending.pop(name, ())]
        else:
            edited += original
    return edited + [f"--{name}={value}" for name, values in pending.items() for value in values]


def from_user(given: Mapping[str, object]) -> dict[str, list[str]]:
    """Flags as YAML delivers them (booleans, numbers, lists, null, leading dashes), as text."""

    def text(name: str, value: object) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        # The controller has put back the text of each number that it could find as it was written.
        if isinstance(value, float):
            raise ValueError(f"put the value of {name} in quotes, since YAML reads 1.30 as the number 1.3")
        if isinstance(value, (str, int)):
            return str(value)
        raise ValueError(f"the value of {name} must be text, a number, a boolean, a list of these, or null")

    flags: Flags = {}
    for key, value in given.items():
        name = str(key).lstrip("-")
        if not name or any(character == "=" or character.isspace() for character in name):
            raise ValueError(f"{key!r} is no flag name; write it as `name: value`")
        if name in flags:
            raise ValueError(f"give {name} once; for a repeated flag, with a list of values")
        values = [] if value is None else value if isinstance(value, (list, tuple)) else [value]
        flags[name] = [text(name, each) for each in values]
    return flags


def overrides(flags: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """An API server's --etcd-servers-overrides: the URLs by `group/resource`."""
    pairs = (each.partition("#") for each in items(flags, "etcd-servers-overrides"))
    return {resource: urls.split(";") for resource, _hash, urls in pairs}
