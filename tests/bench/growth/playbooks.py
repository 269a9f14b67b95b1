"""Real playbooks against a real control plane, as its workers grow in number."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from plugins.plugin_utils._goals.catalogue import GOALS
from plugins.plugin_utils._input import settings as _settings
from tests.lab.shell import CACHE, progress

from . import nodes
from .control_plane import KUBERNETES, ControlPlane
from .controller import Controller

_WRITERS = 4
# On a busy machine the servers may miss an observation's time-outs. Such a run is not measured.
_TRIES = 8
TARGET = "1.33.4"
_UPGRADE = {
    "quorate_kube_version": TARGET,
    "quorate_install_method": "directory",
    "quorate_install_directory": str(CACHE),
}


@dataclass(frozen=True)
class Job:
    playbook: str
    outcome: str
    options: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    lists_workers: bool = True
    needs_workers: bool = False


JOBS = {
    "health, workers not listed": Job("health.yml", "healthy", lists_workers=False),
    "health": Job("health.yml", "healthy"),
    "scale, nothing to do": Job("scale.yml", "converged"),
    "upgrade plan, with --limit": Job(
        "upgrade-cluster.yml", "planned", ("--check", "--limit=kube_control_plane"), _UPGRADE
    ),
    "upgrade plan": Job("upgrade-cluster.yml", "planned", ("--check",), _UPGRADE, needs_workers=True),
}


def measure(
    scratch: Path, jobs: Sequence[str], planes: int, sizes: Sequence[int]
) -> Iterator[dict[str, Any]]:
    with progress("starting a control plane"):
        plane = ControlPlane(scratch, planes)
    with closing(plane):
        controller = Controller(scratch / "controller", [*plane.hosts, plane.worker])
        _record_worker(controller, plane)
        # Only a host's first plan asks the target's programs, which would flatter the ratio of the sizes.
        if any(JOBS[name].variables for name in jobs):
            _run(controller, plane, JOBS["upgrade plan, with --limit"], 0)
        for before, size in zip([0, *sizes], sizes, strict=False):
            with progress(f"creating Nodes, up to {size}"):
                _create(plane, range(before + 1, size + 1))
            stored = plane.kube.get(f"/api/v1/nodes/{nodes.worker(size)[0]}")
            facts = {
                "size": size,
                "planes": planes,
                "node_bytes": len(json.dumps(stored, separators=(",", ":"))),
            }
            for name in jobs:
                yield {"job": name, **facts, **_run(controller, plane, JOBS[name], size)}


def _record_worker(controller: Controller, plane: ControlPlane) -> None:
    settings, _problems = _settings.read(_UPGRADE)
    questions = GOALS["upgrade"].questions(settings)
    params = {"backup_dir": settings.backup_dir, "lock": None, "questions": questions, "with_pem": False}
    controller.list_hosts({"kube_node": {plane.worker.name: plane.worker.address}})
    cost, answer = controller.module(
        plane.worker, "_call", operation={"name": "Observe", "fields": params, "run_id": None}
    )
    if cost.status or json.loads(answer["observation"])["errors"]:
        raise AssertionError(f"The worker could not be observed: {answer}")
    controller.answer_as(plane.worker, answer)


def _create(plane: ControlPlane, numbers: range) -> None:
    def create(share: range) -> None:
        kube = plane.kube.at(plane.kube.https.url)
        for number in share:
            kube.call("POST", "/api/v1/nodes", nodes.node(*nodes.worker(number), KUBERNETES))

    with ThreadPoolExecutor(_WRITERS) as pool:
        list(pool.map(create, (numbers[offset::_WRITERS] for offset in range(_WRITERS))))


def _run(controller: Controller, plane: ControlPlane, job: Job, size: int) -> dict[str, Any]:
    planes = {host.name: host.address for host in plane.hosts}
    workers = dict(map(nodes.worker, range(1, size + 1))) if job.lists_workers else {}
    controller.list_hosts({"kube_control_plane": planes, "kube_node": workers})
    for tries in range(1, _TRIES + 1):
        cost, report = controller.playbook(job.playbook, *job.options, **job.variables)
        if not cost.status and report.get("outcome") == job.outcome:
            break
        if tries == _TRIES or "timed out" not in cost.output:
            raise AssertionError(f"{job.playbook} did not end as {job.outcome}:\n{cost.output[-4000:]}")
        print(f"{job.playbook} met a time-out, and is run again", file=sys.stderr, flush=True)
    upgraded = sum(step["kind"] == "upgrade_kubelet" for step in report["plan"])
    if job.needs_workers and upgraded != len(planes) + size:
        raise AssertionError(f"The plan upgrades {upgraded} kubelets: {report['warnings']}")
    needed = {*planes, *(workers if job.needs_workers else ())}
    if needed - cost.contacted:
        raise AssertionError(f"No call to {min(needed - cost.contacted)} was logged.")
    contacts = {"contacted": len(cost.contacted), "needless": len(cost.contacted - needed)}
    return {**cost.figures, "steps": len(report["plan"]), **contacts, "tries": tries}
