"""Starting and stopping the load probe, and its figures."""

from __future__ import annotations

import json
import sys
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from . import network, witness
from .background import Background
from .kubeadm import KUBECONFIG
from .shell import OUTPUT, RUNTIME, LabError, wait_until, write

_PROBE = Background("probe", sign="tests.lab.load")
_RESULT = RUNTIME / "probe.json"


class Failure(NamedTuple):
    start: float
    client: str
    verb: str
    error: str


@dataclass(frozen=True)
class Figures:
    requests: int
    failures: int
    over_1s: int
    slowest: float
    longest_gap: float
    lost_writes: int
    missed_events: int
    watch_reconnects: int
    began: float
    failed: list[Failure] = field(repr=False)
    # Start time, seconds, method and error of each request.
    samples: list[tuple[float, float, str, str]] = field(repr=False)

    def __str__(self) -> str:
        summary = (
            f"{self.requests} requests, {self.failures} failed, {self.over_1s} over 1 s, "
            f"slowest {self.slowest} s, longest gap {self.longest_gap} s, "
            f"{self.lost_writes} acknowledged writes missing, {self.missed_events} watch events missed"
        )
        failures = [
            f"  {time.strftime('%X', time.localtime(at))} {method} after {took:.1f} s, {error}"
            for at, took, method, error in self.samples
            if error
        ]
        return "\n".join([summary, *failures[:10]])


def start(clients: int = 6, *, server: str = network.ENDPOINT, on: str = "") -> None:
    """With `on`, the clients are in that node's network."""
    started = _RESULT.with_suffix(".started")
    for path in (_RESULT, started):
        path.unlink(missing_ok=True)
    inside = ("ip", "netns", "exec", network.namespace_of(on)) if on else network.INSIDE
    _PROBE.start(*inside, sys.executable, "-m", "tests.lab.load", KUBECONFIG, _RESULT, str(clients), server)
    wait_until("the probe to start", started.exists, 30)


def stop(name: str = "probe") -> Figures:
    """End the probe, and keep its figures as .lab/NAME.json."""
    _PROBE.stop()
    if not _RESULT.exists():
        raise LabError(f"The probe could not read its writes back:\n{_PROBE.log.read_text()[-2000:]}")
    write(OUTPUT / f"{name}.json", _RESULT.read_text())
    fields = json.loads(_RESULT.read_text())
    return Figures(**{**fields, "failed": [Failure(*each) for each in fields["failed"]]})


def sweep(member: str) -> None:
    """Delete what the probe wrote, so that the next job meets the same cluster."""
    for kind in ("configmaps", "secrets"):
        witness.etcdctl(member, "del", "--prefix", f"/registry/{kind}/default/p")


def kill() -> None:
    _PROBE.kill()
