"""Asking the binaries of each target what they bring and reject, before there is a plan."""

from ....module_utils._contract import operations as ops
from ....module_utils._contract.names import FORESEEING, TRIAL_PATH
from ..._cluster.cluster import Cluster
from ..._plan.flows import Call
from ..._plan.steps import Plan, Refusal, Step
from ..._words import listing
from .. import binaries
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
        lack = binaries.lacking(cluster, name, dict.fromkeys(FORESEEING, str(target)))
        calls += binaries.copies(cluster, name, lack, TRIAL_PATH)
        calls.append(Call(name, ops.Foresee(str(target), basis, arguments, binaries.origin(cluster))))
    subject = listing(unknown)
    title = f"Ask kubeadm and the kubelet of {subject} what they need, on {name}"
    return Step("inquire", subject, title, "they are fetched to a temporary place", [calls], is_inquiry=True)
