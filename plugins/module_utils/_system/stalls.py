"""Reading from a file system that may have stopped answering, as one on the network can."""

from __future__ import annotations

import threading
from concurrent.futures import Future, wait
from typing import Callable, TypeVar

from .._contract.errors import TimedOut

T = TypeVar("T")


def unless_stalled(read: Callable[[], T], place: str, timeout: float) -> T:
    """What `read` returns or raises. It must change nothing, because it is left behind if it is late."""
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(read())
        except Exception as error:
            outcome.set_exception(error)

    # A pool's thread would be waited for at the exit.
    threading.Thread(target=work, daemon=True).start()
    if not wait([outcome], timeout).done:
        raise TimedOut(f"{place} could not be read within {timeout:g} s. Repair or unmount its file system.")
    return outcome.result()
