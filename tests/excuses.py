"""Which failed requests a scenario puts down to a limit that docs/safety.md gives.

The nodes log each event that has such a limit. An event excuses one request of each client, and no more.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from tests.lab.node import Node
from tests.lab.probe import Failure

TRANSFER = "moving etcd's leadership"
MOVE = "the floating address has left"
_CUT = "^kept-alive connection: (RemoteDisconnected|ConnectionResetError"
# By the line that a node logs: the error that a client then sees.
SYMPTOMS = {
    # With Kubespray's timing, a client gives up before etcd names the cause.
    TRANSFER: "leader changed|request timed out|proposal dropped|TimeoutError|context deadline exceeded",
    "stopping etcd": "rpc error: .*missing HTTP content-type",
    "kube-apiserver has closed its port": f"{_CUT}|.*apiserver is shutting down)",
    "reloading nginx": f"{_CUT})",
    MOVE: "connection: (RemoteDisconnected|ConnectionResetError|SSLEOFError|TimeoutError)",
}
# Kubespray's nginx cuts its old connections 10 s after a reload. keepalived exits 1 s after it has let go.
_DELAYS = {"reloading nginx": 10, MOVE: -1}
_INSTANT = 0.75


class Event(NamedTuple):
    moment: float
    kind: str


def events(since: float) -> list[Event]:
    lines = [line for log in _logs(since, f"quorate: ({'|'.join(SYMPTOMS)})") for line in log]
    return sorted(Event(float(line.split()[0]), kind) for line in lines for kind in SYMPTOMS if kind in line)


def unexcused(
    failures: Sequence[Failure], happened: Sequence[Event], kinds: Collection[str]
) -> list[Failure]:
    spent: set[tuple[str, Event]] = set()
    left = []
    for failure in sorted(failures):
        fitting = (
            event
            for event in happened
            if event.kind in kinds
            and (failure.client, event) not in spent
            and abs(failure.start - _DELAYS.get(event.kind, 0) - event.moment) < _INSTANT
            and re.search(SYMPTOMS[event.kind], failure.error)
        )
        if event := next(fitting, None):
            spent.add((failure.client, event))
        else:
            left.append(failure)
    return left


def passes(since: float) -> int:
    """How often the members were gone through: the most stops of any one, and each run that removed some."""
    stops = max(map(len, _logs(since, "quorate: this host's member is to stop")), default=0)
    removals = [line for log in _logs(since, "Invoked with .*only_learner=False") for line in log]
    return stops + len({tuple(re.findall(r"run_id=(\S+)", line)) for line in removals})


def assert_within_budget(failures: Sequence[Failure], since: float, kinds: Collection[str]) -> None:
    happened = events(since)
    counts = Counter(event.kind for event in happened)
    print(f"{len(failures)} failed requests. Events: {dict(counts)}")
    # The nodes' logs go with the lab.
    timeline = "\n".join(
        f"{each[0]:.2f} {each[1:]}" for each in sorted([*happened, *failures], key=lambda e: e[0])
    )
    assert not unexcused(failures, happened, kinds), timeline
    assert counts[TRANSFER] <= passes(since), f"Leadership moved more than once in a pass:\n{timeline}"


def _logs(since: float, pattern: str) -> list[list[str]]:
    query = ("journalctl", "--quiet", "--output=short-unix", f"--since=@{int(since)}", f"--grep={pattern}")
    return [node.run(*query, check=False).splitlines() for node in Node.existing() if node.is_running()]
