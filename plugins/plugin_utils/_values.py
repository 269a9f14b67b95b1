"""Values as inventories and `-e` deliver them, made typed. Each reader raises ValueError with the way out."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def text(value: Any) -> str:
    if isinstance(value, Mapping | list | tuple | bool):
        raise ValueError("give one piece of text")
    return str(value).strip()


def boolean(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("give true or false")
    return word in ("true", "yes", "on", "1")


def count(value: Any) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", str(value).strip()):
        raise ValueError("give a whole number, zero or more")
    return int(value)


def duration(value: Any) -> float:
    given = str(value).strip().lower().replace(" ", "")
    number = r"[0-9]{1,9}(?:\.[0-9]+)?"
    if re.fullmatch(number, given):
        return float(given)
    if not re.fullmatch(rf"({number}[smhd])+", given):
        raise ValueError("give seconds, or a time such as 30s, 5m, 1h30m or 30d")
    return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(rf"({number})([smhd])", given))


def positive_duration(value: Any) -> float:
    if not duration(value):
        raise ValueError("give a time above zero")
    return duration(value)


def absolute_path(value: Any) -> str:
    if not text(value).startswith("/") or ".." in text(value).split("/"):
        raise ValueError("give an absolute path, without '..'")
    return text(value).rstrip("/") or "/"


def one_of(*choices: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        if text(value).lower() not in choices:
            raise ValueError(f"choose one of {', '.join(choices)}")
        return text(value).lower()

    return read


def items(value: Any) -> list[Any]:
    """A list, or its text: JSON, or items between commas."""
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, str):
        return [item.strip(" \t\"'") for item in value.strip().strip("[]").split(",") if item.strip()]
    return [value]


def names(value: Any) -> tuple[str, ...]:
    if not all(isinstance(item, str) and item.strip() for item in items(value)):
        raise ValueError("give a list of names, each in quotes, since YAML reads some IDs as numbers")
    return tuple(item.strip() for item in items(value))


def mapping(value: Any) -> dict[str, Any]:
    """A mapping, or its JSON."""
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except ValueError:
            value = None
    if not isinstance(value, Mapping):
        raise ValueError("give a mapping; on the command line, as JSON")
    return {str(key): item for key, item in value.items()}


def plain(value: Any) -> Any:
    """Without Ansible's own string and container types, so that nothing in it is a template any more."""
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if value is None or isinstance(value, bool):
        return value
    for kind in (int, float):
        if isinstance(value, kind):
            return kind(value)
    return str(value).encode("utf-8", "surrogateescape").decode("utf-8", "surrogateescape")
