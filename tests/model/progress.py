"""How a run goes on while no fault strikes, with the real planner. Each move is judged."""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import replace
from types import ModuleType

from plugins.plugin_utils._plan.steps import Plan, Step

from . import goals, guards, invariants, promises, remedies
from .calls import Failed, perform, split
from .observe import CLEAR
from .situation import Situation
from .state import CounterExample, Memory, Move, State
from .world import World

RUN_FAILED = "the run has failed"
_TRACELESS = {("remediate", "restart"), ("upgrade", "check_v2_store"), ("reconfigure", "soak")}
# Running these again does the work again.
_EVERY_TIME = ("maintain", "rotate", "restart")


def judge_of(asked: Situation) -> ModuleType:
    """Each has `broken_by`, `misjudged`, `obstacles` and `shortfalls`."""
    return {"scale": invariants, "remediate": remedies}.get(asked.playbook, goals)


def remembered(playbook: str, step: Step, world: World) -> Memory:
    """As much of a step as can change a later plan. States that differ only in the rest are one."""
    if playbook == "upgrade" and step.kind.startswith("upgrade_") and not world.has_fresh_snapshot:
        return frozenset({(step.kind, "")})
    if playbook == "remediate" and step.kind == "end_remedy":
        # Which remedies have begun is asked only once they are over.
        return frozenset({("begin_remedy", step.subject)})
    return frozenset({step.key} if (playbook, step.kind) in _TRACELESS or playbook in _EVERY_TIME else ())


def failed(state: State, why: str) -> State:
    """The next part fails. The step's undo follows, unless it is that which fails."""
    assert state.step
    after = state.then(f"failed: {state.parts[0]}: {why}")
    if state.undoing or not state.step.undo:
        return _run_ends(after, RUN_FAILED)
    return replace(after, parts=split([state.step.undo]), undoing=True, overtaken=True)


def _run_ends(state: State, event: str) -> State:
    """What was unknown to this run is known to the next."""
    return replace(state.then(event).between_runs(), blind=CLEAR)


class Progress:
    def __init__(self, asked: Situation) -> None:
        self.asked = asked
        self.judge = judge_of(asked)
        self._plans: dict[Hashable, Plan] = {}

    def next(self, state: State) -> State | None:
        """None once a run that has taken no step ends. Raises CounterExample."""
        return self._carry_out(state) if state.parts else self._decide(state)

    def is_hindered(self, state: State) -> bool:
        return any(self.judge.obstacles(self.asked, state.world))

    def _plan(self, state: State) -> Plan:
        # Only the planners that restart members ask which of them leads.
        leader = "" if self.asked.playbook in ("scale", "remediate") else state.world.leader
        key = replace(state.world, leader=leader, backends=frozenset()).key(), state.blind, state.done
        if key not in self._plans:
            try:
                self._plans[key] = self.asked.plan(state.world, state.blind, state.done)
            except Exception as error:
                raise CounterExample(f"the planner crashes: {error!r}", state.trace) from error
        return self._plans[key]

    def _decide(self, state: State) -> State | None:
        plan, world, blind = self._plan(state), state.world, state.blind
        if plan.steps and not plan.refusals:
            step = plan.steps[0]
            return replace(state.then(f"step: {step.title}"), step=step, parts=split(step.sequences))
        if plan.refusals:
            tried = any(
                kind == "begin_remedy" and remedies.needs_remedy(self.asked, world, name)
                for kind, name in state.done
            )
            if blind == CLEAR and not tried and not self.is_hindered(state):
                raise CounterExample(f"unjustified refusal: {plan.refusals[0]}", state.trace)
        elif not (blind.part == "ssh" and any(blind.host in warning for warning in plan.warnings)):
            for problem in self.judge.shortfalls(self.asked, world):
                raise CounterExample(f"11: the run ends well, but {problem}", state.trace)
        is_over = self.asked.playbook in _EVERY_TIME and not plan.refusals
        return _run_ends(state, "the run ends") if state.done and not is_over else None

    def _carry_out(self, state: State) -> State:
        part, world, step = state.parts[0], state.world.copy(), state.step
        assert step
        try:
            with guards.seeing(state.blind):
                perform(world, part)
        except Failed as failure:
            after = failed(replace(state, world=world), str(failure))
            in_vain = step.kind == "restart" and remedies.is_beyond_restart(world, part.host)
            if not (state.misled or in_vain or self.is_hindered(after)):
                raise CounterExample(f"a module had to refuse: {failure}", after.trace) from None
            return after
        if self.asked.settings.remediation_max_retry is None:
            # With no limit, one retry is as good as many, and a host beyond help has finitely many states.
            world.ledger = re.sub(r'"retries": [1-9]\d*', '"retries": 1', world.ledger)
        after = replace(state.then(f"    {part}", world), parts=state.parts[1:])
        move = Move(state.world, world, part.host, step, state.blind)
        checks = [self.judge.broken_by, promises.unasked_changes]
        for check in checks + [self.judge.misjudged] * (not state.overtaken):
            for problem in check(self.asked, move):
                raise CounterExample(problem, after.trace)
        # A gate that an earlier run left open says nothing against a member that was seen healthy since.
        restarted = [
            n
            for n, each in world.machines.items()
            if "etcd" in each.pending - state.world.machines[n].pending
        ]
        gated = {world.machines[name].data for name in restarted}
        starting = [voter for voter in world.live_voters if voter.id in gated]
        if step.margin_during and not state.misled and world.margin - len(starting) < step.margin_during:
            raise CounterExample(f"2: the plan promised margin {step.margin_during} meanwhile", after.trace)
        return after if after.parts else self._end_step(after, step)

    def _end_step(self, state: State, step: Step) -> State:
        world = state.world
        if state.undoing:
            if step.kind in ("join_member", "promote") and world.voters != list(world.members):
                raise CounterExample("1: a join that failed leaves its learner", state.trace)
            return _run_ends(state, RUN_FAILED)
        promised = step.voters, step.margin
        if step.voters and not state.misled and promised != (len(world.voters), world.margin):
            raise CounterExample(
                f"2: the plan promised {step.voters} voters, margin {step.margin}", state.trace
            )
        return replace(state.between_steps(), done=state.done | remembered(self.asked.playbook, step, world))
