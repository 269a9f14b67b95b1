"""Waiting for a condition, with a deadline."""

from __future__ import annotations

import time
from typing import Callable, TypeVar

from .._contract.errors import TimedOut, Unreachable

T = TypeVar("T")


class NotYet(Exception):
    """Raised by a condition that does not hold yet. The message says what was seen."""


class Deadline:
    """A point in time that several waits and requests share."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.restart()

    def restart(self) -> None:
        """Grant the whole time again, for waits that follow progress."""
        self._end = time.monotonic() + self.seconds

    @property
    def remaining(self) -> float:
        return max(0.0, self._end - time.monotonic())

    def within(self, seconds: float) -> float:
        """A time-out for one request: at most `seconds`, and hardly beyond the deadline."""
        return max(0.2, min(seconds, self.remaining))


def wait_for(what: str, condition: Callable[[], T], deadline: Deadline, interval: float = 0.25) -> T:
    """Return the condition's value as soon as it raises neither NotYet nor Unreachable."""
    while True:
        try:
            return condition()
        except (NotYet, Unreachable) as seen:
            if not deadline.remaining:
                raise TimedOut(
                    f"Timed out after {deadline.seconds:g} s waiting for {what}. Last seen: {seen}"
                ) from None
        time.sleep(min(interval, deadline.remaining))


def wait_out(what: str, problem: Callable[[], str], deadline: Deadline, interval: float = 0.25) -> None:
    """Wait until `problem` has nothing to say."""

    def condition() -> None:
        if seen := problem():
            raise NotYet(seen)

    wait_for(what, condition, deadline, interval)


def comes_true(condition: Callable[[], object], seconds: float, interval: float = 0.25) -> bool:
    """For a wait whose time-out is no error."""
    try:
        wait_out("", lambda: "" if condition() else "no", Deadline(seconds), interval)
    except TimedOut:
        return False
    return True
