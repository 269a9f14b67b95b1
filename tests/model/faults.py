"""What may go wrong, between any two steps and between any two parts of one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from .observe import Blind
from .progress import failed
from .state import State


def every(state: State) -> Iterator[State]:
    for kind in KINDS:
        yield from kind(state)


def _struck(state: State, event: str) -> State:
    after = state.then(f"FAULT: {event}", state.world.copy(), cost=1)
    return replace(after, overtaken=bool(state.parts))


def run_dies(state: State) -> Iterator[State]:
    if state.step or state.done:
        yield _struck(state, "the run dies").between_runs()
    late = _struck(state, "the run dies, and an hour passes").between_runs()
    late.world.wait_an_hour()
    yield late


def host_dies_or_returns(state: State) -> Iterator[State]:
    machines = state.world.machines
    for name, machine in machines.items():
        # One that has been replaced at its address is gone.
        if sum(other.address == machine.address for other in machines.values()) == 1:
            after = _struck(state, f"{name} {'dies' if machine.up else 'comes back'}")
            (after.world.kill if machine.up else after.world.revive)(name)
            yield after


def leadership_moves(state: State) -> Iterator[State]:
    for voter in state.world.live_voters if state.world.leader else ():
        if voter.id != state.world.leader:
            # It excuses nothing, so the state does not count as overtaken.
            after = state.then(f"FAULT: {voter.name} takes the lead", state.world.copy(), cost=1)
            after.world.leader = voter.id
            yield after


def something_is_unknown(state: State) -> Iterator[State]:
    """Between steps the observation misses it. Inside one, the module that cannot see it fails."""
    if state.parts:
        yield failed(_struck(state, "a module gets no answer"), "timed out")
    elif not state.misled:
        for name, machine in state.world.machines.items():
            has = {"ssh": True, "member": bool(machine.data), "api": bool(machine.pods)}
            for part in (part for part in has if machine.up and has[part]):
                yield replace(_struck(state, f"{part} of {name} is unknown"), blind=Blind(part, name))


KINDS = (run_dies, host_dies_or_returns, leadership_moves, something_is_unknown)
