"""A remedy that has taken nothing out yet is dropped when its host is healthy again."""

from __future__ import annotations

import pytest

from tests.model import drive, remedies
from tests.model.leaving_stories import to_rebuild
from tests.model.mending_stories import ETCD, SCHEDULER, remediate
from tests.model.situation import LAYOUTS, Situation, cluster


def _kinds(asked: Situation) -> list[str]:
    report = drive.run(asked)[0].report
    assert report.outcome == "converged", report.errors
    assert list(remedies.shortfalls(asked, asked.world)) == []
    return [step["kind"] for step in report.steps]


@pytest.mark.parametrize("last", ["write_ledger on cp1", "drain on cp1", "hook on the controller"])
def test_a_rebuild_is_dropped_and_its_node_serves_as_before(last: str) -> None:
    cut = drive.until(to_rebuild(cluster("stacked", 3).hooks()), last).machine("cp3", broken=frozenset())
    assert not {"snapshot", "stop_control_plane", "remove_member"} & set(_kinds(cut))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_so_is_that_of_a_member(layout: str) -> None:
    asked = remediate(layout)
    cut = drive.until(asked.machine(asked.host(3), broken=ETCD, crashing=ETCD), "write_ledger on cp1")
    assert _kinds(cut.machine(cut.host(3), broken=frozenset())) == ["end_remedy", "note_health"]


def test_a_rebuild_goes_on_once_it_has_stopped_the_control_plane() -> None:
    cut = drive.until(to_rebuild(cluster("stacked", 3)), "stop_apiserver on cp3")
    assert "remove_member" in _kinds(cut.machine("cp3", broken=frozenset()))


def test_a_dropped_rebuild_is_no_reason_to_spend_a_spare() -> None:
    cut = drive.until(to_rebuild(cluster("stacked", 3).spare("cp4")), "write_ledger on cp1")
    _kinds(cut.machine("cp3", broken=frozenset()))
    assert cut.machine("cp3", broken=SCHEDULER).plan().steps[0].title.startswith("Begin to restart cp3")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("part", "dropped"), [("install", True), ("equip", False)])
def test_a_replacement_is_dropped_until_the_spare_has_keys(layout: str, part: str, dropped: bool) -> None:
    asked = remediate(layout).kill(3)
    cut = drive.until(asked.spare(asked.host(4)), f"{part} on {asked.host(4)}")
    cut.world.revive(cut.host(3))
    assert ("remove_member" not in _kinds(cut)) is dropped
