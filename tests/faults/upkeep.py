"""The jobs of a cluster's later life, and those behind a floating address."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tests import checks
from tests.lab import cluster, inventory, network
from tests.lab.node import Node
from tests.lab.spec import Spec

from .jobs import VARIABLES, Job, Wanted, reinstall_first

_PLANES, _PKI = ["cp1", "cp2", "cp3"], "/etc/kubernetes/pki"
_WORKERS = {"join_workers", "remove_workers"}
_KEYS = {"make_keys", "stage_keys", "accept_keys", "use_keys", "publish_keys", "rewrite_objects", "drop_keys"}
UPKEEP = _WORKERS | _KEYS | {"maintain", "reconfigure_kubelet", "extend_ca"}
FLOATING = {"follow_balancer", "offer_address"}


def upkeep(wanted: Wanted) -> Iterator[Job]:
    cluster.up(Spec(control_plane=_PLANES, spares=["worker1"], variables=VARIABLES))
    job = partial(Job, voters=_PLANES, planes=_PLANES)
    while wanted(_WORKERS):
        inventory.edit({"kube_node": ["worker1"], "quorate_remove": []})
        yield job("join", "scale.yml", variables={"quorate_join_workers": True}, workers=["worker1"])
        inventory.edit({"kube_node": [], "quorate_remove": ["worker1"]})
        yield job("removal", "scale.yml", proof=partial(checks.assert_cleaned, "worker1"))
    inventory.edit({"quorate_remove": []})
    most_pods = 100
    while wanted({"reconfigure_kubelet"}):
        most_pods += 1
        wish: dict[str, object] = {"quorate_kubelet_config": {"maxPods": most_pods}}
        yield job("reconfigure", "reconfigure.yml", variables=wish, proof=partial(_assert_pods, most_pods))
    while wanted({"maintain"}):
        wish = {"quorate_maintenance_tasks": str(Path(__file__).with_name("patch.yml"))}
        yield job("maintain", "maintain.yml", variables=wish, proof=_assert_patched)
    while wanted({"extend_ca"}):
        Node("cp1").run(
            "sh", "-ec", f"cd {_PKI}/etcd; openssl x509 -in ca.crt -key ca.key -days 200 -out /run/ca"
        )
        for name in _PLANES:
            Node(name).path(f"{_PKI}/etcd/ca.crt").write_text(Node("cp1").run("cat", "/run/ca"))
        yield job("extend", "renew_certs.yml", proof=_assert_extended)
    while wanted(_KEYS):
        wish = {"quorate_rotate": ["encryption_key", "service_account_key", "etcd_ca"]}
        yield job("rotate", "rotate.yml", variables=wish, proof=partial(_assert_rotated, _keys("cp1")))


def floating(wanted: Wanted) -> Iterator[Job]:
    hosts, endpoint = [*_PLANES, "cp4"], f"{network.FLOATING}:8443"
    cluster.up(Spec(hosts[:3], spares=hosts[3:], balancer_pods=True, endpoint=endpoint, variables=VARIABLES))
    while wanted(FLOATING):
        inventory.edit({"kube_control_plane": hosts[1:], "quorate_remove": hosts[:1]})
        yield Job("replace", "scale.yml", hosts[1:], hosts[1:], proof=partial(_assert_one_holder, hosts[1:]))
        hosts = reinstall_first(hosts)


def _assert_pods(most: int) -> None:
    assert [checks.kubelet_settings(name)["maxPods"] for name in _PLANES] == [most] * 3


def _assert_patched() -> None:
    for name in _PLANES:
        Node(name).run("rm", "/root/patched")


def _assert_extended() -> None:
    for name in _PLANES:
        Node(name).run("openssl", "x509", "-checkend", str(3600 * 86400), "-in", f"{_PKI}/etcd/ca.crt")


def _keys(name: str) -> frozenset[str]:
    return frozenset(Node(name).path(f"{_PKI}/{key}.key").read_text() for key in ("sa", "etcd/ca"))


def _assert_rotated(old: frozenset[str]) -> None:
    every = set(map(_keys, _PLANES))
    assert len(every) == 1 and old.isdisjoint(*every), "the nodes' keys differ, or are the old ones"


def _assert_one_holder(names: list[str]) -> None:
    assert all(checks.pid(name, "keepalived") for name in names)
    assert sum(f"{network.FLOATING}/" in Node(name).run("ip", "address") for name in names) == 1
