"""Finishing what an interrupted run began on this node's static pods."""

from __future__ import annotations

from typing import Any

from . import roll
from .gate import Gate
from .manifest import COMPONENTS


def resume(timeout: float, settle: float) -> dict[str, Any]:
    """Put parked manifests back into service, and pass every gate that is still open."""
    manifests = filter(None, map(roll.configured, COMPONENTS))
    return {"changed": any([roll.roll(manifest, Gate(timeout, settle)) for manifest in manifests])}  # noqa: C419
