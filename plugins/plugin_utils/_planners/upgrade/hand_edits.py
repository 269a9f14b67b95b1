"""What the live manifests have and kubeadm would drop: list it, and keep it if the user says so."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ....module_utils._addresses import substitute
from ....module_utils._kube import configuration
from ..._cluster import Cluster
from ..._steps import Call, Step, listing
from . import versions

_KINDS = ("flags", "mounts", "environment")


def described(cluster: Cluster) -> list[str]:
    hosts: dict[str, list[str]] = {}
    for name, component, kind, key, value in _edits(cluster):
        hosts.setdefault(f"{component}: {_words(kind, key, value)}", []).append(name)
    return [f"{edit} (on {listing(names)})" for edit, names in hosts.items()]


def refusals(cluster: Cluster) -> Iterator[str]:
    choice = cluster.settings.hand_edits
    if choice == "stop" and described(cluster):
        yield (
            f"kubeadm would drop these hand edits: {'; '.join(described(cluster))}. Set "
            "quorate_hand_edits=keep "
            "to write them into kubeadm-config, for every node, or quorate_hand_edits=drop to lose them."
        )
    for name, component, kind, key, value in _edits(cluster) if choice == "keep" else ():
        obstacle = _obstacle(cluster, name, component, kind, key, value)
        if obstacle:
            yield (
                f"{name}: this edit of {component} cannot be kept in kubeadm-config, because {obstacle}: "
                f"{_words(kind, key, value)}. Write it as a kubeadm patch in "
                f"{cluster.settings.kubeadm_patches}, or undo it."
            )


def keep(cluster: Cluster) -> Step | None:
    names = sorted({edit[0] for edit in _edits(cluster)})
    if cluster.settings.hand_edits != "keep" or not names:
        return None
    diff, patches = [f"+ {edit}" for edit in described(cluster)], cluster.settings.kubeadm_patches
    for name in names:
        cluster.host(name).hand_edits = {}
    calls = [Call.private("node/upgrade", name, "keep_hand_edits", patches=patches) for name in names]
    title = f"Write the hand edits of {listing(names)} into kubeadm-config"
    return Step("keep_hand_edits", "", title, "from then on every node gets them", [calls], diff=diff)


def _edits(cluster: Cluster) -> Iterator[tuple[str, str, str, str, Any]]:
    """Host, component, kind, name and value, on the nodes that kubeadm is yet to upgrade."""
    left = versions.remaining(cluster)
    for name in cluster.control_plane if left else ():
        if cluster.inventory.includes(name) and versions.control_plane_lags(cluster, name, left[-1]):
            for component, edits in cluster.host(name).hand_edits.items():
                yield from (
                    (name, component, k, key, value) for k in _KINDS for key, value in edits[k].items()
                )
                yield from ((name, component, "other", text, None) for text in edits["other"])


def _words(kind: str, key: str, value: Any) -> str:
    if kind == "flags":
        return " ".join(f"--{key}={each}" for each in value)
    return {"mounts": f"the mount {key}", "environment": f"the variable {key}"}.get(kind, key)


def _obstacle(cluster: Cluster, name: str, component: str, kind: str, key: str, value: Any) -> str:
    if kind == "other":
        return "that holds only flags, mounts and environment"
    if configuration.is_v1beta3(cluster.api.configuration) and (
        kind == "environment" or (kind == "flags" and len(value) > 1)
    ):
        return "v1beta3 has no place for it"
    if any(edit[1:4] == (component, kind, key) and edit[4] != value for edit in _edits(cluster)):
        return "the nodes differ in it"
    others = [cluster.host(other).pods[component] for other in cluster.control_plane if other != name]
    if kind == "flags" and others and substitute(value, {cluster.address(name): ""}) != value:
        return "it names this node's address"
    # Once recorded, this value would make another node's look like an edit, and so on for ever.
    last = versions.remaining(cluster)[-1]
    lagging = [
        cluster.host(n) for n in cluster.control_plane if versions.control_plane_lags(cluster, n, last)
    ]
    if kind == "flags" and any(host.pods[component].flags.get(key, value) != value for host in lagging):
        return "the nodes differ in it"
    names_file = kind == "flags" and any(each.startswith("/") for each in value)
    if any(
        (names_file and pod.flags.get(key) != value) or (kind == "mounts" and value not in pod.mounts)
        for pod in others
    ):
        return "it names a path that the other nodes may not have"
    return ""
