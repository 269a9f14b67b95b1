"""One run of the loop: observe, plan, take the first step, and observe again.

`Run.advance` is told what the last turn brought, and says what the next one is to do. It does no I/O.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

from ...module_utils._contract import operations as ops
from ...module_utils._contract.observation import Host
from .._cluster import ownership
from .._cluster.cluster import Cluster
from .._conditions import nodes, output
from .._conditions.model import ERROR
from .._goals import untested
from .._goals.catalogue import GOALS, Goal
from .._input.inventory import Inventory
from .._input.settings import Settings
from .._plan.flows import Call
from .._plan.steps import Plan, Reach, Step
from . import report as _report
from .report import Report

# Right after a step or an outage, a refusal may only mean that the cluster is still settling.
_SETTLING_SECONDS = 90
# Between two looks at a cluster that settles. Each prints lines, and loads hosts that are trying to recover.
_LONGEST_INTERVAL = 20
RELEASE = "Release the cluster lock"


@dataclass(frozen=True)
class Turn:
    """Calls to make, then hosts to observe."""

    title: str
    sequences: Sequence[Sequence[Call]] = ()
    observe: Sequence[str] = ()
    # For a turn that polls: the seconds to leave since the last.
    interval: float = 0


@dataclass
class Run:
    id: str
    owner: str
    inventory: Inventory
    settings: Settings
    report: Report
    with_diff: bool = False
    offered: frozenset[str] | None = None
    # For the operator, since the last turn.
    messages: list[str] = field(default_factory=list)

    _hosts: dict[str, Host] = field(default_factory=dict)
    _done: list[Step] = field(default_factory=list)
    _reviewed: set[tuple[str, str]] = field(default_factory=set)
    _step: Step | None = None
    _since: float = 0
    _shown: str = ""
    _why_stopped: str = ""
    _afterword: str = ""
    _passing: list[str] = field(default_factory=list)
    _waited: bool = False
    _locked: bool = False
    _undoing: Step | None = None
    _partly_seen: bool = False
    _inquiry: Step | None = None
    _locking: Sequence[str] = ()

    @property
    def goal(self) -> Goal:
        return GOALS[self.report.playbook]

    @property
    def is_changing(self) -> bool:
        return self._locked

    def begin(self) -> Turn:
        workers = self.goal.workers(self.inventory, self.settings)
        return Turn("Observe the cluster", observe=sorted({*self.inventory.core, *workers}))

    def refuse(self, problems: Sequence[str]) -> Turn | None:
        return self._end("refused", problems)

    def run_id(self, host: str) -> str | None:
        """Workers hold no lock."""
        return self.id if host in self.inventory.core else None

    def question(self, host: str) -> ops.Observe:
        lock = self._lock_params if self._locked and self.run_id(host) else None
        questions = self.goal.questions_for(self.inventory, self.settings)
        if self.goal.asks_drain_once and self._locked and not (self._step and self._step.is_preliminary):
            questions.pop("drain", None)
        return ops.Observe(self.settings.backup_dir, lock, questions, self.goal.with_pem)

    def advance(self, seen: Mapping[str, Host], failures: Sequence[str], now: float) -> Turn | None:
        """The next turn, or None when the run is over and its report is whole."""
        self.report.seconds = round(now - self.report.started, 1)
        # What the API holds is taken from the first host that tells, so the latest looks come first.
        self._hosts = {**seen, **self._hosts, **seen} if self._partly_seen else {**self._hosts, **seen}
        if self.report.outcome:
            return self._wind_up(failures)
        step, self._step = self._step, None
        unlocked, self._locking = [name for name in self._locking if name in seen and not seen[name].seen], ()
        failures = failures or [f"{name}: {seen[name].unseen}" for name in unlocked]
        if step:
            self._record(step, ok=not failures, now=now)
        if failures:
            return self._fail(step, failures)
        return self._decide(now)

    def _cluster(self) -> Cluster:
        observed, done = ownership.observation(self._hosts, self.inventory), {step.key for step in self._done}
        return Cluster(observed, self.inventory, self.settings, done, self.offered)

    def _state(self) -> str:
        return (
            _report.state(self._cluster()) if self.report.steps and self.report.failed and self._hosts else ""
        )

    def _decide(self, now: float) -> Turn | None:
        cluster = self._cluster()
        self.warn(list(untested.warnings(cluster)))
        others = [h for h in cluster.seen if h.lock and h.lock["live"] and h.lock["run"] != self.id]
        if others and (self.report.check_mode or self.goal.read_only):
            self.warn([f"Another run holds the lock on {others[0].name}, so this may soon be out of date."])
        elif others and not self._waited:
            self._waited = True
            waiting = ops.AwaitLock(self.id, self.settings.timeout + self.settings.lock_ttl)
            calls = [[Call(host.name, waiting)] for host in others]
            return Turn("Wait for the lock of an earlier run", calls, self.begin().observe)

        unasked = [name for name in self.goal.further_workers(cluster) if name not in self._hosts]
        if unasked:
            return Turn("Observe the workers", observe=unasked)

        plan = self.goal.plan_for(cluster)
        partly_seen, self._partly_seen = self._partly_seen, False
        if partly_seen and not (plan.steps and plan.steps[0].reach <= Reach.HARMLESS):
            return Turn("Observe the cluster", observe=self.inventory.core)
        inquiry, self._inquiry = self._inquiry, None
        if plan.steps and plan.steps[0].is_inquiry:
            if inquiry == plan.steps[0]:
                return self._end("failed", [f"This step did not take effect: {inquiry.title}."])
            inquiry = self._inquiry = plan.steps[0]
            return Turn(inquiry.title, inquiry.sequences, self.inventory.core)
        # A step that is planned again straight after it was taken has had no effect.
        stuck = plan.steps and self._done and _same(plan.steps[0], self._done[-1])
        wait = self._settle(cluster, now) if plan.refusals or stuck else None
        if wait:
            return wait
        if stuck:
            return self._end("failed", [f"This step did not take effect: {plan.steps[0].title}."])
        if plan.refusals:
            return self._end("refused", plan.refusals)
        self._show(plan)
        if plan.conditions:
            self.report.conditions = list(map(output.as_json, plan.conditions))
            self.report.overview = asdict(plan.overview) if plan.overview else {}
            above = f"{output.summary(plan.overview)}\n\n" if plan.overview else ""
            self.messages.append(above + output.table(plan.conditions))
            errors = [f"{c.host or 'cluster'}: {c.type}" for c in plan.conditions if c.severity == ERROR]
            return self._end("unhealthy" if errors else "healthy", errors)
        expected = self.settings.expect_plan
        if not self._done:
            self._reviewed = {step.key for step in plan.steps} if plan.digest == expected else set()
        unreviewed = [
            s for s in plan.steps if s.key not in self._reviewed and not (self._done and s.is_quiet)
        ]
        if expected and unreviewed:
            error = (
                f"The plan is now {plan.digest}, not {expected}. Review it, and update quorate_expect_plan."
            )
            return self._end("refused", [error])
        return self._follow(plan, now)

    def _settle(self, cluster: Cluster, now: float) -> Turn | None:
        """Another look, for as long as time alone may lift a refusal."""
        hosts = list(map(cluster.host, cluster.wanted))
        waited = now - max(self._since, self.report.started)
        interval = min(waited / 3, _LONGEST_INTERVAL)
        look = Turn("Wait for the cluster to settle", observe=self.inventory.core, interval=interval)
        overtime = waited - _SETTLING_SECONDS
        if overtime < 0:
            stirred = any(not step.is_quiet for step in self._done)
            return look if stirred or any(map(nodes.is_recovering, hosts)) else None
        late = [host.name for host in hosts if overtime < nodes.back_off(host)]
        why = "a component lost its lease or its API server. The kubelet may take 5 minutes to restart it."
        self.warn([f"{name}: {why}" for name in late])
        return look if late else None

    def _follow(self, plan: Plan, now: float) -> Turn | None:
        if not plan.steps and plan.pause:
            self.report.notices.append(plan.pause)
            return self._end("stopped")
        if not plan.steps:
            # A host that was away when the last run ended still has that run's expired lock.
            may_write = not (self.report.check_mode or self.goal.read_only)
            self._locked |= may_write and any(host.lock for host in self._hosts.values())
            return self._end("converged")
        allowed = self._allowed(plan)
        if not allowed and not self._done and self.settings.max_steps:
            least = min(_safe_points(plan))
            error = f"The first safe point to stop at is after step {least}. Raise quorate_max_steps to that."
            return self._end("refused", [error])
        if self.report.check_mode or plan.withheld:
            self.report.notices.append(plan.withheld or "Nothing was changed, because of --check.")
            return self._end("planned")
        is_late = now >= (self.settings.deadline or math.inf) and self._may_stop_before(plan)
        if is_late or not allowed:
            cause = "quorate_deadline has passed" if is_late else "quorate_max_steps allows no more"
            self._why_stopped = f"{cause}. {len(plan.steps)} remain: run it again."
            return self._end("stopped")
        if not self._locked and self.inventory.core:
            return self._lock(plan.steps[0])
        step = self._step = plan.steps[0]
        self._since, self._afterword = now, self._afterword or plan.afterword
        self.messages += filter(None, [step.notice])
        title = f"Step {len(self._done) + 1} of {len(self._done) + len(plan.steps)}: {step.title}"
        touched = self._touched(step)
        self._partly_seen = (
            allowed > 1 and step.reach <= Reach.LOCAL and plan.steps[1].reach <= Reach.HARMLESS
        )
        observe = touched if self._partly_seen else {*self.inventory.core, *touched}
        return Turn(title, step.sequences, sorted(observe))

    def _lock(self, first: Step) -> Turn:
        """The first host decides between two runs. An observation then takes a lock that is free."""
        self._locked = True
        self._partly_seen = first.reach is Reach.PREPARING and not self.settings.expect_plan
        core = set(self.inventory.core)
        observe = core & self._touched(first) if self._partly_seen else core
        hosts = [name for name in self.inventory.core if self._hosts[name].seen]
        self._locking = [name for name in hosts[1:] if name in observe and not self._hosts[name].lock]
        calls = [Call(name, ops.TakeLock(**self._lock_params)) for name in hosts if name not in self._locking]
        return Turn("Take the cluster lock", [calls], sorted(observe))

    def _may_stop_before(self, plan: Plan) -> bool:
        """What an earlier run has left out of service is brought back in any case."""
        is_clear = not plan.steps[0].is_preliminary
        return is_clear and all(_is_safe_after(step, plan) for step in self._done[-1:])

    def _touched(self, step: Step) -> set[str]:
        return {call.host for sequence in step.sequences for call in sequence} & set(self._hosts)

    def _allowed(self, plan: Plan) -> int:
        """How many of the steps this run may take."""
        if self.settings.max_steps is None:
            return len(plan.steps)
        budget = self.settings.max_steps - len(self._done)
        return max((point for point in _safe_points(plan) if point <= budget), default=0)

    def _show(self, plan: Plan) -> None:
        self.warn(plan.warnings)
        keys = repr([step.key for step in (*self._done, *plan.steps)])
        if plan.steps and keys != self._shown:
            self.messages.append(_report.describe(plan, self.with_diff))
        self._shown = keys
        if not self._done:
            self.report.digest, self.report.plan = plan.digest, list(map(_report.entry, plan.steps))

    def warn(self, warnings: Sequence[str]) -> None:
        new = [warning for warning in warnings if warning not in self.report.warnings]
        self.report.warnings += new
        self.messages += [f"Warning: {warning}" for warning in new]

    def _record(self, step: Step, *, ok: bool, now: float) -> None:
        timing = {"started": self._since, "seconds": round(now - self._since, 1)}
        self.report.steps.append({**_report.entry(step), "ok": ok, **timing})
        self._since = now
        if not ok:
            return
        self._done.append(replace(step, sequences=(), undo=()))
        notices = [step.notice]
        self._passing += [step.notice] * step.notice_passes
        takes = any(isinstance(call.operation, ops.TakeBackup) for each in step.sequences for call in each)
        backups = self._hosts[step.subject].backups if takes else ()
        for backup in [each for each in backups if each.run == self.id][:1]:
            notices.append(
                f"A verified snapshot is on {step.subject}: {backup.path}. To go back to it, run restore.yml "
                f"with quorate_restore_from={backup.path}."
            )
            self.messages.append(notices[-1])
        self.report.notices += [each for each in notices if each and each not in self.report.notices]

    def _fail(self, step: Step | None, failures: Sequence[str]) -> Turn | None:
        if not step:
            return self._end("refused", failures)
        errors = [f"{step.title}: {failure}" for failure in failures]
        if not step.undo:
            return self._end("failed", errors)
        self.report.outcome, self.report.errors, self._undoing = "failed", errors, step
        return Turn("Undo the step that failed", [step.undo], self.inventory.core)

    def _end(self, outcome: str, errors: Sequence[str] = ()) -> Turn | None:
        self.report.outcome, self.report.errors = outcome, list(errors)
        if outcome == "converged":
            self.report.notices = [each for each in self.report.notices if each not in self._passing]
        return self._wind_up(())

    def _wind_up(self, failures: Sequence[str]) -> Turn | None:
        if self._undoing:
            undone, self._undoing = self._undoing.undone, None
            self.report.errors += [f"It was not wholly undone: {f}" for f in failures] or [undone]
        if self._locked:
            self._locked = False
            hosts = [name for name in self.inventory.core if self._hosts[name].seen]
            # A worker has the lock of an earlier run that was removing it.
            hosts += [name for name, host in self._hosts.items() if host.lock and name not in hosts]
            calls = [[Call(name, ops.ReleaseLock(self.id))] for name in hosts]
            return Turn(RELEASE, calls)
        self.report.notices += filter(None, [self._afterword])
        self.messages.append(self.report.summary(self._why_stopped, self._state()))
        return None

    @property
    def _lock_params(self) -> ops.Holder:
        return {"run": self.id, "owner": self.owner, "ttl": self.settings.lock_ttl}


def _same(one: Step, other: Step) -> bool:
    return (one.key, one.title) == (other.key, other.title)


def _safe_points(plan: Plan) -> list[int]:
    """After how many steps a run may end: not halfway through a removal, nor passing through two voters."""
    return [n for n, step in enumerate(plan.steps, 1) if n == len(plan.steps) or _is_safe_after(step, plan)]


def _is_safe_after(step: Step, plan: Plan) -> bool:
    return step.may_stop and (step.voters != 2 or plan.steps[-1].voters == 2)
