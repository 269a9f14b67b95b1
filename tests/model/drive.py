"""Carrying out plans and whole runs on a world, with no search."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from plugins.module_utils._contract.observation import Host
from plugins.plugin_utils._engine.report import Report
from plugins.plugin_utils._engine.run import Run, Turn

from .calls import Failed, Part, perform, split
from .situation import Situation

_MOST_TURNS = 200
TURN_SECONDS = 10


def interruptions(asked: Situation) -> Iterator[tuple[Part, Situation]]:
    """The situation after each part of each call of a run."""
    world, done = asked.world.copy(), set[tuple[str, str]]()
    for _ in range(_MOST_TURNS):
        steps = asked.plan(world, done=done).steps
        if not steps:
            return
        for part in split(steps[0].sequences):
            perform(world, part)
            yield part, replace(asked, world=world.copy())
        done.add(steps[0].key)
    raise AssertionError("the run does not end")


def until(asked: Situation, last: str) -> Situation:
    """As a run leaves it that dies after that part, such as `add_learner on cp1`."""
    return next(situation for part, situation in interruptions(asked) if str(part) == last)


def loop_of(asked: Situation, name: str = "this", check_mode: bool = False) -> Run:
    return Run(name, "a test", asked.inventory, asked.settings, Report(asked.playbook, check_mode, 0))


def take(
    loop: Run,
    asked: Situation,
    turn: Turn,
    number: float,
    before: Callable[[Part], object] = lambda part: None,
) -> Turn | None:
    """One turn of the real loop, on the situation's own world."""
    assert number < _MOST_TURNS, turn.title
    failures = []
    for sequence in turn.sequences:
        try:
            for part in split([sequence]):
                before(part)
                perform(asked.world, part)
        except Failed as failure:
            failures.append(str(failure))
    seen = {name: _observe(loop, asked, name) for name in turn.observe}
    return loop.advance(seen, failures, TURN_SECONDS * number)


def _observe(loop: Run, asked: Situation, name: str) -> Host:
    """It takes a lock that is free, and is turned away by another run's."""
    machine, holder = asked.world.machines[name], loop.question(name).lock
    if holder and machine.up:
        if machine.lock not in ("", holder["run"]):
            return Host(name, unseen="Another run is working on this cluster")
        machine.lock = holder["run"]
    return asked.report(asked.world, name)


def run(
    asked: Situation,
    *,
    name: str = "this",
    check_mode: bool = False,
    before: Callable[[Part], object] = lambda part: None,
) -> tuple[Run, list[str]]:
    """A whole run. Returns its loop, and the titles of its turns."""
    loop = loop_of(asked, name, check_mode)
    turn: Turn | None = loop.begin()
    titles: list[str] = []
    while turn:
        titles.append(turn.title)
        turn = take(loop, asked, turn, len(titles), before)
    return loop, titles
