"""The kubelets' configuration: control-plane nodes one at a time, workers in batches, and then the record."""

import json
from collections.abc import Iterator

from ....module_utils._contract import operations as ops
from ..._cluster.cluster import Cluster
from ..._plan.flows import Call
from ..._plan.steps import Step, through_api
from ..._words import listing
from .. import batches, service


def workers(cluster: Cluster) -> list[str]:
    return list(cluster.inventory.workers) if cluster.settings.kubelet_config else []


def due(cluster: Cluster) -> list[str]:
    """One whose kubelet is down comes first."""
    hosts = map(cluster.host, (*cluster.control_plane, *workers(cluster)))
    lacking = [
        host for host in hosts if host.answers.kubelet_change and host.answers.kubelet_change["is_due"]
    ]
    return [host.name for host in sorted(lacking, key=lambda host: host.kubelet.running)]


def refusals(cluster: Cluster) -> Iterator[str]:
    yield from batches.unseen(cluster, workers(cluster), "take it out of kube_node for this run")
    problems: dict[str, list[str]] = {}
    for host in map(cluster.host, due(cluster)):
        if host.answers.kubelet_change and host.answers.kubelet_change["problem"]:
            problems.setdefault(host.answers.kubelet_change["problem"], []).append(host.name)
    for problem, names in problems.items():
        yield (
            f"The kubelet on {listing(names)} would not take quorate_kubelet_config: {problem}. Correct that."
        )


def change(cluster: Cluster) -> list[Step]:
    left = due(cluster)
    planes = [[name] for name in left if name in cluster.control_plane]
    others = batches.of(cluster, [name for name in left if name not in cluster.control_plane])
    return [_step(cluster, names) for names in (*planes, *others)]


def record(cluster: Cluster) -> Step | None:
    """kubeadm writes each node's file from that ConfigMap, as it joins or is upgraded."""
    lacking = [host for host in cluster.seen if host.answers.kubelet_unrecorded]
    for host in lacking:
        host.answers.kubelet_unrecorded = False
    if not lacking:
        return None
    calls = through_api(cluster, ops.RecordKubelet(cluster.settings.kubelet_config))
    return Step(
        "record",
        "kubelet-config",
        "Record the change in kubelet-config",
        "so that an upgrade keeps it",
        calls,
    )


def _step(cluster: Cluster, names: list[str]) -> Step:
    patch, answer = cluster.settings.kubelet_config, cluster.host(names[0]).answers.kubelet_change
    before = answer["undo"] if answer else {}
    diff = [
        f"{sign} {field}: {json.dumps(side[field])}"
        for field in before
        for sign, side in (("-", before), ("+", patch))
        if side[field] is not None
    ]
    sequences = []
    for name in names:
        node, ready = batches.node_of(cluster, name)
        sequences.append(
            [
                Call(
                    name,
                    ops.ChangeKubelet(patch, node or cluster.node_name(name), ready, *service.gate(cluster)),
                )
            ]
        )
        cluster.host(name).answers.kubelet_change, cluster.host(name).kubelet.running = None, True
    title = f"Restart the kubelet on {listing(names)} with a new configuration"
    reason = f"it differs in {listing(before)}" if before else "an earlier change has not passed its gate"
    canary = (
        f"reconfigure kubelet {'in the control plane' if names[0] in cluster.control_plane else 'on workers'}"
    )
    return Step(
        "reconfigure",
        f"kubelet on {listing(names)}",
        title,
        reason,
        sequences,
        diff=diff,
        canary=(canary, names[0]),
    )
