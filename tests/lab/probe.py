"""Starting and stopping the load probe, and its figures."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from . import network, witness
from .kubeadm import KUBECONFIG
from .shell import OUTPUT, REPOSITORY, RUNTIME, LabError, wait_until, write

_PID = RUNTIME / "probe.pid"
_LOG = RUNTIME / "probe.log"
_RESULT = RUNTIME / "probe.json"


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
    if _running():
        raise LabError("The probe is running already.")
    started = _RESULT.with_suffix(".started")
    for path in (_RESULT, started):
        path.unlink(missing_ok=True)
    with _LOG.open("w") as log:
        arguments = map(str, (KUBECONFIG, _RESULT, clients, server))
        inside = ("ip", "netns", "exec", network.namespace_of(on)) if on else network.INSIDE
        command = [*inside, sys.executable, "-m", "tests.lab.load", *arguments]
        process = subprocess.Popen(
            command, cwd=REPOSITORY, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
    _PID.write_text(str(process.pid))
    wait_until("the probe to start", started.exists, 30)


def stop(name: str = "probe") -> Figures:
    """End the probe, and keep its figures as .lab/NAME.json."""
    pid = _running()
    if not pid:
        raise LabError("The probe is not running.")
    os.kill(pid, signal.SIGTERM)
    wait_until("the probe to end", lambda: not _running())
    if not _RESULT.exists():
        raise LabError(f"The probe could not read its writes back:\n{_LOG.read_text()[-2000:]}")
    write(OUTPUT / f"{name}.json", _RESULT.read_text())
    return Figures(**json.loads(_RESULT.read_text()))


def sweep(member: str) -> None:
    """Delete what the probe wrote, so that the next job meets the same cluster."""
    for kind in ("configmaps", "secrets"):
        witness.etcdctl(member, "del", "--prefix", f"/registry/{kind}/default/p")


def kill() -> None:
    if pid := _running():
        os.kill(pid, signal.SIGKILL)
        wait_until("the probe to end", lambda: not _running())


def _running() -> int | None:
    """The probe's process ID, unless it has ended or the ID has gone to another process."""
    try:
        pid = int(_PID.read_text())
        return pid if b"tests.lab.load" in Path(f"/proc/{pid}/cmdline").read_bytes() else None
    except OSError:
        return None
