"""Node objects: reading, draining and deleting them."""

from __future__ import annotations

import re
from typing import Any, Sequence

from .._contract import evictions, operations as ops
from .._contract.addresses import host_of
from .._contract.errors import QuorateError, Refused
from .._contract.observation import Node
from .._system.wait import Deadline, NotYet, wait_for
from .client import ApiError, Kube

CONTROL_PLANE_ROLE = "node-role.kubernetes.io/control-plane"
# On a Node that we cordoned. One without it was cordoned by its owner, and stays so.
_OUR_CORDON = "quorate/cordoned"
# How long a drain holds back the last DNS server. Its replacement may have nowhere to run.
_DNS_SECONDS = 60
_NODES, _PODS = "/api/v1/nodes", "/api/v1/pods"


def summary(node: Any) -> Node:
    status = node.get("status", {})
    return Node(
        name=node["metadata"]["name"],
        addresses=[entry["address"] for entry in status.get("addresses", ()) if entry["type"].endswith("IP")],
        control_plane=CONTROL_PLANE_ROLE in node["metadata"].get("labels", {}),
        tainted=any(taint["key"] == CONTROL_PLANE_ROLE for taint in node["spec"].get("taints", ())),
        ready=any(c["type"] == "Ready" and c["status"] == "True" for c in status.get("conditions", ())),
        version=status.get("nodeInfo", {}).get("kubeletVersion", "").lstrip("v"),
        runtime=status.get("nodeInfo", {}).get("containerRuntimeVersion", ""),
        our_cordon=_OUR_CORDON in node["metadata"].get("annotations", {}),
    )


def control_plane_metadata(cri_socket: str) -> dict[str, Any]:
    """What kubeadm puts on a control-plane Node."""
    return {
        "labels": {CONTROL_PLANE_ROLE: "", "node.kubernetes.io/exclude-from-external-load-balancers": ""},
        "annotations": {"kubeadm.alpha.kubernetes.io/cri-socket": cri_socket},
    }


def summaries(kube: Kube) -> list[Node]:
    return [summary(node) for node in kube.items(_NODES)]


def losses_everywhere(kube: Kube) -> dict[str, dict[str, list[str]]]:
    """One pass over the pods. Without the watch cache, a list for each Node would be a pass for each."""
    return evictions.losses(kube.items(_PODS, fieldSelector="status.phase!=Succeeded,status.phase!=Failed"))


def losses_on_control_plane(kube: Kube, etcd_servers: Sequence[str]) -> dict[str, dict[str, list[str]]]:
    """Also on a Node that has lost its label, or has an external member beside it."""
    addresses = set(map(host_of, (*kube.advertised(), *etcd_servers)))
    ours = [n.name for n in summaries(kube) if n.control_plane or addresses & set(n.addresses)]
    # From the watch cache, which has the pods by Node. The drain itself reads them afresh.
    lists = (kube.items(_PODS, fieldSelector=f"spec.nodeName={name}", resourceVersion="0") for name in ours)
    return evictions.losses(pod for pods in lists for pod in pods)


@ops.handles(ops.Drain)
def drain(nodes: Sequence[str], timeout: float, accepted: Sequence[str]) -> ops.Result:
    """Cordon and evict, with no loss but of the `accepted` kinds. On failure, our cordons are undone."""
    kube = Kube.local()
    try:
        for name in nodes:
            if not kube.call("GET", f"{_NODES}/{name}")["spec"].get("unschedulable"):
                _cordon(kube, name, True)
        what = f"{', '.join(nodes)} to drain"
        patience = Deadline(min(_DNS_SECONDS, timeout / 2))
        wait_for(what, lambda: _evict(kube, nodes, accepted, patience), Deadline(timeout), interval=1)
    except QuorateError:
        uncordon(nodes)
        raise
    return {"changed": True}


@ops.handles(ops.Uncordon)
def uncordon(nodes: Sequence[str]) -> ops.Result:
    kube = Kube.local()
    found = filter(None, (kube.get(f"{_NODES}/{name}") for name in nodes))
    ours = [node.name for node in map(summary, found) if node.our_cordon]
    for name in ours:
        _cordon(kube, name, False)
    return {"changed": bool(ours)}


@ops.handles(ops.AwaitKubelet)
def await_kubelet(node: str, version: str, timeout: float) -> ops.Result:
    """The kubelet reports its version and its readiness together, so this Ready is the new one's."""
    kube = Kube.local()

    def reported() -> None:
        now = summary(kube.call("GET", f"{_NODES}/{node}"))
        if not now.ready or not re.match(rf"{re.escape(version)}(?!\d)", now.version):
            raise NotYet(f"it reports {now.version}, and is {'' if now.ready else 'not '}Ready")

    wait_for(f"{node} to be Ready with kubelet {version}", reported, Deadline(timeout))
    return uncordon([node])


@ops.handles(ops.DeleteNode)
def delete(node: str) -> ops.Result:
    """Delete a Node, and its mirror pods, from which kubeadm would go on discovering its etcd member."""
    kube = Kube.local()
    if not kube.get(f"{_NODES}/{node}"):
        return {"changed": False}
    for pod in filter(evictions.is_mirror, _pods_on(kube, node)):
        _ignoring_absence(kube, "DELETE", _path(pod), {"gracePeriodSeconds": 0})
    _ignoring_absence(kube, "DELETE", f"{_NODES}/{node}", None)
    return {"changed": True}


def _cordon(kube: Kube, name: str, on: bool) -> None:
    patch = {
        "metadata": {"annotations": {_OUR_CORDON: "true" if on else None}},
        "spec": {"unschedulable": on or None},
    }
    kube.call("PATCH", f"{_NODES}/{name}", patch)


def _evict(kube: Kube, nodes: Sequence[str], accepted: Sequence[str], patience: Deadline) -> None:
    pods = [pod for name in nodes for pod in _pods_on(kube, name) if evictions.must_leave(pod)]
    _require_consent(pods, accepted)
    left = []
    for pod in pods:
        meta = pod["metadata"]
        state = "is stopping"
        if patience.remaining and _is_last_dns_server(kube, pod):
            state = "waits for another DNS server to be Ready"
        elif not meta.get("deletionTimestamp"):
            eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": meta["name"]}}
            try:
                _ignoring_absence(kube, "POST", f"{_path(pod)}/eviction", eviction)
            except ApiError as error:
                if error.status != 429:
                    raise
                state = f"may not be evicted; scale it up or relax its budget ({error})"
        left.append(f"pod {meta['namespace']}/{meta['name']} {state}")
    if left:
        raise NotYet("; ".join(sorted(left, key=len, reverse=True)[:5]))


def _is_last_dns_server(kube: Kube, pod: Any) -> bool:
    """kubeadm gives CoreDNS no disruption budget, and both replicas are often still on the first node."""
    meta = pod["metadata"]
    if (meta["namespace"], meta.get("labels", {}).get("k8s-app")) != ("kube-system", "kube-dns"):
        return False
    servers = list(kube.items("/api/v1/namespaces/kube-system/pods", labelSelector="k8s-app=kube-dns"))
    ready = [each["metadata"]["name"] for each in servers if evictions.is_ready(each)]
    return len(servers) > 1 and ready == [meta["name"]]


def _require_consent(pods: Sequence[Any], accepted: Sequence[str]) -> None:
    found = evictions.losses(pods)
    reasons = [
        f"The drain would delete pods {what}: {', '.join(evictions.named(found, kind))}. Move or delete "
        f"them, or consent with {variable}=true."
        for kind, (what, variable) in evictions.KINDS.items()
        if kind not in accepted and evictions.named(found, kind)
    ]
    if reasons:
        raise Refused(" ".join(reasons))


def _pods_on(kube: Kube, node: str) -> list[Any]:
    return list(kube.items(_PODS, fieldSelector=f"spec.nodeName={node}"))


def _path(pod: Any) -> str:
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


def _ignoring_absence(kube: Kube, method: str, path: str, body: Any) -> None:
    try:
        kube.call(method, path, body)
    except ApiError as error:
        if error.status != 404:
            raise
