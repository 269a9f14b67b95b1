"""What kubeadm would drop from manifests and kubelets: list it, and keep it if the user says so."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, Final

from ....module_utils._contract import configuration, operations as ops
from ....module_utils._contract.addresses import substitute
from ....module_utils._contract.errors import Refused
from ....module_utils._contract.names import SECRET_FIELD
from ..._cluster.cluster import Cluster
from ..._plan.flows import Call
from ..._plan.steps import Step
from ..._words import listing
from . import kubelet_edits, versions

_KINDS: Final = ("flags", "mounts", "environment")
# Host, component, kind, name and value.
_Edit = tuple[str, str, str, str, Any]


def described(cluster: Cluster) -> list[str]:
    return _described([*_edits(cluster), *_of_kubelets(cluster)])


def _described(edits: Iterable[_Edit]) -> list[str]:
    hosts: dict[str, list[str]] = {}
    for name, component, kind, key, value in edits:
        hosts.setdefault(f"{component}: {_words(kind, key, value)}", []).append(name)
    return [f"{edit} (on {listing(names)})" for edit, names in hosts.items()]


def refusals(cluster: Cluster) -> Iterator[str]:
    choice = cluster.settings.hand_edits
    unreadable = list(_unreadable(cluster))
    yield from unreadable
    if unreadable:
        return
    if choice == "stop" and (edits := described(cluster)):
        yield (
            f"kubeadm would drop these hand edits: {'; '.join(edits)}. Set "
            "quorate_hand_edits=drop to lose them, or quorate_hand_edits=keep. A manifest's edits then go "
            "into kubeadm-config, for every node, and a kubelet's settings stay on their own node."
        )
    for name, _component, _kind, key, _value in _of_kubelets(cluster) if choice == "keep" else ():
        if key == SECRET_FIELD:
            yield f"{name}: the kubelet's {key} may be secret, and is not kept. Write it as a kubeadm patch."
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
    diff, patches = [f"+ {edit}" for edit in _described(_edits(cluster))], cluster.settings.kubeadm_patches
    for name in names:
        cluster.host(name).upgrade.hand_edits = {}
    calls = [Call(name, ops.KeepHandEdits(patches)) for name in names]
    title = f"Write the hand edits of {listing(names)} into kubeadm-config"
    return Step("keep_hand_edits", "", title, "from then on every node gets them", [calls], diff=diff)


def _rewritten(cluster: Cluster) -> list[str]:
    """The nodes whose kubelet configuration kubeadm is yet to write."""
    return [
        name
        for last in versions.remaining(cluster)[-1:]
        for name in versions.kubelet_hosts(cluster)
        if (versions.control_plane_lags if name in cluster.control_plane else versions.kubelet_lags)(
            cluster, name, last
        )
    ]


def _unreadable(cluster: Cluster) -> Iterator[str]:
    for name in _rewritten(cluster):
        host = cluster.host(name)
        try:
            # A worker's other errors are no obstacle. This one has cost the whole answer on the upgrade.
            if host.errors and not host.upgrade.free_bytes:
                raise Refused(host.errors[-1])
            kubelet_edits.of(cluster, name)
            kubelet_edits.future(cluster, name)
        except Refused as error:
            yield f"{name}: hand edits of the kubelet cannot be looked for. {error}"


def _of_kubelets(cluster: Cluster) -> Iterator[_Edit]:
    for name in _rewritten(cluster):
        yield from ((name, "kubelet", "settings", *edit) for edit in kubelet_edits.of(cluster, name).items())


def _edits(cluster: Cluster) -> Iterator[_Edit]:
    """Of manifests, on the nodes that kubeadm is yet to upgrade."""
    left = versions.remaining(cluster)
    for name in cluster.control_plane if left else ():
        if cluster.inventory.includes(name) and versions.control_plane_lags(cluster, name, left[-1]):
            for component, edits in cluster.host(name).upgrade.hand_edits.items():
                yield from ((name, component, k, key, v) for k in _KINDS for key, v in edits[k].items())
                yield from ((name, component, "other", text, None) for text in edits["other"])


def _words(kind: str, key: str, value: Any) -> str:
    if kind == "settings":
        return key if key == SECRET_FIELD else f"{key}: {json.dumps(value)}"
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
