"""The pairs of step and fault, and the record of those that have been tried."""

from __future__ import annotations

import json
import re
from collections import Counter
from dataclasses import asdict, dataclass

from tests.lab import revision
from tests.lab.shell import OUTPUT, write

from .injectors import FAULTS
from .steps import TITLES

RESULTS = OUTPUT / "faults.json"
# Steps that work differently in the two layouts, and so get every fault in both.
_BY_LAYOUT = ("join_member", "upgrade_etcd")
_ONLY_AT = {
    "full_disk": {
        *("snapshot", "join_member.stacked", "start_control_plane", "repoint_apiserver"),
        *("upgrade_etcd.stacked", "upgrade_control_plane", "upgrade_kubelet", "use_keys"),
    },
    "slow_learner": {"join_member.stacked", "join_member.external"},
}
# Short steps of long jobs. They get the faults that end the run, after which the next run takes them again.
_ONCE_A_JOB = ("make_keys", "stage_keys", "publish_keys", "rewrite_objects", "offer_address")
# A fault that misses its step this often stays on record as not fired.
_TRIES = 5


@dataclass
class Result:
    case: str
    fired: bool
    converged: bool = False
    lost_writes: int = 0
    proof: str = ""
    job: str = ""
    step: str = ""
    # Seconds into the step.
    at: float = 0
    # The margin that the plan printed, and whether etcd took a write during the fault. Asked only within it.
    margin: int = 0
    quorum: bool | None = None
    problem: str = ""
    commit: str = ""

    @property
    def passed(self) -> bool:
        return self.fired and self.converged and not self.lost_writes and self.quorum is not False


def site(kind: str, layout: str) -> str:
    return f"{kind}.{layout}" if kind in _BY_LAYOUT else kind


def _is_tried(place: str, fault: str) -> bool:
    if place in _ONCE_A_JOB:
        return fault in ("node_killed", "ssh_cut", "playbook_killed")
    return place in _ONLY_AT.get(fault, [place])


SITES = list(dict.fromkeys(site(kind, layout) for kind in TITLES for layout in ("stacked", "external")))
ALL = [f"{each}/{fault}" for each in SITES for fault in FAULTS if _is_tried(each, fault)]


class Ledger:
    """Cases that have passed on this commit are not tried again."""

    def __init__(self, only: str, fresh: bool) -> None:
        stored = json.loads(RESULTS.read_text()) if RESULTS.exists() and not fresh else []
        self.commit = revision.tested("tests/faults")
        self.results = {each["case"]: Result(**each) for each in stored if each.get("commit") == self.commit}
        self.chosen = [case for case in ALL if re.search(only, case)]
        self.open = [case for case in self.chosen if not self.passed(case)]
        self.tries: Counter[str] = Counter()
        # A job may fail before any fault has struck, and then no case shows it.
        self.failed_jobs: list[str] = []

    @property
    def clean(self) -> bool:
        return all(map(self.passed, self.chosen)) and not self.failed_jobs

    def passed(self, case: str) -> bool:
        return case in self.results and self.results[case].passed

    def open_at(self, kind: str, layout: str) -> list[str]:
        return [case for case in self.open if case.partition("/")[0] == site(kind, layout)]

    def note(self, result: Result) -> None:
        result.commit = self.commit
        self.tries[result.case] += 1
        self.open.remove(result.case)
        if not result.fired and self.tries[result.case] < _TRIES:
            self.open.append(result.case)
        self.results[result.case] = result
        self.save()

    def save(self) -> None:
        ordered = [asdict(self.results[case]) for case in ALL if case in self.results]
        write(RESULTS, json.dumps(ordered, indent=1) + "\n")

    def table(self) -> str:
        def cell(case: str) -> str:
            if case not in self.results:
                return "not run" if case in ALL else ""
            return "pass" if self.passed(case) else "FAIL" if self.results[case].fired else "missed"

        rows = [["Step", *(fault.replace("_", " ") for fault in FAULTS)], ["---"] * (len(FAULTS) + 1)]
        rows += [[f"`{each}`", *(cell(f"{each}/{fault}") for fault in FAULTS)] for each in SITES]
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)
