"""Every state that a job can reach within a budget of faults, searched with the real planner."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable
from dataclasses import replace

from . import faults, remedies
from .observe import CLEAR
from .progress import RUN_FAILED, Progress
from .situation import Situation
from .state import CounterExample, State
from .world import World

_MOST_STEPS = 120


class Explorer:
    def __init__(self, asked: Situation) -> None:
        self.asked = asked
        self.states = 0
        self._progress = Progress(asked)
        self._ends_well: set[Hashable] = set()
        self._dead_for_good = {name for name, machine in asked.world.machines.items() if not machine.up}

    def explore(self, budget: int) -> None:
        """Raises CounterExample. A run that has ended is run again, so only faults end a path."""
        queue, best = deque([State(self.asked.world, budget)]), dict[Hashable, int]()
        while queue:
            state = queue.popleft()
            key = state.key
            if best.get(key, -1) >= state.faults:
                continue
            best[key] = state.faults
            if not state.parts:
                self._finish_from(state)
            queue.extendleft(filter(None, [self._progress.next(state)]))
            queue.extend(faults.every(state) if state.faults else ())
            if state.blind != CLEAR and not state.parts:
                queue.append(replace(state.then("all is known again"), blind=CLEAR))
            elif state.done and not state.parts:
                # This costs nothing of the budget, so that it comes on top of any other fault.
                queue.append(state.then("the run dies").between_runs())
        self.states = len(best)

    def finish(self, world: World, trace: tuple[str, ...] = ()) -> None:
        """With no further fault, running again ends in the goal or in a justified refusal."""
        state: State | None = State(world, 0, trace)
        passed = []
        while state and (key := (state.world.key(), state.done)) not in self._ends_well:
            passed.append(key)
            if len(passed) > _MOST_STEPS or key in passed[:-1]:
                raise CounterExample("the run does not end", state.trace)
            state = self._progress.next(state)
            while state and state.parts:
                state = self._progress.next(state)
            if state and state.trace[-1] == RUN_FAILED and self._progress.is_hindered(state):
                break
        self._ends_well.update(passed)

    def _finish_from(self, state: State) -> None:
        self.finish(state.world, (*state.trace, "a new run begins, and sees all"))
        # The return of a host that is being replaced is a fault of its own.
        gone = self._dead_for_good | remedies.replaced(state.world)
        down = [name for name, machine in state.world.machines.items() if not machine.up and name not in gone]
        if down:
            world = state.world.copy()
            world.revive(*down)
            self.finish(world, (*state.trace, f"FAULT HEALS: {', '.join(down)}"))
