"""What a planner returns: steps with their reasons, or a refusal."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import TypedDict, Unpack

from ...module_utils._contract.operations import Operation
from .._cluster.cluster import Cluster
from .._conditions.model import Condition
from .._conditions.overview import Overview
from .._words import listing
from .flows import Call, Flow

# More steps than this for each host means a rule whose effect does not satisfy it.
_STEPS_PER_HOST = 60
UNDONE = "It was undone."


class Reach(IntEnum):
    """How far a step's effect and its needs go. The less, the fewer hosts are observed around it."""

    # It cannot hurt, and may even come first on an observation of its own hosts alone.
    PREPARING = 0
    # It cannot hurt, so it is enough to observe what the step before may have changed.
    HARMLESS = 1
    # Its whole effect shows on its own hosts.
    LOCAL = 2
    CLUSTER = 3


@dataclass(frozen=True)
class Step:
    kind: str
    subject: str
    title: str
    reason: str
    # The calls of one sequence run in order and stop at a failure. Sequences run side by side.
    sequences: Sequence[Sequence[Call]]
    undo: Sequence[Call] = ()
    # Said with the step, and again in the summary.
    notice: str = ""
    # Whether that no longer holds once the run has reached its goal.
    notice_passes: bool = False
    # Lines for --diff.
    diff: Sequence[str] = ()
    # Whether a run may end here of its own accord.
    may_stop: bool = True
    # Whether it stops a voter for a while.
    pauses_voter: bool = False
    reach: Reach = Reach.CLUSTER
    # Whether it leaves the cluster as it is, and so needs neither settling nor a review.
    is_quiet: bool = False
    # Whether it only finds something out. Then it needs no lock, and is taken with --check too.
    is_inquiry: bool = False
    # Whether it comes before the goal's own plan is made.
    is_preliminary: bool = False
    # What is said when its undo has worked.
    undone: str = UNDONE
    # What it changes and on which host, if that is worth watching before other hosts follow.
    canary: tuple[str, str] | None = None
    # The state of etcd after the step.
    voters: int = 0
    margin: int = 0
    # How many voters may fail at the step's worst moment.
    margin_during: int = 0

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.subject


class Traits(TypedDict, total=False):
    """The fields of a step that most leave as they are."""

    notice: str
    diff: Sequence[str]
    may_stop: bool
    pauses_voter: bool
    reach: Reach
    is_quiet: bool
    is_preliminary: bool
    undone: str


def on_hosts(
    kind: str, title: str, reason: str, work: Mapping[str, Operation | Flow], **traits: Unpack[Traits]
) -> Step | None:
    """One call on each of these hosts, if there are any. `{}` in the title becomes their names."""
    names, calls = listing(work), [[Call(*each)] for each in work.items()]
    return Step(kind, names, title.replace("{}", names), reason, calls, **traits) if work else None


def through_api(cluster: Cluster, operation: Operation) -> list[list[Call]]:
    return [[Call(cluster.serving()[0], operation)]]


@dataclass(frozen=True)
class Plan:
    steps: Sequence[Step] = ()
    refusals: Sequence[str] = ()
    warnings: Sequence[str] = ()
    # What further steps depend on cannot be seen before these are done.
    partial: bool = False
    # Why the steps are only shown.
    withheld: str = ""
    # Why the run stops after these steps, short of its goal.
    pause: str = ""
    # Said at the end of a run that has taken a step of this plan.
    afterword: str = ""
    conditions: Sequence[Condition] = ()
    overview: Overview | None = None

    @property
    def digest(self) -> str:
        content = repr([(step.kind, step.subject, step.title, list(step.diff)) for step in self.steps])
        return "plan-" + hashlib.sha256(content.encode()).hexdigest()[:12]


class Refusal(Exception):
    """Raised by a rule that finds no safe way on."""


# Looks at the draft. If it finds work, it edits the draft to show that work done, and returns the step.
# A rule with a step for each worker returns them all, so that the workers are not searched once for each.
# Such steps must leave etcd as it is, and give no earlier rule any work.
Rule = Callable[[Cluster], Step | list[Step] | None]


def unroll(cluster: Cluster, rules: Sequence[Rule], warnings: Iterable[str] = ()) -> Plan:
    """Apply the first rule that finds work, until none does.

    Each step follows from the state alone, so the plan after any step is the rest of the one before.
    """
    draft = cluster.draft()
    steps: list[Step] = []
    while len(steps) < _STEPS_PER_HOST * (len(draft.inventory.core) + len(draft.inventory.workers)):
        before = draft.etcd.margin
        try:
            found = next(filter(None, (rule(draft) for rule in rules)), None)
        except Refusal as refusal:
            return Plan(refusals=[str(refusal)])
        if not found:
            return Plan(steps, warnings=list(warnings))
        after = draft.etcd.margin
        for step in found if isinstance(found, list) else [found]:
            draft.done.add(step.key)
            during = max(0, min(before, after - step.pauses_voter))
            steps.append(replace(step, voters=len(draft.etcd.voters), margin=after, margin_during=during))
    raise AssertionError(f"The plan does not end: {[step.title for step in steps[-5:]]}")
