"""A plan and a run, in words for a person and as JSON for a program."""

from dataclasses import asdict, dataclass, field
from typing import Any

from .._cluster.cluster import Cluster
from .._plan.steps import Plan, Step
from .._words import listing

FORMAT = 1


@dataclass
class Report:
    playbook: str
    check_mode: bool
    started: float
    # converged, planned (by --check), stopped (at a safe point), refused or failed;
    # for health.yml, healthy or unhealthy.
    outcome: str = ""
    seconds: float = 0
    digest: str = ""
    plan: list[dict[str, Any]] = field(default_factory=list)
    steps: list[dict[str, Any]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    conditions: list[dict[str, Any]] = field(default_factory=list)
    overview: dict[str, Any] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        return self.outcome in ("refused", "failed", "unhealthy")

    def as_json(self) -> dict[str, Any]:
        return {"version": FORMAT, **asdict(self)}

    def summary(self, why_stopped: str, state: str) -> str:
        """A failure ends with its cause, the state of the cluster, and what to do next."""
        done = [step for step in self.steps if step["ok"]]
        count = f"{len(done)} step{'s' * (len(done) != 1)}"
        headline = {
            "converged": f"Done: {count} in {self.seconds:.0f} s." if done else "Nothing to do.",
            "healthy": "No errors.",
            "unhealthy": "These conditions are errors:",
            "stopped": f"Stopped after {count}. {why_stopped}".strip(),
            "refused": f"Refused after {count}:" if done else "Refused. Nothing was changed:",
            "failed": f"Failed after {count}:",
        }.get(self.outcome, "")

        lines = [headline, *self.notices]
        if self.failed:
            lines = [*self.notices, headline, *(f"  - {error}" for error in self.errors), state]
        if self.outcome == "failed":
            lines.append("Repair the cause and run it again: it goes on from where the cluster is.")
        return "\n".join(filter(None, lines))


def state(cluster: Cluster) -> str:
    voters, unseen = cluster.etcd.voters, [name for name in cluster.wanted if not cluster.host(name).seen]
    healthy = sum(voter.healthy for voter in voters)
    etcd = f"{healthy} of {len(voters)} voters are healthy" if voters else "no etcd member answers"
    serving = f"the API is served by {listing(cluster.serving()) or 'no host that answers'}"
    return f"Now {etcd}, and {serving}." + (f" Not reached: {listing(unseen)}." if unseen else "")


def entry(step: Step) -> dict[str, Any]:
    names = ("kind", "subject", "title", "reason", "voters", "margin", "margin_during")
    return {name: getattr(step, name) for name in names}


def step_line(title: str, seconds: float, has_failed: bool = False) -> str:
    return f"{title} ({'FAILED after ' * has_failed}{seconds:.0f} s)"


def describe(plan: Plan, with_diff: bool) -> str:
    lines = [f"The plan ({plan.digest}):"]
    for number, step in enumerate(plan.steps, 1):
        lines += [f"{number:3}. {step.title}", f"     why: {step.reason}{_outlook(step)}"]
        lines += [f"     note: {step.notice}"] if step.notice else []
        lines += [f"       {line}" for line in step.diff] if with_diff else []
    if plan.partial:
        lines.append("     The rest of the plan depends on what these steps bring to light.")
    if plan.pause:
        lines.append("     Then the run stops, and says what you must do before it goes on.")
    return "\n".join(lines)


def _outlook(step: Step) -> str:
    if not step.voters:
        return ""
    meanwhile = f"; meanwhile {_margin(step.margin_during)}" if step.margin_during < step.margin else ""
    return f"{meanwhile}; then {step.voters} voter{'s' * (step.voters != 1)}, {_margin(step.margin)}"


def _margin(voters: int) -> str:
    return f"margin {voters}" if voters > 0 else "NO MARGIN"
