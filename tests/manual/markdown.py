"""Pieces of a page."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ([cell.replace("|", r"\|") for cell in row] for row in (head, ["---"] * len(head), *rows))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def literal(value: object) -> str:
    """Nothing for a value that is unset or empty."""
    if value in (None, "", (), [], {}):
        return ""
    if isinstance(value, tuple | list):
        return ", ".join(map(literal, value))
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"
