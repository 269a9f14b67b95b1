"""Whom remediate.yml turns to when several are unhealthy, and what it makes of one that it cannot see."""

from __future__ import annotations

from typing import Any

import pytest

from tests.model import remedies
from tests.model.drive import run, until
from tests.model.explore import Explorer
from tests.model.mending_stories import ETCD, NOW, SCHEDULER, hung, recorded, remediate
from tests.model.observe import Blind
from tests.model.situation import Situation, cluster
from tests.model.stories import ALL
from tests.model.world import API, PLANE

LONG_ILL = {"unhealthy_since": NOW - 900}
JUST_ILL = {"unhealthy_since": NOW - 1}
TRIED = {**LONG_ILL, "attempted": NOW - 60, "remedy": "restart"}


def _two_ill(**entries: dict[str, Any]) -> Situation:
    asked = remediate(remediation_after=300, remediation_max_retry=0)
    return recorded(hung(hung(asked, "cp1"), "cp2"), **entries)


@pytest.mark.parametrize(("first", "treated"), [(LONG_ILL, "cp1"), (JUST_ILL, "cp2"), (TRIED, "cp2")])
def test_a_host_that_is_not_due_holds_up_no_other(first: dict[str, Any], treated: str) -> None:
    assert _two_ill(cp1=first, cp2=LONG_ILL).plan().steps[0].key == ("begin_remedy", treated)


def test_used_up_attempts_are_refused_once_the_record_is_up_to_date() -> None:
    unnoted = _two_ill(cp1=TRIED).plan()
    assert ([step.kind for step in unnoted.steps], unnoted.refusals) == (["note_health"], ())
    assert [warning[:3] for warning in unnoted.warnings] == ["cp2"]
    assert [reason[:3] for reason in _two_ill(cp1=TRIED, cp2=JUST_ILL).plan().refusals] == ["cp1"]


def test_a_refused_remedy_makes_way_and_the_worst_refusal_is_given() -> None:
    assert hung(remediate(size=5).kill(1), "cp2").plan().steps[0].key == ("begin_remedy", "cp2")
    (reason,) = remediate(size=5).kill(1, 2).plan().refusals
    assert reason.startswith("cp1 is dead")


@pytest.mark.parametrize(("since", "kinds"), [(JUST_ILL, set()), (LONG_ILL, {"begin_remedy"})])
def test_nothing_begins_while_a_host_may_still_join(since: dict[str, Any], kinds: set[str]) -> None:
    asked = until(cluster("stacked", 3).add(4).facts(clock=NOW), "promote on cp1")
    recorded(hung(asked.play("remediate", remediation_enabled=True)), cp3=LONG_ILL, cp4=since)
    assert {step.kind for step in asked.plan().steps[:1]} == kinds


@pytest.mark.parametrize(("entry", "treated"), [(LONG_ILL, "cp1"), (TRIED, "cp2")])
def test_an_api_server_gets_one_try_before_an_external_member_is_replaced(
    entry: dict[str, Any], treated: str
) -> None:
    asked = recorded(remediate("beside").machine("cp1", kubelet=False).kill(2).spare("cp4"), cp1=entry)
    assert asked.plan().steps[0].key == ("begin_remedy", treated)


def test_an_external_member_is_rebuilt_although_the_control_plane_beside_it_is_ill() -> None:
    unhealthy = remediate("beside").machine("cp1", broken=ETCD | SCHEDULER, crashing=ETCD).spare("cp4")
    cut = until(recorded(unhealthy, cp1=TRIED), "move_files_aside on cp1")
    assert ("join_member", "cp1") in [step.key for step in cut.plan().steps]
    Explorer(cut).finish(cut.world)


def test_a_host_that_has_its_control_plane_but_no_member_still_needs_a_remedy() -> None:
    unhealthy = recorded(remediate("beside").machine("cp1", broken=ETCD), cp1=TRIED)
    cut = until(unhealthy, "move_files_aside on cp1")
    assert [remedies.needs_remedy(unhealthy, cut.world, name) for name in ALL] == [True, False, False]


@pytest.mark.parametrize("layout", ["stacked", "beside"])
def test_a_live_host_is_not_removed_while_its_replacement_waits_for_another_remedy(layout: str) -> None:
    asked = remediate(layout).machine("cp2", broken=SCHEDULER).kill(1).spare("cp8", "cp9")
    begun = {**TRIED, "remedy": "replace"}
    recorded(asked, cp2=begun, cp8={**begun, "replaces": "cp2", "active": True})
    keys = [step.key for step in asked.plan().steps]
    assert [key for key in keys if key[0] == "remove_member"] == [("remove_member", "cp1")]
    assert ("snapshot", "cp3") in keys
    Explorer(asked).finish(asked.world)


def test_a_spare_that_dies_before_it_joins_passes_its_task_to_the_next() -> None:
    asked = remediate().machine("cp2", broken=SCHEDULER).spare("cp8", "cp9").kill(8)
    begun = {**TRIED, "remedy": "replace"}
    first, second = {**begun, "replaces": "cp2", "paused": True}, {**begun, "replaces": "cp8", "active": True}
    keys = [step.key for step in recorded(asked, cp2=begun, cp8=first, cp9=second).plan().steps]
    assert keys.index(("join_member", "cp9")) < keys.index(("remove_member", "cp2"))


@pytest.mark.parametrize("group", ["spares", "leaving"])
def test_a_first_node_is_retried_once_no_unseen_host_could_hold_the_cluster(group: str) -> None:
    asked = remediate(size=1, remediation_first_node="a.yml").machine("cp1", data="", broken=PLANE | ETCD)
    getattr(asked.add(2).unlist("cp2").kill(2), group).append("cp2")
    (reason,) = asked.plan().refusals
    assert "cp2 could not be inspected" in reason and "quorum" not in reason
    getattr(asked, group).clear()
    assert [step.key for step in asked.plan().steps] == [("retry_first_node", "cp1")]


def test_missing_packages_are_installed_on_request() -> None:
    asked = remediate(install_python_packages=True).each(ALL, missing_packages=("PyYAML",))
    assert [step.kind for step in asked.plan().steps] == ["packages"]


@pytest.mark.parametrize("state", ["parked", "pending"])
@pytest.mark.parametrize(
    ("layout", "component", "resumed"),
    [
        ("stacked", "kube-scheduler", False),
        ("stacked", API, False),
        ("external", "kube-scheduler", False),
        ("external", API, True),
    ],
)
def test_a_restart_that_was_cut_short_and_did_not_help_fails_no_other_remedy(
    layout: str, component: str, resumed: bool, state: str
) -> None:
    unhealthy = frozenset({component})
    asked = remediate(layout).reinstall(3).machine("cp2", broken=unhealthy, **{state: unhealthy})
    rebuilding = {**TRIED, "remedy": "rebuild", "member": "a3", "active": True}
    keys = [step.key for step in recorded(asked, cp2=TRIED, **{asked.host(3): rebuilding}).plan().steps]
    assert (("resume", "cp2") in keys) is resumed
    assert (("remove_member", "a3") in keys) is not resumed


def _second_rebuild(last: str) -> Situation:
    """cp1's member seemed to be down when the rebuild of cp3 had got that far."""
    cut = until(recorded(remediate(size=5).machine("cp3", broken=SCHEDULER), cp3=TRIED), last)
    begun = {**TRIED, "remedy": "rebuild"}
    return recorded(
        cut, cp1={**begun, "member": "a1", "active": True}, cp3={**begun, "member": "a3", "paused": True}
    )


@pytest.mark.parametrize("last", ["drain on cp1", "stop_apiserver on cp3", "move_files_aside on cp3"])
def test_a_rebuild_that_has_its_host_out_of_service_ends_before_another_stops_one(last: str) -> None:
    asked = _second_rebuild(last).machine("cp1", broken=SCHEDULER)
    keys = [step.key for step in asked.plan().steps]
    assert keys[-1] == ("end_remedy", "cp3")
    assert ("stop_control_plane", "cp1") not in keys
    Explorer(asked).finish(asked.world)


@pytest.mark.parametrize("last", ["drain on cp1", "stop_apiserver on cp3", "move_files_aside on cp3"])
def test_the_second_rebuild_is_dropped_if_its_host_is_healthy(last: str) -> None:
    asked = _second_rebuild(last)
    assert asked.plan().steps[-1].title == "Drop the rebuild of cp1, which is healthy"
    Explorer(asked).finish(asked.world)
    assert run(asked)[0].report.outcome == "converged"
    assert {"a1", "a3"} & {voter.id for voter in asked.world.voters} == {"a1"}


def test_a_host_that_serves_is_not_rebuilt_while_another_is_out_of_service() -> None:
    asked = _second_rebuild("stop_apiserver on cp3")
    (reason,) = asked.plan(blind=Blind("member", "cp1")).refusals
    assert reason.startswith("cp1 still serves, and is not stopped while cp3 is out of service")
