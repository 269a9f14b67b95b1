"""What workers cost: the planners' work for each, and the calls that reach them."""

from __future__ import annotations

from collections import Counter

import pytest

from plugins.plugin_utils._engine.run import Turn
from tests.bench.growth import planners, targets
from tests.model import drive
from tests.model.calls import split
from tests.model.mending_stories import hung, remediate
from tests.model.situation import Situation, cluster
from tests.model.upgrade_stories import old, running

WORKERS = ("w1", "w2", "w3")


@pytest.mark.parametrize("job", planners.JOBS)
def test_each_further_worker_costs_the_planner_no_more_than_the_last(job: str) -> None:
    few, more, most = (planners.measure(job, count)["lines"] for count in (20, 40, 60))
    assert most - more <= 1.01 * (more - few)


def staffed(asked: Situation) -> Situation:
    for name in WORKERS:
        asked.add_worker(name)
    return asked


def contacts(asked: Situation) -> tuple[Counter[str], set[str]]:
    """In a whole run: how often each worker is observed, and the workers on which a step makes a call."""
    loop, looks, called, number = drive.loop_of(asked), Counter[str](), set[str](), 0
    turn: Turn | None = loop.begin()
    while turn:
        looks.update(name for name in turn.observe if name in WORKERS)
        called.update(part.host for part in split(turn.sequences) if part.host in WORKERS)
        turn = drive.take(loop, asked, turn, number := number + 1)
    assert loop.report.outcome in ("converged", "healthy"), loop.report.errors
    assert loop.report.steps or loop.report.conditions
    return looks, called


WITHOUT_WORKERS = {
    "health": lambda: cluster("stacked", 3).play("health"),
    "add": lambda: cluster("stacked", 1).add(2, 3),
    "add a member": lambda: cluster("external", 3).add(4),
    "reconfigure": lambda: cluster("stacked", 3).play("reconfigure", apiserver_args={"v": 4}),
    "restart": lambda: cluster("stacked", 3).play("restart"),
    "backup": lambda: cluster("stacked", 3).play("backup"),
    "defrag": lambda: cluster("stacked", 3).machine("cp2", unused=100).play("defrag"),
    "upgrade etcd": lambda: old("external", workers=0, kube_version=None, etcd_version="3.5.30"),
    "remediate": lambda: hung(remediate()),
}


@pytest.mark.parametrize("job", WITHOUT_WORKERS)
def test_a_job_that_needs_no_worker_contacts_none(job: str) -> None:
    assert contacts(staffed(WITHOUT_WORKERS[job]())) == ({}, set())


def test_a_removal_looks_at_each_worker_once_and_returns_only_to_one_that_names_the_node() -> None:
    asked = staffed(cluster("stacked", 3).remove(1).add(4)).machine("w2", server="https://10.0.0.1:6443")
    assert contacts(asked) == ({"w1": 1, "w2": 2, "w3": 1}, {"w2"})


def test_an_upgrade_returns_to_a_worker_only_after_its_fetch_and_its_own_step() -> None:
    asked = running(old(workers=3), "w3", kubelet="1.33.4")
    assert contacts(asked) == ({"w1": 3, "w2": 3, "w3": 1}, {"w1", "w2"})


def test_an_upgrade_contacts_no_worker_outside_the_limit() -> None:
    assert contacts(old(workers=3).only("cp1", "cp2", "cp3", "w2")) == ({"w2": 3}, {"w2"})


def test_a_node_is_found_by_its_address_after_nodes_have_come_and_gone() -> None:
    seen = planners.seen(cluster("stacked", 3).add(4))
    assert (seen.node_at("", "10.0.0.1"), seen.node_at("", "10.0.0.4")) == (seen.api.nodes["cp1"], None)
    del seen.api.nodes["cp1"]
    assert seen.node_at("", "10.0.0.1") is None
    assert seen.register("cp4") is seen.node_at("", "10.0.0.4")


PLAYBOOK = {"controller_cpu_seconds": 2, "modules_cpu_seconds": 1, "needless": 0}
PLAYBOOK |= {"controller_rss_mb": 100, "controller_pss_mb": 200}
TRANSFER = {"stops": True, "timeout": 20, "gave_up_after": 22, "error": "Timed out", "module_rss_mb": 40}


@pytest.mark.parametrize(
    ("part", "change", "misses"),
    [
        ("planners", {"lines": 1000}, 0),
        ("planners", {"lines": 1001}, 1),
        ("playbooks", {"controller_cpu_seconds": 20.1}, 1),
        ("playbooks", {"modules_cpu_seconds": 10.1}, 1),
        ("playbooks", {"controller_rss_mb": 300, "controller_pss_mb": 300}, 2),
        ("playbooks", {"needless": 1}, 1),
        ("transfers", {"module_rss_mb": 100}, 1),
        ("transfers", {"stops": False}, 1),
        ("transfers", {"error": ""}, 1),
        ("transfers", {"gave_up_after": 41}, 1),
    ],
)
def test_the_benchmark_notices_each_miss(part: str, change: dict[str, object], misses: int) -> None:
    good = {"planners": {"lines": 100}, "playbooks": PLAYBOOK, "transfers": TRANSFER}
    results = {
        name: [{"job": "a", "size": size, **row} for size in (500, 5000)] for name, row in good.items()
    }
    results[part][-1].update(change)
    assert len(list(targets.missed(results))) == misses
