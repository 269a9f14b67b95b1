"""What holds for every plan, on seeded clusters of up to seven members."""

from __future__ import annotations

import copy
from dataclasses import replace

import pytest

from plugins.plugin_utils._cluster.cluster import Cluster
from plugins.plugin_utils._cluster.merging import Observation
from plugins.plugin_utils._goals.scale import goal
from plugins.plugin_utils._plan.steps import Plan
from tests.model import invariants, jobs
from tests.model.calls import perform, split
from tests.model.situation import LAYOUTS, Situation

JOBS = dict([*map(jobs.sample, range(100, 140)), *(job for each in LAYOUTS for job in jobs.every(each, 3))])
each_job = pytest.mark.parametrize("asked", JOBS.values(), ids=JOBS)


def _outline(plan: Plan) -> list[object]:
    """All that an operator reviews."""
    return [replace(step, sequences=(), undo=()) for step in plan.steps]


@each_job
def test_the_next_plan_is_the_rest_and_the_last_is_empty(asked: Situation) -> None:
    world = asked.world.copy()
    plan = asked.plan(world)
    assert not plan.refusals
    while plan.steps:
        for part in split(plan.steps[0].sequences):
            perform(world, part)
        rest, plan = _outline(plan)[1:], asked.plan(world)
        assert (_outline(plan), plan.refusals) == (rest, ())
    assert list(invariants.shortfalls(asked, world)) == []
    world.wait_an_hour()
    assert replace(asked.plan(world), warnings=()) == Plan([])


@each_job
def test_an_api_server_restarts_at_most_once(asked: Situation) -> None:
    steps = [s for s in asked.plan().steps if s.kind in ("repoint_apiserver", "start_control_plane")]
    starts = [sequence[0].host for step in steps for sequence in step.sequences]
    assert sorted(starts) == sorted(set(starts))


@each_job
def test_planning_leaves_the_picture_alone_and_ignores_the_order_of_hosts(asked: Situation) -> None:
    names = [*asked.inventory.core, *goal.workers_to_observe(asked.inventory, asked.settings)]
    observed = Observation.of({name: asked.report(asked.world, name) for name in reversed(names)})
    before = copy.deepcopy(observed)
    assert goal.plan(Cluster(observed, asked.inventory, asked.settings)) == asked.plan()
    assert observed == before
