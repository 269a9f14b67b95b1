"""Notes that a node keeps about unfinished work whose traces nothing else shows."""

from __future__ import annotations

from typing import Any

from .._files import STATE_DIR, read_record, write_record

PATH = STATE_DIR / "marks.json"
_FORMAT = 1


def read() -> list[str]:
    return list((read_record(PATH, _FORMAT) or {}).get("marks", ()))


def put(name: str, present: bool = True) -> dict[str, Any]:
    before = set(read())
    after = before | {name} if present else before - {name}
    if after != before:
        write_record(PATH, _FORMAT, {"marks": sorted(after)})
    return {"changed": after != before}
