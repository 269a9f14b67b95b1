"""The failures that the collection expects, and reports without a traceback."""

from __future__ import annotations

from typing import Any


class QuorateError(Exception):
    """Something went wrong. The message names the cause and the way out; details join the result."""

    kind = "error"

    def __init__(self, message: str, **details: Any) -> None:
        super().__init__(message)
        self.details = details


class Refused(QuorateError):
    """A precondition does not hold. Nothing was changed."""

    kind = "refused"


class TimedOut(QuorateError):
    """A condition did not come true before its deadline."""

    kind = "timeout"


class Unreachable(QuorateError):
    """A server gave no answer: no connection, a failed handshake or no reply in time."""

    kind = "unreachable"
