"""Stacked nodes, whose files kubeadm writes. The manifests' commands run as plain processes."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

import yaml

from plugins.module_utils._kube.client import Kube
from plugins.module_utils._kube.kubeconfig import Kubeconfig
from tests.lab import programs
from tests.lab.shell import wait_until, write

from .hosts import Host
from .nodes import node

KUBERNETES, ETCD = "1.32.3", "3.5.30"
_API = "kubeadm.k8s.io/v1beta4"
_CONFIG = "/etc/kubeadm.yaml"
_SHARED = ("ca.*", "sa.*", "front-proxy-ca.*", "etcd/ca.*")


class ControlPlane:
    def __init__(self, scratch: Path, size: int) -> None:
        tools = [programs.kubernetes(KUBERNETES), programs.etcd(ETCD)]
        self.hosts = [Host(scratch, f"cp{number}", number, tools) for number in range(1, size + 1)]
        first = self.hosts[0]
        for host in self.hosts:
            self._configure(host)
        for host in self.hosts:
            for component in ("etcd", "kube-apiserver"):
                _start(host, component)
        access = Kubeconfig(first.path("/etc/kubernetes/super-admin.conf"))
        self.kube = Kube(access.server, access.tls(), 60)
        for host in self.hosts:
            self._await(host)
            for component in ("kube-controller-manager", "kube-scheduler"):
                _start(host, component)
            self.kube.call("POST", "/api/v1/nodes", node(host.name, host.address, KUBERNETES, in_plane=True))
        first.run("kubeadm", "init", "phase", "upload-config", "kubeadm", "--config", _CONFIG)

        # The pattern for all workers.
        self.worker = Host(scratch, "worker-pattern", 10, tools[:1])
        user = ("--client-name", f"system:node:{self.worker.name}", "--org", "system:nodes")
        kubeconfig = first.run("kubeadm", "kubeconfig", "user", *user, "--config", _CONFIG)
        write(self.worker.path("/etc/kubernetes/kubelet.conf"), kubeconfig)

    def close(self) -> None:
        for host in (*self.hosts, self.worker):
            host.close()

    def _await(self, host: Host) -> None:
        server = self.kube.at(f"https://{host.address}:6443")
        wait_until(f"the API server on {host.name}", lambda: not server.problem(), 600)

    def _configure(self, host: Host) -> None:
        pki = "/etc/kubernetes/pki"
        host.path(f"{pki}/etcd").mkdir(parents=True)
        source = self.hosts[0].path(pki)
        for file in [file for pattern in _SHARED for file in source.glob(pattern)]:
            shutil.copy(file, host.path(pki) / file.relative_to(source))
        write(host.path(_CONFIG), yaml.safe_dump_all(self._documents(host)))
        for phase in ("certs all", "kubeconfig all", "control-plane all", "etcd local"):
            host.run("kubeadm", "init", "phase", *phase.split(), "--config", _CONFIG)

    def _documents(self, host: Host) -> list[dict[str, Any]]:
        members = ",".join(f"{each.name}=https://{each.address}:2380" for each in self.hosts)
        # Kubespray's timing, since all members share a few processors.
        etcd = {"initial-cluster": members, "heartbeat-interval": "250", "election-timeout": "5000"}
        start = {
            "apiVersion": _API,
            "kind": "InitConfiguration",
            "localAPIEndpoint": {"advertiseAddress": host.address},
            "nodeRegistration": {"name": host.name, "criSocket": "unix:///run/containerd/containerd.sock"},
        }
        cluster = {
            "apiVersion": _API,
            "kind": "ClusterConfiguration",
            "kubernetesVersion": f"v{KUBERNETES}",
            "controlPlaneEndpoint": f"{self.hosts[0].address}:6443",
            "etcd": {"local": {"imageTag": f"{ETCD}-0", "extraArgs": _args(etcd)}},
            # No kubelet reports, so the usual controllers would declare every Node dead.
            "controllerManager": {
                "extraArgs": _args({"controllers": "tokencleaner", "leader-elect": "false"})
            },
            "scheduler": {"extraArgs": _args({"leader-elect": "false"})},
        }
        return [start, cluster]


def _args(flags: dict[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in flags.items()]


def _start(host: Host, component: str) -> None:
    manifest = yaml.safe_load(host.path(f"/etc/kubernetes/manifests/{component}.yaml").read_text())
    host.start(manifest["spec"]["containers"][0]["command"])
