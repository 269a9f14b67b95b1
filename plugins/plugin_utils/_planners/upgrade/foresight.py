"""Asking the programs of each target what they bring and reject, before there is a plan."""

from __future__ import annotations

from typing import Any

from ....module_utils._host.foresight import PROGRAMS, TRIAL
from ..._cluster import Cluster
from ..._steps import INQUIRY, Call, Plan, Refusal, Step, listing
from .. import programs
from . import rejected, versions


def ask(cluster: Cluster) -> Plan | None:
    try:
        step = _step(cluster)
    except Refusal as refusal:
        return Plan(refusals=[str(refusal)])
    return Plan([step], partial=True) if step else None


def _step(cluster: Cluster) -> Step | None:
    left = versions.remaining(cluster)
    arguments = sorted(rejected.arguments(cluster)) if left else []
    unknown = [
        target
        for target in left
        if not (known := versions.foreseen(cluster, target)) or set(arguments) - set(known["rejections"])
    ]
    if not unknown:
        return None
    name, calls = cluster.serving()[0], []
    basis = versions.basis(cluster)
    for target in unknown:
        lack = programs.lacking(cluster, name, dict.fromkeys(PROGRAMS, str(target)))
        files = programs.files(cluster, name, lack, TRIAL)
        params: dict[str, Any] = {"version": str(target), "basis": basis, "arguments": arguments}
        calls.append(
            Call("node/foresee", name, {**programs.sourced(cluster, "foresee", params), "files": files})
        )
    subject = listing(unknown)
    title = f"Ask kubeadm and the kubelet of {subject} what they need, on {name}"
    return Step(INQUIRY, subject, title, "they are fetched to a temporary place", [calls])
