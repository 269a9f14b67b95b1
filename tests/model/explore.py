"""Every state that a job can reach within a budget of faults, searched with the real planner."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace

from plugins.plugin_utils._steps import Plan, Step

from . import goals, invariants
from .calls import Failed, Part, perform, split
from .observe import CLEAR, Blind
from .situation import Situation
from .world import World

_MOST_STEPS = 80


class CounterExample(AssertionError):
    def __init__(self, problem: str, trace: Iterable[str]) -> None:
        super().__init__("\n  ".join([problem, *trace]))
        self.problem = problem


@dataclass(frozen=True)
class _State:
    world: World
    faults: int
    trace: tuple[str, ...] = ()
    # The step in hand, what is left of it, and what follows if that fails.
    step: Step | None = None
    parts: tuple[Part, ...] = ()
    undo: tuple[Part, ...] = ()
    # Whether a fault has struck since the observation.
    overtaken: bool = False
    blind: Blind = CLEAR

    @property
    def misled(self) -> bool:
        return self.overtaken or self.blind != CLEAR

    @property
    def key(self) -> Hashable:
        work = repr([part.call for part in self.parts]), len(self.parts), len(self.undo)
        return self.world.key(), work, self.overtaken, self.blind

    def then(self, event: str, world: World, cost: int = 0) -> _State:
        return replace(self, world=world, faults=self.faults - cost, trace=(*self.trace, event))

    def at_rest(self) -> _State:
        return _State(self.world, self.faults, self.trace, blind=self.blind)


class Explorer:
    def __init__(self, asked: Situation) -> None:
        self.asked = asked
        self.states = 0
        self.judge = invariants if asked.playbook == "scale" else goals
        self._plans: dict[Hashable, Plan] = {}
        self._ends_well: set[Hashable] = set()
        self._dead_for_good = {name for name, machine in asked.world.machines.items() if not machine.up}

    def explore(self, faults: int) -> None:
        """Raises CounterExample. A run that has ended is run again, so only faults end a path."""
        queue, best = deque([_State(self.asked.world, faults)]), dict[Hashable, int]()
        while queue:
            state = queue.popleft()
            key = state.key
            if best.get(key, -1) >= state.faults:
                continue
            best[key] = state.faults
            if not state.parts:
                self.finish(state.world, (*state.trace, *["all is known again"] * state.misled))
                self._finish_healed(state)
            queue.extendleft(filter(None, [self._carry_out(state) if state.parts else self._decide(state)]))
            queue.extend(self._faults(state) if state.faults else ())
            if state.blind != CLEAR and not state.parts:
                queue.append(replace(state.then("all is known again", state.world), blind=CLEAR))
        self.states = len(best)

    def finish(self, world: World, trace: tuple[str, ...] = ()) -> None:
        """With no further fault, one run ends in the goal or in a justified refusal."""
        state: _State | None = _State(world, 0, trace)
        passed = []
        while state and (key := state.world.key()) not in self._ends_well:
            passed.append(key)
            if len(passed) > _MOST_STEPS or key in passed[:-1]:
                raise CounterExample("the run does not end", state.trace)
            state = self._decide(state)
            while state and state.parts:
                state = self._carry_out(state)
            if state and state.trace[-1].startswith("failed"):
                break
        self._ends_well.update(passed)

    def _finish_healed(self, state: _State) -> None:
        down = [n for n, m in state.world.machines.items() if not m.up and n not in self._dead_for_good]
        if down:
            world = state.world.copy()
            world.revive(*down)
            self.finish(world, (*state.trace, f"FAULT HEALS: {', '.join(down)}"))

    def _decide(self, state: _State) -> _State | None:
        world, blind = state.world, state.blind
        key = replace(world, leader="", backends=frozenset()).key(), blind
        if key not in self._plans:
            try:
                self._plans[key] = self.asked.plan(world, blind)
            except Exception as error:
                raise CounterExample(f"the planner crashes: {error!r}", state.trace) from error
        plan = self._plans[key]
        if plan.refusals:
            if blind == CLEAR and not any(self.judge.obstacles(self.asked, world)):
                raise CounterExample(f"unjustified refusal: {plan.refusals[0]}", state.trace)
            return None
        if not plan.steps:
            warned = blind.part == "ssh" and any(blind.host in warning for warning in plan.warnings)
            for problem in () if warned else self.judge.shortfalls(self.asked, world):
                raise CounterExample(f"11: the run ends well, but {problem}", state.trace)
            return None
        step = plan.steps[0]
        begun = state.then(f"step: {step.title}", world)
        return replace(begun, step=step, parts=split(step.threads), undo=split([step.undo]))

    def _carry_out(self, state: _State) -> _State:
        part, world, step = state.parts[0], state.world.copy(), state.step
        try:
            perform(world, part)
        except Failed as failure:
            after = state.then(f"failed: {part}: {failure}", world)
            if not state.misled and not any(self.judge.obstacles(self.asked, world)):
                raise CounterExample(f"a module had to refuse: {failure}", after.trace) from None
            return replace(after, step=None, parts=state.undo, undo=(), overtaken=True)
        after = replace(state.then(f"    {part}", world), parts=state.parts[1:])
        for check in [self.judge.broken_by] + [self.judge.misjudged] * (not state.overtaken):
            for problem in check(self.asked, state.world, world, part.host):
                raise CounterExample(problem, after.trace)
        if after.parts:
            return after
        if not step:
            return after.then("failed, and undone", world).at_rest()
        if (
            step.voters
            and not state.misled
            and (step.voters, step.margin) != (len(world.voters), world.margin)
        ):
            raise CounterExample(f"the plan promised {step.voters} voters, margin {step.margin}", after.trace)
        return after.at_rest()

    def _faults(self, state: _State) -> Iterator[_State]:
        def changed(event: str) -> _State:
            after = state.then(f"FAULT: {event}", state.world.copy(), cost=1)
            return replace(after, overtaken=bool(state.parts))

        if state.parts:
            yield changed("the run dies").at_rest()
        late = changed("the run dies, and an hour passes").at_rest()
        late.world.wait_an_hour()
        yield late
        for name, machine in state.world.machines.items():
            # One that has been replaced at its address is gone.
            if sum(other.address == machine.address for other in state.world.machines.values()) == 1:
                after = changed(f"{name} {'dies' if machine.up else 'comes back'}")
                (after.world.kill if machine.up else after.world.revive)(name)
                yield after
            for part in ("ssh", "member", "api") if machine.up and not (state.parts or state.misled) else ():
                if part == "ssh" or (machine.data if part == "member" else machine.pods):
                    yield replace(changed(f"{part} of {name} is unknown"), blind=Blind(part, name))
        # Only a removal asks who leads.
        if state.parts and state.parts[0].call.tasks == "etcd_member/remove" and state.world.leader:
            for voter in state.world.live_voters:
                after = state.then(f"{voter.name} takes the lead", state.world.copy(), cost=1)
                after.world.leader = voter.id
                yield after
