"""One timed run of one job, under the probe."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tests.lab import probe
from tests.lab.ansible import play
from tests.lab.node import Node
from tests.lab.shell import LabError

# When a step began, and its name.
Marks = list[tuple[float, str]]


@dataclass(frozen=True)
class Trial:
    started: float
    seconds: float
    settle: float
    requests: int
    failed: int
    slowest: float
    marks: Marks


def measure(work: Callable[[], Marks]) -> Trial:
    probe.start()
    started = time.time()
    marks = work()
    seconds = time.time() - started
    figures = probe.stop()
    if figures.lost_writes:
        raise LabError(f"Acknowledged writes were lost: {figures}")
    print(f"bench: {seconds:.1f} s, {figures}", flush=True)
    return Trial(
        started,
        seconds,
        _settled_since(started),
        figures.requests,
        figures.failures,
        figures.slowest,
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


def _settled_since(start: float) -> float:
    """The seconds that gates spent on quorate_lb_settle, as the nodes' journals have it."""
    query = ("journalctl", "--output=json", f"--since=@{int(start)}", "--grep=quorate: .* settled for")
    lines = [line for node in Node.existing() for line in node.run(*query, check=False).splitlines()]
    return sum(float(re.findall(r"for ([\d.]+) s", json.loads(line)["MESSAGE"])[0]) for line in lines)
