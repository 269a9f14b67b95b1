"""A slice of `python -m tests.model` for upgrades and remediation, and every goal with blind spots."""

from __future__ import annotations

from dataclasses import replace

import pytest

from plugins.plugin_utils._goals.catalogue import GOALS
from tests.model import blind_spots, drive, faults, loop, remedy_jobs, upgrade_jobs
from tests.model.explore import Explorer
from tests.model.mending_stories import ETCD, NOW, SCHEDULER, hung, recorded, remediate
from tests.model.progress import Progress
from tests.model.situation import LAYOUTS
from tests.model.state import State

JOBS = dict(
    job
    for source in (upgrade_jobs, remedy_jobs)
    for layout in LAYOUTS[:2]
    for size in (1, 2, 3)
    for job in source.every(layout, size)
)
SLICE = [
    "stacked 1: upgrade through two minors",
    "stacked 2: upgrade etcd alone",
    "external 3: upgrade etcd alone",
    "stacked 1: remediate a hung scheduler",
    "stacked 2: remediate a learner",
]


def _calm(name: str) -> list[State]:
    progress, path = Progress(JOBS[name]), [State(JOBS[name].world, 1)]
    while following := progress.next(path[-1]):
        path.append(following)
    return path


@pytest.mark.parametrize("name", SLICE)
def test_no_fault_breaks_an_invariant(name: str) -> None:
    explorer = Explorer(JOBS[name])
    explorer.explore(1)
    assert explorer.states > 5 * len(_calm(name))


@pytest.mark.parametrize("name", SLICE)
def test_the_real_loop_takes_the_steps_that_the_search_does(name: str) -> None:
    asked = replace(JOBS[name], world=JOBS[name].world.copy())
    taken = [f"step: {step['title']}" for step in drive.run(asked)[0].report.steps]
    assert taken == [event for event in _calm(name)[-1].trace if event.startswith("step: ")]
    assert loop.check(JOBS[name]) == len(taken)


@pytest.mark.parametrize(
    ("layout", "size"), [("stacked", 1), ("stacked", 2), ("stacked", 3), ("external", 3)]
)
def test_no_blind_spot_breaks_an_invariant_of_any_goal(layout: str, size: int) -> None:
    jobs = dict(blind_spots.every(layout, size)).values()
    assert {asked.playbook for asked in jobs} == set(GOALS)
    busy = {asked.playbook for asked in jobs if blind_spots.explore(asked) > 20}
    assert busy >= set(GOALS) - {"health", "restore", "remediate", "backup", "verify_backup"}


def test_every_kind_of_fault_strikes_between_steps_and_inside_them() -> None:
    path = _calm("external 3: upgrade etcd alone")
    assert {bool(state.parts) for state in path} == {True, False}
    assert [kind.__name__ for state in path for kind in faults.KINDS if not any(kind(state))] == []


def test_a_restart_that_was_cut_short_is_not_resumed_once_its_member_is_removed() -> None:
    unhealthy = JOBS["external 3: remediate a corrupt member"]
    asked = recorded(
        replace(unhealthy), etcd1={"unhealthy_since": NOW - 90, "attempted": NOW - 60, "remedy": "restart"}
    )
    cut = drive.until(asked, "remove_member on etcd2").machine("etcd1", pending=ETCD)
    assert cut.plan().steps[0].kind == "clean"
    Explorer(cut).finish(cut.world)


@pytest.mark.parametrize("last", ["remove_member on cp1", "move_files_aside on cp3"])
def test_a_host_that_dies_halfway_through_the_rebuild_of_another_is_replaced(last: str) -> None:
    unhealthy = remediate(size=5).machine("cp3", broken=ETCD, crashing=ETCD).spare("cp6")
    cut = drive.until(unhealthy, last).kill(2)
    assert cut.plan().steps[0].title == "Begin to replace cp2 with cp6 (attempt 1)"
    Explorer(cut).finish(cut.world)


@pytest.mark.parametrize("active", [True, False], ids=["interrupted", "failed"])
def test_a_control_plane_that_a_rebuild_stopped_is_not_started_for_another_remedy(active: bool) -> None:
    tried = {"unhealthy_since": NOW - 90, "attempted": NOW - 60, "remedy": "restart"}
    unhealthy = recorded(remediate().machine("cp1", broken=SCHEDULER).spare("cp4"), cp1=tried)
    cut = drive.until(unhealthy, "stop_apiserver on cp1").kill(3)
    recorded(cut, cp1={**tried, "remedy": "rebuild", "member": "a1", "active": active})
    steps = cut.plan().steps
    assert steps[0].title == "Begin to replace cp3 with cp4 (attempt 1)"
    assert ("resume", "cp1") not in [step.key for step in steps]
    Explorer(cut).finish(cut.world)


def test_a_dead_external_learner_is_tied_to_its_host_only_by_a_listed_address() -> None:
    job = JOBS["external 2: remediate a learner"]
    asked = replace(job, world=job.world.copy()).kill(2)
    assert asked.plan().steps[0].title == "Begin to replace etcd2 with etcd9 (attempt 1)"
    (reason,) = replace(asked, listed={"etcd1": asked.listed["etcd1"]}).plan().refusals
    assert "is run by no host of the inventory" in reason


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_dead_host_that_comes_back_blank_while_it_is_replaced_loses_its_member(layout: str) -> None:
    dead = remediate(layout).kill(1)
    cut = drive.until(dead.spare(dead.host(4)), f"equip on {dead.host(4)}").reinstall(1)
    assert "remove_member" in [step.kind for step in cut.plan().steps]
    Explorer(cut).finish(cut.world)


def test_what_a_failed_replacement_owes_is_done_after_another_remedy_has_come_between() -> None:
    cut = drive.until(remediate("beside").hooks().kill(1).spare("cp4"), "write_manifest on cp2")
    run, _ = drive.run(recorded(cut, cp4={"remedy": "replace", "replaces": "cp1", "attempted": NOW - 60}))
    assert [step["kind"] for step in run.report.steps][:2] == ["resume", "repoint_apiserver"]


def test_a_spare_that_died_and_was_replaced_in_turn_is_cleaned_when_it_comes_back() -> None:
    tried = {"unhealthy_since": NOW - 90, "attempted": NOW - 60, "remedy": "restart"}
    unhealthy = recorded(remediate("beside").machine("cp2", broken=SCHEDULER).spare("cp8", "cp9"), cp2=tried)
    dead = drive.until(unhealthy.variables("cp8", address="10.0.0.8"), "finish on cp8").kill(8)
    cut = drive.until(dead, "remove_member on cp1")
    cut.world.revive("cp8")
    assert drive.run(cut)[0].report.outcome == "converged"
    assert sorted(cut.world.serving) == ["cp1", "cp3", "cp9"]


def test_the_control_plane_of_a_corrupt_member_is_not_started_for_another_remedy() -> None:
    unhealthy = remediate(size=5).hooks().machine("cp1", broken=ETCD, crashing=ETCD).spare("cp6")
    cut = drive.until(unhealthy, "stop_apiserver on cp1").kill(3)
    assert ("resume", "cp1") not in [step.key for step in cut.plan().steps]
    Explorer(cut).finish(cut.world)


def test_a_restart_is_tried_again_while_another_host_blocks_the_rebuild() -> None:
    unhealthy = hung(remediate(size=5).kill(1), "cp2", ETCD).spare("cp6")
    cut = drive.until(unhealthy, "write_ledger on cp3").kill(2)
    drive.run(cut)
    cut.world.revive("cp2")
    plan = cut.plan()
    assert plan.steps[0].title == "Begin to restart cp2 (attempt 2)"
    assert plan.warnings[0].startswith("No stronger remedy is possible. Voter cp2")
    Explorer(cut).finish(cut.world)
