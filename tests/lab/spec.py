"""What a lab consists of."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import yaml

from .network import ENDPOINT


@dataclass
class Spec:
    control_plane: list[str]
    # Hosts that run external etcd. None of them means the stacked layout.
    etcd: list[str] = field(default_factory=list)
    # How those run: `kubespray`, `pods` as in kubeadm's guide, or `units`, each of which is set up otherwise.
    etcd_style: str = "kubespray"
    workers: list[str] = field(default_factory=list)
    spares: list[str] = field(default_factory=list)
    version: str = "1.33.4"
    etcd_version: str = "3.5.30"
    # Further versions whose binaries and images are on offer.
    later_versions: list[str] = field(default_factory=list)
    later_etcd_versions: list[str] = field(default_factory=list)
    # Install Kubernetes from the lab's apt repository, not as plain binaries.
    apt: bool = False
    # Encrypt Secrets and keep an audit log, so that the API server mounts files of its own.
    mounted_files: bool = False
    # Let kubeadm install kube-proxy and CoreDNS, and run a pod on each worker that uses both.
    addons: bool = False
    # A version of CoreDNS that kubeadm-config pins.
    coredns: str = ""
    # Ansible's own SSH settings and choice of Python, no pipelining, and no hooks.
    stock: bool = False
    # Have a company's root sign kubeadm's three CAs.
    intermediate_cas: bool = False
    # Follow Kubespray's conventions. The workers take turns at nginx and haproxy.
    kubespray: bool = False
    # The controlPlaneEndpoint, or nothing for a cluster without one.
    endpoint: str = ENDPOINT
    # The hosts on which keepalived runs. The first that is alive holds the floating address.
    keepalived: list[str] = field(default_factory=list)
    # keepalived and haproxy as static pods on each control-plane node, for the endpoint 10.77.0.100:8443.
    balancer_pods: bool = False
    # Give every host a name in lab.test, and an address in 10.78.0.0/24 too.
    second_network: bool = False
    apiserver_args: dict[str, str] = field(default_factory=dict)
    etcd_args: dict[str, str] = field(default_factory=dict)
    # Further inventory variables.
    variables: dict[str, object] = field(default_factory=dict)
    # Host and Node names that differ from the inventory's.
    hostnames: dict[str, str] = field(default_factory=dict)
    node_names: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Spec:
        return cls(**yaml.safe_load(path.read_text()))

    @classmethod
    def sized(cls, layout: str, nodes: int, spare: int, version: str, addons: bool = False) -> Spec:
        kinds = ("cp", "etcd") if layout == "external" else ("cp",)
        return cls(
            control_plane=[f"cp{n + 1}" for n in range(nodes)],
            etcd=[f"etcd{n + 1}" for n in range(nodes) if "etcd" in kinds],
            spares=[f"{kind}{nodes + n + 1}" for kind in kinds for n in range(spare)],
            workers=["worker1"] * addons,
            version=version,
            addons=addons,
        )

    @property
    def hosts(self) -> list[str]:
        return list(dict.fromkeys([*self.control_plane, *self.etcd, *self.workers, *self.spares]))

    def node_name(self, host: str) -> str:
        default = host if self.kubespray else self.hostnames.get(host, host).lower()
        return self.node_names.get(host, default)
