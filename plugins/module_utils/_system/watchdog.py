"""Ending a call that hangs, so that it neither keeps the lock nor wakes up long after its run."""

from __future__ import annotations

import faulthandler
import signal
import traceback
from contextlib import contextmanager
from types import FrameType
from typing import Iterator

from .._contract.errors import TimedOut


@contextmanager
def within(limit: float) -> Iterator[None]:
    """`limit` is when the controller gives up, or 0. An error comes first, which leaves time to undo."""
    if not limit:
        yield
        return
    patience = limit * 7 / 8

    def interrupt(_number: int, frame: FrameType | None) -> None:
        where = " > ".join(each.name for each in traceback.extract_stack(frame)[-4:])
        raise TimedOut(
            f"The work did not end within {patience:.0f} s. Last seen: in {where}. "
            "Look for a file system or a program that hangs. If the host is only slow, raise quorate_timeout."
        )

    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, patience)
    # A signal does not get through to a process that waits for a lost NFS server.
    faulthandler.dump_traceback_later(limit * 31 / 32, exit=True)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        faulthandler.cancel_dump_traceback_later()
