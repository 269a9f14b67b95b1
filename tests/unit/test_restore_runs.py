"""Whole runs of restore.yml on the model: what they restore, what they leave alone, and the way back."""

from __future__ import annotations

from dataclasses import replace

import pytest

from plugins.plugin_utils._engine.report import Report
from tests.model import backups, drive, mending_stories
from tests.model.calls import Part
from tests.model.goals import shortfalls
from tests.model.mending_stories import backed_up, going_back, has_keys, replaced_since, restore, with_backup
from tests.model.situation import LAYOUTS, Situation
from tests.model.stories import ALL
from tests.model.world import API, CLUSTER_ID, Node, Snapshot

REFUSED = mending_stories.refusals()


def run(asked: Situation) -> Report:
    return drive.run(asked)[0].report


def assert_restores(asked: Situation) -> None:
    report = run(asked)
    assert (report.outcome, report.errors) == ("converged", [])
    assert list(shortfalls(asked, asked.world)) == []
    assert not any(machine.previous for machine in asked.world.machines.values() if machine.up)


def cuts(asked: Situation, before: str = "") -> list[Situation]:
    """As a run leaves it that dies anywhere before its end, or before the first part of that name."""
    found = []
    for part, cut in drive.interruptions(asked):
        if part.handler.__name__ == before:
            break
        if any("restoring" in machine.marks for machine in cut.world.machines.values()):
            found.append(cut)
    assert len(found) > 5
    return found


def asking(asked: Situation, source: str) -> Situation:
    return replace(asked, settings=replace(asked.settings, restore_from=source))


def test_the_digest_tells_two_backups_at_one_path_apart() -> None:
    approved = backed_up().plan().digest
    asked = backed_up(expect_plan=approved).machine("cp2", snapshots=(Snapshot(("a1",)),))
    before = asked.world.copy()
    assert run(asked).outcome == "refused"
    assert asked.world == before
    assert_restores(backed_up(expect_plan=approved))


def test_the_digest_tells_two_fetched_backups_apart() -> None:
    asked = backed_up(backup_password="secret")
    one, other = (asking(asked, backups.fetched(path)).plan() for path in ("/a/b.quorate", "/c/b.quorate"))
    assert one.steps and one.digest != other.digest


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_restore_that_is_run_again_with_another_backup_ends_with_that_one(layout: str) -> None:
    for cut in cuts(backed_up(layout)):
        assert_restores(asking(cut, "/backups/2"))


def test_the_other_backup_may_lie_on_another_host_or_on_the_controller() -> None:
    asked = backed_up(backup_password="secret").machine("cp3", snapshots=(Snapshot(("a1", "a2", "a3")),) * 3)
    for source in ("/backups/3", backups.fetched("b.quorate")):
        for cut in cuts(asked):
            assert_restores(asking(cut, source))


def test_starting_over_is_refused_once_the_restored_cluster_serves() -> None:
    asked = asking(drive.until(backed_up(), "restart_kubelet on w1"), "/backups/2")
    (refusal,) = asked.set(restore_despite_quorum=False).plan().refusals
    assert "quorate_restore_despite_quorum" in refusal


@pytest.mark.parametrize("moment", ["check_backup on cp2", "stop on cp1", "build on cp2"])
def test_a_backup_that_is_exchanged_during_the_run_is_not_restored(moment: str) -> None:
    asked = backed_up()

    def exchange(part: Part) -> None:
        if str(part) == moment:
            asked.world.machines["cp2"].snapshots = (Snapshot(("a1",)),)

    report = drive.run(asked, before=exchange)[0].report
    assert report.failed and "backup" in report.errors[0]
    assert {asked.world.machines[name].data for name in ALL} == {"a1", "a2", "a3"}


def test_no_run_succeeds_while_an_api_server_is_not_ready() -> None:
    asked = backed_up().each(ALL, broken=frozenset({API}))
    assert run(asked).outcome == "failed"
    # A failed gate closes its journal.
    assert run(asked.each(ALL, pending=frozenset())).outcome == "failed"
    assert_restores(asked.each(ALL, pending=frozenset(), broken=frozenset()))


def test_an_api_server_that_fails_after_its_gate_keeps_the_restore_unfinished() -> None:
    asked = backed_up()

    def fail(part: Part) -> None:
        if str(part) == "restart_kubelet on w1":
            asked.world.machines["cp3"].broken = frozenset({API})

    report = drive.run(asked, before=fail)[0].report
    assert "The restore is not over while kube-apiserver on cp3" in report.errors[0]
    assert "restoring" in asked.world.machines["cp3"].marks


@pytest.mark.parametrize("title", [title for title in REFUSED if title.startswith("Restore ")])
def test_a_refused_restore_has_changed_nothing(title: str) -> None:
    asked = replace(REFUSED[title], world=REFUSED[title].world.copy())
    assert run(asked).outcome == "refused"
    assert asked.world == REFUSED[title].world


@pytest.mark.parametrize(
    ("resource", "rule", "fits"),
    [
        ("secrets", "*.", True),
        ("secrets", "*.*", True),
        ("secrets", "configmaps", False),
        ("deployments.apps", "*.apps", True),
        ("deployments.apps", "*.", False),
        ("novelties.?", "novelties.new.k8s.io", True),
    ],
)
def test_a_key_must_be_there_for_the_resource_that_needs_it(resource: str, rule: str, fits: bool) -> None:
    asked = with_backup(prefixes={resource: ["kms:v2:vault"]})
    asked.odd(ALL, lambda host: host.restore.update({"keys": {rule: ["kms:v2:vault#"]}}))
    assert bool(asked.plan().steps) == fits


def test_a_key_that_no_stored_value_needs_may_be_gone() -> None:
    then = {"secrets": ["aescbc:v1:new#bb", "aescbc:v1:old#aa", "identity"]}
    asked = with_backup(prefixes={"secrets": ["aescbc:v1:new"]}, keys=then)
    assert_restores(asked.odd(ALL, has_keys("secretbox:v1:newer#cc", "aescbc:v1:new#bb")))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_there_is_a_way_back_from_anywhere_before_the_last_step(layout: str) -> None:
    for cut in cuts(backed_up(layout), before="end_way_back"):
        assert_restores(going_back(cut))


def test_the_way_back_can_be_interrupted_and_then_finished_or_given_up() -> None:
    for cut in cuts(going_back(drive.until(backed_up(), "restart_kubelet on w1"))):
        assert_restores(replace(cut, world=cut.world.copy()))
        assert_restores(asking(cut, "/backups/2"))


def test_the_way_back_leads_past_a_second_attempt_to_the_first_cluster() -> None:
    second = asking(drive.until(backed_up(), "promote on cp2"), "/backups/2")
    asked = going_back(drive.until(second, "restart_kubelet on w1"))
    assert_restores(asked)
    assert [member.id for member in asked.world.members] == ["a1", "a2", "a3"]
    assert asked.world.cluster_id == CLUSTER_ID


def test_what_an_earlier_release_began_is_finished() -> None:
    assert_restores(mending_stories.begun_by_an_earlier_release(backed_up()))
    survivor = restore().kill(1, 3).remove(1, 3)
    assert_restores(mending_stories.begun_by_an_earlier_release(survivor))


def test_the_nodes_of_a_backup_from_before_a_replacement_are_put_right() -> None:
    for asked in (replaced_since(), *cuts(replaced_since(), before="end_way_back")):
        assert_restores(asked)
        assert {name for name, node in asked.world.nodes.items() if node.control_plane} == set(ALL)
        assert "w1" in asked.world.nodes


def test_the_node_of_an_unlisted_host_stays_while_its_kubelet_reports() -> None:
    asked = replaced_since().add_worker("w2").machine("w2", node_name="cp9")
    asked.workers.remove("w2")
    asked.world.machines["w2"].note("kubelet")
    assert_restores(asked)
    assert asked.world.nodes["cp9"] == Node("10.0.0.9")


def test_lost_hosts_leave_the_load_balancer_before_anything_starts() -> None:
    asked = restore().hooks().kill(2, 3).remove(2, 3)
    assert drive.until(asked, "build on cp1").world.backends == {"10.0.0.1"}
    assert_restores(asked)
    assert asked.world.backends == {"10.0.0.1"}


def test_no_hook_runs_for_a_lost_host_that_had_only_etcd() -> None:
    plan = backed_up("external").hooks().kill(3).remove(3).plan()
    assert plan.steps and "withdraw" not in [step.kind for step in plan.steps]


@pytest.mark.parametrize(("key", "hosts"), [("one#aa", None), ("one#bb", "cp3"), ("two#aa", "cp3")])
def test_a_key_that_the_backup_holds_is_given_to_the_servers_that_lack_it_before_any_stop(
    key: str, hosts: str | None
) -> None:
    asked = mending_stories.with_backup(
        prefixes={"secrets": ["aescbc:v1:one"]}, keys={"secrets": ["aescbc:v1:one#aa"]}
    )
    asked.odd(["cp1", "cp2"], mending_stories.has_keys("aescbc:v1:one#aa"))
    steps = asked.odd(["cp3"], mending_stories.has_keys(f"aescbc:v1:{key}")).plan().steps
    before = steps[: [step.kind for step in steps].index("begin_restore")]
    assert {step.kind: step.subject for step in before}.get("adopt_keys") == hosts
