"""A world together with how far a run has got in it, and one move from such a state to the next."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

from plugins.plugin_utils._plan.steps import Step

from .calls import Part
from .observe import CLEAR, Blind
from .world import World

Memory = frozenset[tuple[str, str]]


class CounterExample(AssertionError):
    def __init__(self, problem: str, trace: Iterable[str]) -> None:
        super().__init__("\n  ".join([problem, *trace]))
        self.problem = problem


@dataclass(frozen=True)
class Move:
    """One part of a call, as a judge sees it."""

    before: World
    after: World
    # The host that it ran on.
    actor: str
    step: Step
    blind: Blind = CLEAR


@dataclass(frozen=True)
class State:
    world: World
    # How many more may strike.
    faults: int
    trace: tuple[str, ...] = ()
    # What the run knows of the steps that it has taken.
    done: Memory = frozenset()
    # The step in hand, and what is left of it or, once it has failed, of its undo.
    step: Step | None = None
    parts: tuple[Part, ...] = ()
    undoing: bool = False
    # Whether a fault has struck since the observation.
    overtaken: bool = False
    blind: Blind = CLEAR

    @property
    def misled(self) -> bool:
        return self.overtaken or self.blind != CLEAR

    @property
    def key(self) -> Hashable:
        step = self.step and (self.step.key, len(self.step.undo))
        work = step, tuple(part.key for part in self.parts), self.undoing
        return self.world.key(), self.done, work, self.overtaken, self.blind

    def then(self, event: str, world: World | None = None, cost: int = 0) -> State:
        return replace(self, world=world or self.world, faults=self.faults - cost, trace=(*self.trace, event))

    def between_steps(self) -> State:
        return State(self.world, self.faults, self.trace, self.done, blind=self.blind)

    def between_runs(self) -> State:
        return State(self.world, self.faults, self.trace, blind=self.blind)
