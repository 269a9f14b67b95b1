"""The pods and the backups that go with a host, or with its drain."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import pytest

from plugins.plugin_utils._engine.run import Turn
from tests.model import drive
from tests.model.calls import Part
from tests.model.leaving_stories import CONSENT, PODS, plans, to_rebuild, with_backups
from tests.model.mending_stories import remediate
from tests.model.situation import Situation, cluster
from tests.model.upgrade_stories import old, running

DRAINING: dict[str, tuple[Callable[[], Situation], str]] = {
    "a replacement": (lambda: cluster("stacked", 3).add(4).remove(3), "cp3"),
    "a departing node whose kubelet is down": (
        lambda: replace(cluster("external", 3).machine("cp2", kubelet=False), leaving=["cp2"]),
        "cp2",
    ),
    "a rebuild by ID": (lambda: cluster("stacked", 3).ask("a3"), "cp3"),
    "a remedy": (lambda: to_rebuild(cluster("stacked", 3)), "cp3"),
    "the upgrade of a control-plane node": (old, "cp2"),
    "the upgrade of a worker": (lambda: old(workers=2), "w2"),
    "an upgrade that first shares patches": (lambda: old().machine("cp1", patched=True), "w1"),
}


@pytest.mark.parametrize("job", DRAINING)
def test_pods_that_would_be_lost_stop_the_run_until_each_kind_has_its_consent(job: str) -> None:
    make, name = DRAINING[job]
    asked = make().machine(name, workloads=PODS)
    pods = [f"default/debug on {name}", f"shop/cache-7f on {name}"]
    for given, (pod, variable) in enumerate(zip(pods, CONSENT, strict=True)):
        report = drive.run(asked)[0].report
        assert (report.outcome, report.steps, len(report.errors)) == ("refused", [], 2 - given)
        assert pod in report.errors[0] and f"quorate_{variable}=true" in report.errors[0]
        asked.set(**{variable: True})
    report = drive.run(asked)[0].report
    assert report.outcome == "converged"
    assert all(pod in " ".join(report.warnings) for pod in pods)


UNTOUCHED: dict[str, tuple[Callable[[], Situation], str]] = {
    "a node that stays": (lambda: cluster("stacked", 3).add(4).remove(3), "cp2"),
    "a dead departing node": (lambda: cluster("stacked", 3).kill(3).remove(3), "cp3"),
    "a dead host that gets a spare": (lambda: remediate().kill(3).spare("cp4"), "cp3"),
    "a node whose external member is rebuilt": (lambda: cluster("beside", 3).ask("a3"), "cp3"),
    "a lone node": (lambda: old(size=1, workers=0), "cp1"),
    "an upgrade of etcd": (lambda: old(kube_version=None, etcd_version="3.5.30"), "cp1"),
    "a worker that is upgraded": (lambda: running(old(workers=2), "w2", kubelet="1.33.4"), "w2"),
    "a node whose kubelet must wait for those outside the limit": (lambda: old().only("cp1"), "cp1"),
}


@pytest.mark.parametrize("job", UNTOUCHED)
def test_pods_that_the_run_does_not_delete_stop_nothing(job: str) -> None:
    make, name = UNTOUCHED[job]
    report = drive.run(make().machine(name, workloads=PODS))[0].report
    assert report.outcome == "converged" and report.steps


def test_a_pod_that_comes_after_the_plan_stops_its_drain() -> None:
    asked = old()

    def arrives(part: Part) -> None:
        if str(part).startswith("drain") and part.call.operation.nodes == ["w1"]:
            asked.world.machines["w1"].workloads = PODS

    assert drive.run(asked, before=arrives)[0].report.outcome == "failed"
    assert asked.world.machines["w1"].workloads == PODS


@pytest.mark.parametrize(("parked", "lists"), [((), 1), (("kube-scheduler",), 2)])
def test_an_upgrade_lists_all_pods_only_for_its_first_whole_plan(parked: tuple[str, ...], lists: int) -> None:
    asked = old(workers=5).machine("cp2", parked=frozenset(parked))
    loop, asking = drive.loop_of(asked), []
    turn: Turn | None = loop.begin()
    while turn:
        asking.append("cp1" in turn.observe and "drain" in loop.question("cp1").questions)
        turn = drive.take(loop, asked, turn, len(asking))
    assert (loop.report.outcome, asking[0], sum(asking)) == ("converged", True, lists)


def test_the_plan_and_the_summary_name_a_leavers_backups() -> None:
    asked = with_backups(cluster("stacked", 3).remove(1), "cp1")
    said = "cp1 leaves with its backups, which are not moved. The newest first: "
    said += "/backups/2 (1970-01-11 13:46 UTC), /backups/1 (1970-01-10 13:46 UTC)."
    assert said in "\n".join(drive.run(asked, check_mode=True)[0].messages)
    assert said in drive.run(asked)[0].messages[-1]


@pytest.mark.parametrize(
    ("story", "keeper"),
    [
        ("The API server with the backups leaves", "cp2"),
        ("The host with the backups is yet to be cleaned", "cp1"),
    ],
)
def test_a_host_of_the_same_kind_gets_a_backup_first(story: str, keeper: str) -> None:
    steps = drive.run(plans()[story])[0].report.steps
    assert (steps[0]["kind"], steps[0]["subject"]) == ("snapshot", keeper)
    assert [step["kind"] for step in steps].count("snapshot") == 1
