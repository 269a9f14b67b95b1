"""The jobs into which faults are injected, and the labs that carry them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from tests import checks
from tests.lab import cluster, inventory
from tests.lab.node import Node
from tests.lab.spec import Spec

from .injectors import TIMEOUT

VARIABLES: dict[str, object] = {"quorate_timeout": TIMEOUT, "quorate_lb_settle": 1, "quorate_lock_ttl": 5}
_JOIN = {"install", "equip", "check_peers", "join_member"}
_PLANE = {"start_control_plane", "stop_control_plane"}
_LEAVE = {"snapshot", "remove_member", "clean"}
_RECORD = {"record_endpoints", "record_initial_cluster"}
_KUBERNETES = {"upgrade_control_plane", "upgrade_kubelet"}
_ETCD = {"fetch", "snapshot", "upgrade_etcd"}

# Whether any case is still open for these kinds of step.
Wanted = Callable[[set[str]], bool]


@dataclass(frozen=True)
class Job:
    """The inventory asks for it already."""

    name: str
    playbook: str
    # What the cluster is to end with.
    voters: list[str]
    planes: list[str]
    variables: dict[str, object] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    workers: list[str] = field(default_factory=list)
    # Asserts what else the job is to bring about.
    proof: Callable[[], None] | None = None


def stacked(wanted: Wanted) -> Iterator[Job]:
    hosts = [f"cp{number}" for number in range(1, 5)]
    nodes = hosts[:1] if wanted({"equip", "check_peers"}) else hosts[:3]
    cluster.up(
        Spec(
            control_plane=nodes,
            spares=hosts[len(nodes) :],
            version="1.32.3",
            later_versions=["1.33.4"],
            etcd_version="3.5.16",
            later_etcd_versions=["3.5.30", "3.5.33"],
            apt=True,
            variables=VARIABLES,
        )
    )
    if len(nodes) == 1:
        inventory.edit({"kube_control_plane": hosts[:3]})
        yield Job("scale", "scale.yml", hosts[:3], hosts[:3])
    # What is left of the other kinds is left to the external layout.
    while wanted(_PLANE | {"join_member"}):
        inventory.edit({"kube_control_plane": hosts[1:], "quorate_remove": hosts[:1]})
        yield Job("replace", "scale.yml", hosts[1:], hosts[1:])
        hosts = reinstall_first(hosts)
    nodes = hosts[:3]
    asked: dict[str, object] = {"quorate_etcd_version": "3.5.30"}
    versions = {"etcd": "3.5.30"}
    if wanted(_ETCD | {"pin_etcd"}):
        yield Job("upgrade", "upgrade-cluster.yml", nodes, nodes, asked, versions)
    if wanted(_KUBERNETES):
        # This etcd comes with the kubelets.
        asked = {"quorate_etcd_version": "3.5.33", "quorate_kube_version": "1.33.4"}
        versions = {"etcd": "3.5.33", **dict.fromkeys(("kube-apiserver", "kubelet"), "1.33.4")}
        yield Job("upgrade", "upgrade-cluster.yml", nodes, nodes, asked, versions)
    while wanted({"pin_etcd"}):
        _edit_kubeadm_config(r"imageTag: .*", "imageTag: 3.5.16-0")
        yield Job("upgrade", "upgrade-cluster.yml", nodes, nodes, asked, versions)


def external(wanted: Wanted) -> Iterator[Job]:
    hosts, planes = [f"etcd{number}" for number in range(1, 5)], ["cp1", "cp2"]
    growing = _JOIN | {"repoint_apiserver"}
    members = hosts[:1] if wanted(growing) else hosts[:3]
    cluster.up(
        Spec(
            control_plane=planes,
            etcd=members,
            spares=hosts[len(members) :],
            etcd_version="3.4.23",
            later_etcd_versions=["3.5.16", "3.5.30"],
            variables=VARIABLES,
        )
    )
    if len(members) == 1:
        inventory.edit({"etcd": hosts[:3]})
        yield Job("scale", "scale.yml", hosts[:3], planes)
    for version in ("3.5.16", "3.5.30"):
        if wanted(_ETCD):
            asked: dict[str, object] = {"quorate_etcd_version": version}
            yield Job("upgrade", "upgrade-cluster.yml", hosts[:3], planes, asked, {"etcd": version})
    while wanted(growing | _LEAVE):
        inventory.edit({"etcd": hosts[1:], "quorate_remove": hosts[:1]})
        yield Job("replace", "scale.yml", hosts[1:], planes)
        hosts = reinstall_first(hosts)
    while wanted(_RECORD):
        # As after a change of members by hand.
        _edit_kubeadm_config(rf".*//{Node(hosts[0]).address}:.*\n", "")
        for name in hosts[:3]:
            Node(name).run("sed", "-i", r"/^ETCD_INITIAL_CLUSTER=/s/,[^,\"]*//", "/etc/etcd.env")
        yield Job("scale", "scale.yml", hosts[:3], planes)


# The kinds of step that each layout's jobs take.
STACKED = _PLANE | _KUBERNETES | _ETCD | {"join_member", "pin_etcd"}
EXTERNAL = _JOIN | _LEAVE | _ETCD | _RECORD | {"repoint_apiserver"}


def reinstall_first(hosts: list[str]) -> list[str]:
    """The host that has left becomes the spare."""
    inventory.edit({"quorate_remove": []})
    Node(hosts[0]).destroy()
    cluster.provision(hosts[0])
    return [*hosts[1:], hosts[0]]


def _edit_kubeadm_config(pattern: str, replacement: str) -> None:
    def edit(text: str) -> str:
        return re.sub(pattern, replacement, text)

    checks.edit_configmap("kube-system", "kubeadm-config", "ClusterConfiguration", edit)
