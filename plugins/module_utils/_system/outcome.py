"""The frame around all work on a host: the lock, a lost connection, and errors as results."""

from __future__ import annotations

import contextlib
import os
import signal
from typing import Any, Callable

from .._contract.errors import QuorateError
from .._contract.operations import Result
from . import lock as _lock


def outcome_of(work: Callable[[], Result], run_id: str | None, *, guarded: bool) -> Result:
    """A change goes on to its gate even if SSH hangs up."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with _lock.changing(run_id) if guarded else contextlib.nullcontext():
            return work()
    except QuorateError as error:
        return failure(str(error), failure=error.kind, **error.details)
    except OSError as error:
        return failure(str(error), failure=QuorateError.kind)


def failure(message: str, /, **details: Any) -> Result:
    return {"failed": True, "msg": f"{os.uname().nodename}: {message}", **details}
