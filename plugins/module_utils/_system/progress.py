"""This node's progress markers."""

from __future__ import annotations

import time
from typing import Sequence

from .._contract import operations as ops
from .files import STATE_DIR, read_record, write_record

PATH = STATE_DIR / "marks.json"
_FORMAT = 1


def ages() -> dict[str, float]:
    return {name: time.time() - since for name, since in _read().items()}


def put(*names: str) -> None:
    update(put=names)


def drop(*names: str) -> None:
    update(drop=names)


@ops.handles(ops.SetMarkers)
def update(put: Sequence[str] = (), drop: Sequence[str] = ()) -> ops.Result:
    before = _read()
    after = {name: since for name, since in before.items() if name not in drop}
    after.update(dict.fromkeys(put, time.time()))
    if after != before:
        write_record(PATH, _FORMAT, {"marks": after})
    return {"changed": after != before}


def _read() -> dict[str, float]:
    return dict((read_record(PATH, _FORMAT) or {}).get("marks", {}))
