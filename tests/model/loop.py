"""The invariants that the real loop keeps, and no planner: the lock, and what follows a failure."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from dataclasses import replace

from plugins.module_utils._contract import operations as ops
from plugins.plugin_utils._engine.run import Run, Turn

from . import drive
from .calls import Failed, Part, split
from .situation import Situation
from .state import CounterExample
from .world import World


def check(job: Situation) -> int:
    """One run, in which each step also fails once and meets a rival. Returns how many steps it took."""
    asked = replace(job, world=job.world.copy())
    loop = drive.loop_of(asked)
    turn: Turn | None = loop.begin()
    titles: list[str] = []
    while turn:
        titles.append(turn.title)
        if _changes(turn):
            problems = [*_unlocked(asked), *_rival(asked), *_failure(asked, loop, turn, len(titles))]
            if problems:
                raise CounterExample("; ".join(problems), titles)
        turn = drive.take(loop, asked, turn, len(titles))
    for problem in _left_locked(asked.world):
        raise CounterExample(problem, titles)
    if loop.report.outcome == "converged":
        parts: list[Part] = []
        drive.run(asked, before=parts.append)
        if parts:
            raise CounterExample(f"11: a second run calls {parts[0]}", titles)
    return len(loop.report.steps)


def _changes(turn: Turn) -> bool:
    return any(
        not isinstance(part.call.operation, ops.AwaitLock | ops.TakeLock | ops.ReleaseLock)
        for part in split(turn.sequences)
    )


def _unlocked(asked: Situation) -> Iterator[str]:
    for name in asked.inventory.core:
        if asked.world.machines[name].up and not asked.world.machines[name].lock:
            yield f"9: a step is taken while {name} is not locked"


def _left_locked(world: World) -> Iterator[str]:
    yield from (f"9: {name} is left locked" for name, machine in world.machines.items() if machine.lock)


def _rival(asked: Situation) -> Iterator[str]:
    twin = replace(asked, world=asked.world.copy())
    outcome = drive.run(twin, name="rival")[0].report.outcome
    if outcome != "refused" or twin.world != asked.world:
        yield f"9: a second run at the same time is not kept out, and ends as {outcome}"


def _failure(asked: Situation, loop: Run, turn: Turn, number: int) -> Iterator[str]:
    twin, loop, parts = replace(asked, world=asked.world.copy()), copy.deepcopy(loop), split(turn.sequences)

    def last_fails(part: Part) -> None:
        if part == parts[-1]:
            raise Failed("the gate is not passed")

    following = drive.take(loop, twin, turn, number, last_fails)
    failed, own = twin.world.copy(), {loop.report.steps[-1]["subject"], *(part.host for part in parts)}
    while following:
        following = drive.take(loop, twin, following, number := number + 1)
        for name, machine in twin.world.machines.items():
            if name not in own and replace(machine, lock="") != replace(failed.machines[name], lock=""):
                yield f"5: {name} is changed after a gate has failed"
                return
    if loop.report.outcome != "failed":
        yield f"11: a step has failed, and the run ends as {loop.report.outcome}"
    yield from _left_locked(twin.world)
