"""kube-proxy and CoreDNS. An upgrade changes their images, and nothing else of them (invariant 15).

kubeadm would write them anew from its templates: also where they were removed, where another tool
manages them, and with its own idea of which API server kube-proxy is to use.
"""

from __future__ import annotations

import time
from typing import Any

from .._contract import operations as ops
from .._contract.errors import QuorateError, TimedOut
from .._contract.evictions import is_ready
from .._contract.names import COREDNS, KUBE_PROXY
from .._contract.observation import Addon
from .._system.wait import Deadline, NotYet, wait_for
from .client import Kube

_APPS, _CORE = "/apis/apps/v1/namespaces/kube-system", "/api/v1/namespaces/kube-system"
_WORKLOADS = {KUBE_PROXY: f"{_APPS}/daemonsets/{KUBE_PROXY}", COREDNS: f"{_APPS}/deployments/{COREDNS}"}
_MANAGER_LABELS = ("app.kubernetes.io/managed-by", "addonmanager.kubernetes.io/mode")
# kube-proxy has no readiness probe, so it is Ready also in the moment before it exits.
_PROVING_SECONDS = 5


def describe(kube: Kube) -> dict[str, Addon]:
    """Those that the cluster has: each one's image, and whether another tool has labelled it as its own."""
    found: dict[str, Addon] = {}
    for name, path in _WORKLOADS.items():
        workload = kube.get(path)
        if workload:
            labels = workload["metadata"].get("labels") or {}
            found[name] = {
                "image": _image(workload["spec"]["template"], name),
                "foreign": any(label in labels for label in _MANAGER_LABELS),
            }
    return found


@ops.handles(ops.UpgradeAddon)
def upgrade(name: str, image: str, timeout: float) -> ops.Result:
    """The gate is the first new pod. The rest of the rollout is the controller's, as after kubeadm."""
    kube = Kube.local()
    workload = kube.call("GET", _WORKLOADS[name])
    spec, before = workload["spec"], _image(workload["spec"]["template"], name)
    selector = ",".join(f"{key}={value}" for key, value in spec["selector"].get("matchLabels", {}).items())
    ready_since: dict[str, float] = {}

    def new_pods() -> list[Any]:
        pods = kube.items(f"{_CORE}/pods", labelSelector=selector, resourceVersion="0")
        return [pod for pod in pods if _image(pod, name) == image and _statuses(pod)]

    def proved() -> None:
        pods, now = new_pods(), time.monotonic()
        for pod in filter(is_ready, pods):
            start = f"{pod['metadata']['uid']} {[each['restartCount'] for each in _statuses(pod)]}"
            if now - ready_since.setdefault(start, now) >= _PROVING_SECONDS:
                return
        raise NotYet("; ".join(map(_state, pods[:3])) or "no new pod has been started")

    _set_image(kube, name, image)
    worked = workload["status"].get("numberReady") or workload["status"].get("readyReplicas")
    if not worked or spec.get("paused") or spec.get("updateStrategy", {}).get("type") == "OnDelete":
        return {"changed": True}
    try:
        wait_for(f"a Ready pod of {name} with {image}", proved, Deadline(timeout), interval=1)
    except TimedOut as error:
        if not new_pods():
            # A dead node or a lack of room holds the rollout up, and the old pods go on serving.
            return {"changed": True, "cautions": [f"The rollout of {name} has not begun. {error}"]}
        _set_image(kube, name, before)
        raise QuorateError(
            f"{error}\nIt has {before} again. Repair that, or set quorate_keep_addons=true.", changed=True
        ) from None
    return {"changed": True}


def saved(kube: Kube) -> dict[str, Any]:
    """All that kubeadm rewrites, by path, for `put_back`. None stands for what is absent."""
    paths = [*_WORKLOADS.values(), *(f"{_CORE}/configmaps/{name}" for name in _WORKLOADS)]
    return {path: kube.get(path) for path in paths}


def put_back(kube: Kube, objects: dict[str, Any]) -> None:
    for path, before in objects.items():
        if before:
            kept = {key: before["metadata"].get(key) for key in ("name", "labels", "annotations")}
            kube.call("PUT", path, {**before, "metadata": kept})
        elif kube.get(path):
            kube.call("DELETE", path)


def would_return(objects: dict[str, Any]) -> list[str]:
    """A kubeadm before 1.32 installs each add-on whose ConfigMap it finds."""
    return [n for n, path in _WORKLOADS.items() if objects[f"{_CORE}/configmaps/{n}"] and not objects[path]]


def _set_image(kube: Kube, name: str, image: str) -> None:
    containers = kube.call("GET", _WORKLOADS[name])["spec"]["template"]["spec"]["containers"]
    changed = [{**each, "image": image} if each["name"] == name else each for each in containers]
    kube.call("PATCH", _WORKLOADS[name], {"spec": {"template": {"spec": {"containers": changed}}}})


def _image(pod: Any, name: str) -> str:
    return str(next((each["image"] for each in pod["spec"]["containers"] if each["name"] == name), ""))


def _statuses(pod: Any) -> list[Any]:
    return list(pod["status"].get("containerStatuses") or ())


def _state(pod: Any) -> str:
    reasons = [each["state"].get("waiting", {}).get("reason") for each in _statuses(pod)]
    return f"pod {pod['metadata']['name']} is {', '.join(filter(None, reasons)) or 'not steadily Ready'}"
