"""The reference's variables: names, kinds and defaults from the code, and meanings from its comments."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator
from dataclasses import Field, fields
from typing import Any

from plugins.plugin_utils._input import inventory
from plugins.plugin_utils._input.settings import PREFIX, Settings

from .markdown import literal, table

# By the name of the reader, where that is not the kind's.
_KINDS = {
    "duration": "time",
    "positive_duration": "time above 0",
    "duration_or_all": "time, or `all`",
    "count": "whole number",
    "versions": "version, or list",
    **dict.fromkeys(("names", "components", "certificate_names"), "list"),
    **dict.fromkeys(("flags", "mounts", "files"), "mapping"),
    **dict.fromkeys(("batch", "restore_source", "endpoint"), "text"),
}
_UNITS = {"d": 86400, "h": 3600, "m": 60}


def blocks() -> Iterator[str]:
    known = {each.name: each for each in fields(Settings)}
    _, *parts = re.split(r"(?m)^ +# -- (.+)", inspect.getsource(Settings))
    for title, source in zip(parts[::2], parts[1::2], strict=True):
        rows = [_row(known.pop(name), meaning) for name, meaning in _described(source).items()]
        yield f"### {title}"
        yield table(("Variable", "Kind", "Default", "Meaning"), rows)
    if known:
        raise ValueError(f"Describe {', '.join(known)} in a `#:` comment, in _settings.py.")
    yield "### Per host"
    yield "A host that has joined keeps the address and names that it has."
    meanings = _described(inspect.getsource(inventory))
    yield table(
        ("Variable", "Kubespray's name, also read", "Meaning"),
        [
            (literal(ours), literal(others), meanings[fact])
            for fact, (ours, *others) in inventory.HOST_VARIABLES.items()
            if ours.startswith(PREFIX)
        ],
    )


def _described(source: str) -> dict[str, str]:
    """The `#:` comment before each field or key."""
    found = re.findall(r'(?m)((?:^ +#: .+\n)+) +"?(\w+)', source)
    return {name: " ".join(re.findall(r"#: (.+)", comment)) for comment, name in found}


def _row(setting: Field[Any], meaning: str) -> tuple[str, ...]:
    read, default = setting.metadata["read"], getattr(Settings(), setting.name)
    choices = inspect.getclosurevars(read).nonlocals.get("choices")
    kind = literal(choices) or _KINDS.get(read.__name__, read.__name__.replace("_", " "))
    shown = _time(default) if isinstance(default, float) else default
    return literal(PREFIX + setting.name), kind, literal(shown), meaning


def _time(seconds: float) -> str:
    whole = (f"{seconds / size:g}{unit}" for unit, size in _UNITS.items() if seconds and not seconds % size)
    return next(whole, f"{seconds:g}s")
