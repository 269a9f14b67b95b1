"""External etcd in static pods, under kubelets that belong to no cluster, as kubeadm's guide sets it up."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from typing import Any

import yaml

from . import programs, rootfs
from .node import Node
from .shell import wait_until, write
from .spec import Spec

PKI = "/etc/kubernetes/pki"
CLIENT = {
    "caFile": f"{PKI}/etcd/ca.crt",
    "certFile": f"{PKI}/apiserver-etcd-client.crt",
    "keyFile": f"{PKI}/apiserver-etcd-client.key",
}
_DROP_INS = "/etc/systemd/system/kubelet.service.d"
_API = "kubeadm.k8s.io/v1beta4"


def create(spec: Spec, kubelet: Mapping[str, Any]) -> None:
    """Only the first host keeps the key of the CA."""
    first, *others = members = list(map(Node, spec.etcd))
    for node in members:
        node.install(programs.kubernetes(spec.version), "kubeadm", "kubelet")
        _configure_kubelet(node, kubelet)
        _write_configuration(spec, node, members)
    _phases(first, "certs etcd-ca", "certs apiserver-etcd-client")
    for node in others:
        _copy(first, node, CLIENT["caFile"], f"{PKI}/etcd/ca.key")
    for node in members:
        _phases(node, "certs etcd-server", "certs etcd-peer", "certs etcd-healthcheck-client", "etcd local")
        node.run("systemctl", "enable", "--now", "kubelet")
    for node in others:
        node.path(f"{PKI}/etcd/ca.key").unlink()
    for node in map(Node, spec.control_plane):
        _copy(first, node, *CLIENT.values())
    wait_until("etcd to be healthy", lambda: first.run("curl", "-fsS", "http://127.0.0.1:2381/health"))


def _configure_kubelet(node: Node, settings: Mapping[str, Any]) -> None:
    alone = {
        "authentication": {"anonymous": {"enabled": False}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "address": "127.0.0.1",
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "staticPodPath": "/etc/kubernetes/manifests",
    }
    shutil.copy(rootfs.FILES / "kubelet.service", node.path("/etc/systemd/system"))
    write(node.path(f"{_DROP_INS}/kubelet.conf"), yaml.safe_dump({**settings, **alone}))
    write(
        node.path(f"{_DROP_INS}/20-etcd-service-manager.conf"),
        "[Unit]\nConditionPathExists=\n[Service]\nExecStart=\n"
        f"ExecStart=/usr/local/bin/kubelet --config={_DROP_INS}/kubelet.conf\nRestart=always\n",
    )


def _write_configuration(spec: Spec, node: Node, members: list[Node]) -> None:
    flags = {
        "initial-cluster": ",".join(f"{each.name}=https://{each.address}:2380" for each in members),
        "initial-cluster-state": "new",
    }
    local = {
        "imageTag": f"{spec.etcd_version}-0",
        "serverCertSANs": [node.address],
        "peerCertSANs": [node.address],
        "extraArgs": [{"name": name, "value": value} for name, value in flags.items()],
    }
    documents = [
        {
            "apiVersion": _API,
            "kind": "InitConfiguration",
            "localAPIEndpoint": {"advertiseAddress": node.address},
        },
        {
            "apiVersion": _API,
            "kind": "ClusterConfiguration",
            "kubernetesVersion": f"v{spec.version}",
            "etcd": {"local": local},
        },
    ]
    write(node.path("/root/kubeadm.yaml"), yaml.safe_dump_all(documents))


def _phases(node: Node, *phases: str) -> None:
    for phase in phases:
        node.run("kubeadm", "init", "phase", *phase.split(), "--config", "/root/kubeadm.yaml")


def _copy(source: Node, target: Node, *paths: str) -> None:
    for path in paths:
        write(target.path(path), source.path(path).read_text(), 0o600)
