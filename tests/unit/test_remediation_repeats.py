"""Run from cron against an failure that stays, remediation does not remove and snapshot time after time."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable

import pytest

from tests.model import drive
from tests.model.calls import Failed, Part
from tests.model.leaving_stories import REBUILT
from tests.model.mending_stories import ETCD, NOW, SCHEDULER, hung, recorded, remediate
from tests.model.situation import LAYOUTS, Situation
from tests.model.world import PLANE

RUNS, INTERVAL = 12, 900


def _cron(
    asked: Situation, illness: frozenset[str], before: Callable[[Part], object] = lambda part: None
) -> Counter[str]:
    """The steps of three hours, by kind. Whatever a run does, the next finds the third host unhealthy."""
    kinds: Counter[str] = Counter()
    for _ in range(RUNS):
        asked.machine(asked.host(3), broken=illness)
        kinds.update(step["kind"] for step in drive.run(asked, before=before)[0].report.steps)
        asked.facts(clock=asked.world.clock + INTERVAL)
        for machine in asked.world.machines.values():
            machine.snapshots = tuple(each._replace(age=each.age + INTERVAL) for each in machine.snapshots)
    return kinds


def _failing(call: str) -> Callable[[Part], None]:
    def before(part: Part) -> None:
        if str(part).startswith(call):
            raise Failed("it timed out")

    return before


def _first(asked: Situation) -> str:
    return asked.plan().steps[0].title


@pytest.mark.parametrize("fails", ["nothing", "start_control_plane"])
def test_a_healthy_voter_is_removed_once(fails: str) -> None:
    asked = remediate()
    kinds = _cron(asked, SCHEDULER, _failing(fails))
    assert (kinds["begin_remedy"], kinds["snapshot"], kinds["remove_member"]) == (RUNS, 1, 1)
    assert len(asked.world.live_voters) == 3
    assert _first(asked.machine("cp3", broken=SCHEDULER).spare("cp4")).startswith("Begin to replace cp3")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_member_that_keeps_failing_is_rebuilt_once_an_hour(layout: str) -> None:
    kinds = _cron(remediate(layout), ETCD)
    assert (kinds["snapshot"], kinds["remove_member"]) == (3, 3)


def test_a_drain_that_keeps_failing_is_retried_at_once_and_then_once_an_hour() -> None:
    kinds = _cron(remediate(), SCHEDULER, _failing("drain"))
    assert (kinds["snapshot"], kinds["stop_control_plane"]) == (4, 4)


@pytest.mark.parametrize(
    "loss",
    [lambda asked: asked.reinstall(3), lambda asked: asked.machine("cp3", pods=(PLANE | ETCD) - SCHEDULER)],
    ids=["its data", "a manifest"],
)
def test_what_only_a_rebuild_brings_back_gets_another(loss: Callable[[Situation], Situation]) -> None:
    assert _first(loss(recorded(remediate(), cp3={**REBUILT, "rebuilt": NOW - 60}))).startswith(
        "Begin to rebuild cp3"
    )


def test_a_new_count_forgets_the_rebuild() -> None:
    long_ago = {"attempted": NOW - 9000, "remedy": "restart", "rebuilt": NOW - 9900}
    asked = recorded(remediate(), cp3=long_ago).machine("cp3", broken=SCHEDULER)
    drive.run(asked)
    assert _first(asked).startswith("Begin to rebuild cp3")


def test_the_record_of_the_first_release_tells_of_its_rebuild() -> None:
    stored = {"unhealthy_since": NOW - 90, "attempted": NOW - 60, "retries": 1, "remedy": "rebuild"}
    stored |= {"active": False, "member": "f3", "replaces": "", "paused": False}
    asked = hung(remediate()).facts(ledger=json.dumps({"hosts": {"cp3": stored}}))
    assert _first(asked) == "Begin to restart cp3 (attempt 3)"
