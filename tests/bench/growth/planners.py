"""The planners alone, on simulated clusters with many workers."""

from __future__ import annotations

import gc
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from types import FrameType
from typing import Any

from plugins.plugin_utils._cluster.cluster import Cluster
from plugins.plugin_utils._cluster.merging import Observation
from plugins.plugin_utils._goals.catalogue import GOALS
from plugins.plugin_utils._goals.restore.goal import name_of
from plugins.plugin_utils._plan.steps import Plan
from tests.model.situation import Situation, cluster
from tests.model.upgrade_stories import old
from tests.model.world import updated

_OLD = "1.32.3"


def _with_workers(asked: Situation, count: int, server: str = "https://lb:6443") -> Situation:
    for number in range(1, count + 1):
        asked.add_worker(f"w{number}", server)
    return asked


def _plain(count: int) -> Situation:
    return _with_workers(cluster("stacked", 3), count)


def _upgrade(count: int, **wish: str) -> Situation:
    return old("stacked", 3, count, _OLD, "", **wish)


def _upgrade_limited(count: int) -> Situation:
    """No worker is asked for its Node's name, so each Node is found by its address."""
    asked = _upgrade(count).only("cp1")
    for name in asked.workers:
        machine = asked.world.machines[name]
        machine.node_name = f"node-{name}"
        asked.world.nodes[machine.node_name] = asked.world.nodes.pop(name)
        asked.variables(name, address=machine.address)
    return asked


def _renewal(count: int) -> Situation:
    asked = _plain(count).play("renew_certs")
    for machine in asked.world.machines.values():
        machine.certificates = updated(machine.certificates, {"/etc/kubernetes/kubelet.conf": 5})
    return asked


def _restore(count: int) -> Situation:
    asked = _plain(count).kill(2, 3).remove(2, 3).play("restore", restore_from="survivor")
    return asked.set(restore_confirm=name_of(seen(asked)))


JOBS: dict[str, Callable[[int], Situation]] = {
    "health": lambda count: _plain(count).play("health"),
    "add two nodes": lambda count: _plain(count).add(4, 5),
    "replace the node that every worker names": lambda count: (
        _with_workers(cluster("stacked", 3), count, "https://10.0.0.1:6443").remove(1).add(4)
    ),
    "upgrade, one worker at a time": _upgrade,
    "upgrade, a tenth at a time": lambda count: _upgrade(count, worker_batch="10%"),
    "upgrade, with --limit": _upgrade_limited,
    "renew every kubelet's certificate": _renewal,
    "restore": _restore,
}


def seen(asked: Situation) -> Cluster:
    """Each worker reports from a world of its own, since the model's report walks all machines."""
    inventory, world = asked.inventory, asked.world
    hosts = {name: asked.report(world, name) for name in inventory.core}
    for name in GOALS[asked.playbook].workers(inventory, asked.settings):
        hosts[name] = asked.report(replace(world, machines={name: world.machines[name]}), name)
    return Cluster(Observation.of(hosts), inventory, asked.settings)


def measure(job: str, workers: int) -> dict[str, float]:
    """Lines of Python executed are the same on every run, as CPU time is not."""
    asked = JOBS[job](workers)
    observed, planner = seen(asked), GOALS[asked.playbook].plan
    start = time.process_time()
    plan = planner(replace(observed))
    seconds = time.process_time() - start
    if plan.refusals or not (plan.steps or plan.conditions):
        raise AssertionError(f"{job} has nothing to plan: {plan.refusals}")
    lines = _lines_of(lambda: planner(replace(observed)))
    return {"steps": len(plan.steps), "cpu_seconds": round(seconds, 3), "lines": lines}


def _lines_of(work: Callable[[], Plan]) -> int:
    lines = 0

    def trace(frame: FrameType, event: str, argument: Any) -> Any:
        nonlocal lines
        lines += event == "line"
        return trace

    before = sys.gettrace()
    # A collection may run other code's callbacks and finalisers, whose lines would count.
    gc.disable()
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(before)
        gc.enable()
    return lines
