"""Which pods a drain evicts, and which of those `kubectl drain` refuses to: nothing brings them back."""

from __future__ import annotations

from typing import Any, Iterable, Iterator, Mapping, Sequence

NO_CONTROLLER, EMPTY_DIR = "no_controller", "empty_dir"
# For each kind of loss: how a pod has it, and the variable that consents.
KINDS = {
    NO_CONTROLLER: ("with no controller", "quorate_drain_force"),
    EMPTY_DIR: ("with emptyDir data", "quorate_drain_delete_emptydir_data"),
}


def must_leave(pod: Any) -> bool:
    finished = pod["status"].get("phase") in ("Succeeded", "Failed")
    return not (finished or is_mirror(pod) or _controller(pod) == "DaemonSet")


def is_mirror(pod: Any) -> bool:
    return "kubernetes.io/config.mirror" in pod["metadata"].get("annotations", {})


def losses(pods: Iterable[Any]) -> dict[str, dict[str, list[str]]]:
    """The pods as `namespace/name`, by Node and kind of loss."""
    found: dict[str, dict[str, list[str]]] = {}
    for pod in pods:
        for kind in _kinds(pod):
            names = found.setdefault(pod["spec"]["nodeName"], {}).setdefault(kind, [])
            names.append(f"{pod['metadata']['namespace']}/{pod['metadata']['name']}")
    return found


def named(found: Mapping[str, Mapping[str, Sequence[str]]], kind: str) -> list[str]:
    return [f"{pod} on {node}" for node in sorted(found) for pod in found[node].get(kind, ())]


def _kinds(pod: Any) -> Iterator[str]:
    """A pod that is being deleted is lost already, and a drain only waits for it."""
    if must_leave(pod) and pod["spec"].get("nodeName") and not pod["metadata"].get("deletionTimestamp"):
        if not _controller(pod):
            yield NO_CONTROLLER
        if any("emptyDir" in volume for volume in pod["spec"].get("volumes", ())):
            yield EMPTY_DIR


def _controller(pod: Any) -> str:
    """An owner is not always a controller."""
    owners = pod["metadata"].get("ownerReferences", ())
    return next((owner["kind"] for owner in owners if owner.get("controller")), "")


def is_ready(pod: Any) -> bool:
    conditions = pod["status"].get("conditions") or ()
    ready = any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)
    return ready and not pod["metadata"].get("deletionTimestamp")
