"""Bringing a whole lab up and down."""

from __future__ import annotations

import dataclasses
import shutil

import yaml

from . import (
    balancer_pods,
    client,
    etcd_pods,
    external_etcd,
    host,
    images,
    inventory,
    kubeadm,
    network,
    packages,
    probe,
    programs,
    rootfs,
)
from .node import Node
from .shell import RUNTIME, LabError, progress, run, wait_until, write
from .spec import Spec

_SPEC = RUNTIME / "spec.yml"


def current() -> Spec:
    if not _SPEC.exists():
        raise LabError("No lab is running. Start one with `make lab-up`.")
    return Spec.read(_SPEC)


def require_vacant() -> None:
    if RUNTIME.exists():
        raise LabError("A lab is running already, or one crashed. Remove it with `make lab-down`.")


def up(spec: Spec) -> None:
    host.check(len(spec.hosts))
    require_vacant()
    host.install_packages()
    rootfs.tree()
    for version in (spec.etcd_version, *spec.later_etcd_versions):
        programs.etcd(version)
    for version in (spec.version, *spec.later_versions):
        programs.kubernetes(version)
    RUNTIME.mkdir(mode=0o700)
    write(_SPEC, yaml.safe_dump(dataclasses.asdict(spec)))
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", RUNTIME / "id_ed25519")
    network.create()
    with progress(f"starting {', '.join(spec.hosts)} and the balancer"):
        balancer = Node("lb")
        balancer.create()
        balancer.enable("haproxy")
        balancer.start()
        for name in spec.hosts:
            provision(name)
    if spec.etcd:
        with progress("starting etcd"):
            etcd_pods.create(spec, kubeadm.KUBELET) if spec.etcd_style == "pods" else external_etcd.create(
                spec
            )
    for position, name in enumerate(spec.keepalived):
        _start_keepalived(Node(name), priority=200 - position)
    kubeadm.create(spec)
    wait_until("all nodes and pods to be ready", _settled, 180)
    if spec.addons:
        kubectl("apply", "-f", str(rootfs.FILES / "workload.yaml"))
        kubectl("rollout", "status", "daemonset/workload", "--timeout=25s")
    inventory.create(spec)


def provision(name: str) -> Node:
    """Start a freshly installed host: a container runtime, and nothing of the cluster."""
    spec, node = current(), Node(name)
    versions = [spec.version, *spec.later_versions]
    store = (
        None
        if name.startswith("etcd") and spec.etcd_style != "pods"
        else images.store(versions, [spec.etcd_version, *spec.later_etcd_versions], spec.addons, spec.coredns)
    )
    binds = {kubeadm.APT_MOUNT: packages.apt_repository(versions)} if spec.apt else {}
    node.create(images=store, hostname=spec.hostnames.get(name, name), binds=binds)
    if spec.addons:
        # CoreDNS does not start without a server to forward to. Nothing listens there.
        write(node.path("/etc/resolv.conf"), f"nameserver {network.GATEWAY}\n")
    node.start()
    if spec.balancer_pods and name.startswith("cp"):
        balancer_pods.load_images(node)
    if spec.second_network:
        names = "".join(f"{network.address_of(each)} {each}.{network.DOMAIN}\n" for each in spec.hosts)
        write(node.path("/etc/hosts"), names + node.path("/etc/hosts").read_text())
        node.run("ip", "address", "add", f"{network.second_address_of(name)}/24", "dev", "eth0")
    return node


def adopt(first: Node) -> None:
    """After a test has run `kubeadm init` anew on the first node."""
    shutil.copy(first.path("/etc/kubernetes/admin.conf"), kubeadm.KUBECONFIG)
    wait_until("all nodes and pods to be ready", _settled, 180)
    kubectl("-n", "kube-system", "delete", "secrets", "--field-selector=type=bootstrap.kubernetes.io/token")


def down() -> None:
    if not RUNTIME.exists():
        return
    with progress("removing the lab"):
        probe.kill()
        client.kill()
        for node in Node.existing():
            node.destroy()
        network.destroy()
        shutil.rmtree(RUNTIME)
        inventory.PATH.unlink(missing_ok=True)


def kubectl(*argv: str, stdin: str = "") -> str:
    """Through the load balancer, as the cluster's administrator."""
    program = programs.kubernetes(current().version) / "kubectl"
    options = (
        f"--kubeconfig={kubeadm.KUBECONFIG}",
        f"--cache-dir={RUNTIME}/kubectl",
        "--request-timeout=30s",
    )
    return run(*network.INSIDE, program, *options, *argv, stdin=stdin)


def _start_keepalived(node: Node, priority: int) -> None:
    settings = f"interface eth0\nvirtual_router_id 77\npriority {priority}\nadvert_int 0.3\nversion 3"
    text = f"vrrp_instance api {{\n{settings}\nvirtual_ipaddress {{\n{network.FLOATING}/24\n}}\n}}\n"
    write(node.path("/etc/keepalived/keepalived.conf"), text)
    node.run("systemctl", "start", "keepalived")


def _settled() -> bool:
    spec = current()
    ready = "jsonpath={.items[*].status.conditions[?(@.type=='Ready')].status}"
    expected = len(spec.control_plane) * (4 if spec.etcd else 5) + len(spec.workers) * (1 + spec.kubespray)
    expected += 2 * len(spec.control_plane) * spec.balancer_pods
    expected += (len(spec.control_plane) + len(spec.workers) + 2) * spec.addons
    return kubectl("get", "nodes,pods", "-n", "kube-system", "-o", ready).split() == ["True"] * expected
