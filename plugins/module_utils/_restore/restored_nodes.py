"""Making the Nodes of a backup's time fit the control plane of today."""

from __future__ import annotations

from typing import Any, Sequence

from .._contract import operations as ops
from .._kube import nodes
from .._kube.client import ApiError, Kube
from .._kubelet.kubelet_settings import runtime_endpoint
from .._system.wait import Deadline, NotYet, comes_true, wait_for

_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
_LEASE_SECONDS = 40
_TAINT = {"key": nodes.CONTROL_PLANE_ROLE, "effect": "NoSchedule"}


@ops.handles(ops.LabelNode)
def label(name: str, tainted: bool, timeout: float) -> ops.Result:
    """Mark this host's Node as kubeadm does, if its kubelet has had to register it anew."""
    kube, path = Kube.local(), f"/api/v1/nodes/{name}"

    def labelled() -> bool:
        node = kube.get(path)
        if not node:
            raise NotYet("there is no such Node; see `journalctl -u kubelet`")
        if nodes.summary(node).control_plane:
            return False
        patch: dict[str, Any] = {"metadata": nodes.control_plane_metadata(runtime_endpoint())}
        if tainted and not nodes.summary(node).tainted:
            # The patch replaces the whole list, which the node controller edits too.
            patch["metadata"]["resourceVersion"] = node["metadata"]["resourceVersion"]
            patch["spec"] = {"taints": [*node["spec"].get("taints", ()), _TAINT]}
        try:
            kube.call("PATCH", path, patch)
        except ApiError as error:
            if error.status != 409:
                raise
            raise NotYet(str(error)) from None
        return True

    return {"changed": wait_for(f"the Node {name} to register", labelled, Deadline(timeout))}


@ops.handles(ops.DeleteSilentNodes)
def delete_silent(names: Sequence[str]) -> ops.Result:
    """Delete these Nodes, except one whose kubelet renews its Lease before that has run out."""
    kube = Kube.local()

    def lease(name: str) -> Any:
        return (kube.get(f"{_LEASES}/{name}") or {}).get("spec", {})

    silent = {name: lease(name) for name in names}
    seconds = max(each.get("leaseDurationSeconds", _LEASE_SECONDS) for each in silent.values())

    def all_renewed() -> bool:
        for name in [name for name, before in silent.items() if lease(name) != before]:
            del silent[name]
        return not silent

    comes_true(all_renewed, seconds, interval=1)
    deleted = [name for name in silent if nodes.delete(name)["changed"]]
    return {"changed": bool(deleted)}


@ops.handles(ops.ReplaceNodes)
def replace(name: str, timeout: float) -> ops.Result:
    """On the first host of a rebuilt control plane. It is tainted if the lost ones were."""
    kube = Kube.local()
    lost = [node for node in nodes.summaries(kube) if node.control_plane and node.name != name]
    label(name, True, timeout)
    if lost and not any(node.tainted for node in lost):
        path = f"/api/v1/nodes/{name}"
        taints = [each for each in kube.call("GET", path)["spec"].get("taints", ()) if each != _TAINT]
        kube.call("PATCH", path, {"spec": {"taints": taints}})
    return delete_silent([node.name for node in lost]) if lost else {"changed": True}
