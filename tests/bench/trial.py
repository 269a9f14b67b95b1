"""One timed run of one job, under the probe."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tests import excuses
from tests.lab import client, probe
from tests.lab.ansible import play
from tests.lab.shell import LabError

# When a step began, and its name.
Marks = list[tuple[float, str]]


@dataclass(frozen=True)
class Trial:
    started: float
    seconds: float
    requests: int
    failed: int
    slowest: float
    client_go_requests: int
    client_go_failed: int
    # Of those, how many no transfer of leadership excuses.
    client_go_unexcused: int
    transfers: int
    passes: int
    marks: Marks


def measure(work: Callable[[], Marks]) -> Trial:
    client.start()
    probe.start()
    started = time.time()
    marks = work()
    seconds = time.time() - started
    strict, patient, happened = probe.stop(), client.stop("bench"), excuses.events(started)
    if strict.lost_writes:
        raise LabError(f"Acknowledged writes were lost: {strict}")
    print(f"bench: {seconds:.1f} s, {strict}", *patient.failures, sep="\n", flush=True)
    return Trial(
        started,
        seconds,
        strict.requests,
        strict.failures,
        strict.slowest,
        sum(patient.tries.values()),
        len(patient.failures),
        len(excuses.unexcused(patient.failures, happened, [excuses.TRANSFER])),
        sum(event.kind == excuses.TRANSFER for event in happened),
        excuses.passes(started),
        marks,
    )


def playbook(name: str, **variables: Any) -> Marks:
    outcome = play(name, **variables)
    if outcome.report.get("outcome") != "converged":
        raise LabError(f"{name} did not converge: {outcome}")
    return [(step["started"], f"{step['kind']} {step['subject']}") for step in outcome.report["steps"]]


def script(procedure: Callable[..., None], *arguments: Any) -> Marks:
    marks: Marks = []
    procedure(*arguments, lambda name: marks.append((time.time(), name)))
    return marks
