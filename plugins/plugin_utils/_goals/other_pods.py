"""Static pods beside the control plane, such as kube-vip, that mount a certificate which has been renewed."""

from collections.abc import Iterable, Iterator

from ...module_utils._contract import operations as ops
from .._cluster.cluster import Cluster
from .._plan.flows import Call
from .._plan.steps import Step
from .._words import listing
from . import endpoint, floating


def stale(cluster: Cluster, names: Iterable[str]) -> Iterator[tuple[str, str, list[str]]]:
    """The host, the pod, and the files that are newer than it."""
    for host in map(cluster.host, names):
        for pod, seen in host.other_pods.items():
            newer = [c.path for c in host.pki.certificates if c.path in seen["files"] and c.age < seen["age"]]
            if newer and ("reload", f"{pod} on {host.name}") not in cluster.done:
                yield host.name, pod, newer


def restart(cluster: Cluster, names: Iterable[str]) -> Step | None:
    """One at a time. The holder of a floating address goes last, so that the address moves once."""
    for name, pod, files in sorted(stale(cluster, names), key=lambda e: endpoint.floats_on(cluster, e[0])):
        cluster.host(name).other_pods[pod]["age"] = -1
        call = Call(name, ops.RestartOtherPod(pod, cluster.node_name(name), cluster.settings.timeout))
        own = floating.manager(cluster, name)
        moving = floating.release(cluster, name, leaves=False) if own and own.pod == pod else []
        calls = [*moving, *floating.offer(cluster, name)] if moving else [call]
        moves = f"The address of {cluster.api.endpoint} may move away from {name}, which takes some seconds."
        subject, notice = (
            f"{pod} on {name}",
            moves if endpoint.floats_on(cluster, name) and not moving else "",
        )
        reason = f"it has not read the new {listing(files)}"
        return Step("reload", subject, f"Restart the static pod {subject}", reason, [calls], notice=notice)
    return None
