"""What client-go sees during a run: as a controller outside the cluster, and as a pod on the worker."""

from __future__ import annotations

import contextlib
import itertools
import json
import time
from dataclasses import asdict, dataclass
from typing import Any

from . import golang, network
from .background import Background
from .kubeadm import KUBECONFIG
from .node import Node
from .probe import Failure
from .shell import OUTPUT, LabError, wait_until, write

_CONTROLLER = Background("client", sign=f"/client\0{KUBECONFIG}")
_WORKER = Node("worker1")
# Who makes each kind of request.
_CLIENTS = {"write": "controller", "read": "controller", "lookup": "resolver", "call": "pod"}


@dataclass(frozen=True)
class Figures:
    """By kind: the controller's `write` and `read`, and the pod's `lookup` and `call`."""

    tries: dict[str, int]
    began: float
    failures: list[Failure]
    # The most seconds between two that worked.
    longest_gap: dict[str, float]
    leases_lost: int
    missed_events: int


def start() -> None:
    """Returns once the controller has its lease, and the requests of the worker's pod, if any, work."""
    _CONTROLLER.start(*network.INSIDE, golang.client(), KUBECONFIG)
    wait_until("the client to take its lease", lambda: _names(_of_controller(), "lease taken"), 60)
    if _has_pod():
        wait_until("the pod's lookups to work", lambda: _names(_of_pod(time.time() - 3), "lookup"), 60)
        wait_until("the pod's calls to work", lambda: _names(_of_pod(time.time() - 3), "call"), 60)


def stop(name: str) -> Figures:
    """End the controller, and keep the figures as .lab/NAME-client.json."""
    end, written = time.time(), _names(_of_controller(), "write")
    with contextlib.suppress(LabError):
        wait_until("the informer to catch up", lambda: written <= _names(_of_controller(), "seen"), 60)
    _CONTROLLER.stop()
    events = _of_controller()
    begin, missed = events[0]["at"], written - _names(events, "seen")
    events = [each for each in (*events, *_of_pod(begin)) if each["at"] <= end]

    def longest_gap(kind: str) -> float:
        ends = sorted(e["at"] + e["took"] for e in events if e["kind"] == kind and not e["error"])
        return float(round(max(b - a for a, b in itertools.pairwise([begin, *ends, end])), 1))

    kinds = [kind for kind, who in _CLIENTS.items() if who == "controller" or _has_pod()]
    figures = Figures(
        began=begin,
        tries={kind: sum(each["kind"] == kind for each in events) for kind in kinds},
        failures=[Failure(e["at"], _CLIENTS[e["kind"]], e["kind"], e["error"]) for e in events if e["error"]],
        longest_gap={kind: longest_gap(kind) for kind in kinds},
        leases_lost=len(_names(events, "lease lost")),
        missed_events=len(missed),
    )
    write(OUTPUT / f"{name}-client.json", json.dumps(asdict(figures)))
    return figures


def kill() -> None:
    _CONTROLLER.kill()


def _has_pod() -> bool:
    return _WORKER.name in [node.name for node in Node.existing()]


def _of_controller() -> list[dict[str, Any]]:
    return _events(_CONTROLLER.output.read_text())


def _of_pod(since: float) -> list[dict[str, Any]]:
    if not _has_pod():
        return []
    logs = _WORKER.path("/var/log/pods").glob("default_workload-*/client/*.log")
    return [each for log in logs for each in _events(log.read_text()) if each["at"] >= since]


def _events(text: str) -> list[dict[str, Any]]:
    """The runtime puts a prefix before a pod's lines, and the last line may be half written."""
    return [json.loads(line[line.index('{"at"') :]) for line in text.split("\n")[:-1] if '{"at"' in line]


def _names(events: list[dict[str, Any]], kind: str) -> set[str]:
    return {each["name"] for each in events if each["kind"] == kind and not each["error"]}
