"""Carrying out plans and whole runs on a world, with no search."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from plugins.plugin_utils._report import Report
from plugins.plugin_utils._run import Run, Turn
from plugins.plugin_utils._steps import Step

from .calls import Failed, Part, perform, split
from .situation import Situation

_MOST_TURNS = 200
TURN_SECONDS = 10


def interruptions(asked: Situation) -> Iterator[tuple[Part, Situation]]:
    """The situation after each part of each call of a run."""
    world, done = asked.world.copy(), list[Step]()
    for _ in range(_MOST_TURNS):
        steps = asked.plan(world, done=done).steps
        if not steps:
            return
        for part in split(steps[0].threads):
            perform(world, part)
            yield part, replace(asked, world=world.copy())
        done.append(steps[0])
    raise AssertionError("the run does not end")


def until(asked: Situation, last: str) -> Situation:
    """As a run leaves it that dies after that part, such as `add_learner on cp1`."""
    return next(situation for part, situation in interruptions(asked) if str(part) == last)


def run(
    asked: Situation, *, check_mode: bool = False, before: Callable[[Part], object] = lambda part: None
) -> tuple[Run, list[str]]:
    """The real loop, on the situation's own world. Returns it, and the titles of its turns."""
    loop = Run("this", "a test", asked.inventory, asked.settings, Report(asked.playbook, check_mode, 0))
    turn: Turn | None = loop.begin()
    titles: list[str] = []
    while turn:
        titles.append(turn.title)
        assert len(titles) < _MOST_TURNS, titles[-5:]
        failures = []
        for thread in turn.threads:
            try:
                for part in split([thread]):
                    before(part)
                    perform(asked.world, part)
            except Failed as failure:
                failures.append(str(failure))
        seen = {name: asked.report(asked.world, name) for name in turn.observe}
        turn = loop.advance(seen, failures, TURN_SECONDS * len(titles))
    return loop, titles
