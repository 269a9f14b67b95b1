"""The three ways in which members run, behind one interface. The node's side is _services/service.py."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from ...module_utils._contract.observation import LocalMember
from .._cluster.cluster import Cluster
from .._input.versions import Version


def of(cluster: Cluster) -> "Runtime":
    if cluster.stacked:
        return _Stacked(cluster)
    return _ExternalPods(cluster) if any(host.etcd_tag for host in cluster.seen) else _Units(cluster)


@dataclass
class Runtime(ABC):
    cluster: Cluster
    # As LocalMember has it.
    kind: ClassVar[str]
    # Whether its settings can change without a restart.
    takes_edits: ClassVar[bool] = False

    @abstractmethod
    def for_joining(self, version: str) -> dict[str, str]:
        """The binaries that a new member needs, beside those of a control plane."""

    def for_upgrade(self, version: Version) -> dict[str, str]:
        return {}

    def tag(self, name: str) -> str:
        """Of the member's image. Empty if it has none."""
        return ""

    def show_version(self, name: str, version: Version, tag: str) -> None:
        """In the draft."""
        self.cluster.host(name).system.binaries["etcd"] = str(version)

    def local_member(self, name: str, peer_urls: list[str]) -> LocalMember:
        return LocalMember(self.kind, peer_urls, {"name": name})


class _Stacked(Runtime):
    kind = "static_pod"

    def for_joining(self, version: str) -> dict[str, str]:
        return {}

    def tag(self, name: str) -> str:
        pods = self.cluster.host(name).pods
        return pods["etcd"].tag if "etcd" in pods else ""

    def show_version(self, name: str, version: Version, tag: str) -> None:
        self.cluster.host(name).pods["etcd"].tag = tag


class _ExternalPods(Runtime):
    kind = "external_pod"

    def for_joining(self, version: str) -> dict[str, str]:
        """kubeadm pulls the image. The kubelet must be the one whose configuration is copied."""
        own = max((host for host in self.cluster.seen if host.etcd_tag), key=lambda host: bool(host.etcd))
        return dict.fromkeys(("kubeadm", "kubelet"), own.system.binaries["kubelet"])

    def tag(self, name: str) -> str:
        return self.cluster.host(name).etcd_tag

    def show_version(self, name: str, version: Version, tag: str) -> None:
        super().show_version(name, version, tag)
        self.cluster.host(name).etcd_tag = tag


class _Units(Runtime):
    kind = "systemd"
    takes_edits = True

    def for_joining(self, version: str) -> dict[str, str]:
        return {"etcd": version}

    def for_upgrade(self, version: Version) -> dict[str, str]:
        return {"etcd": str(version)}
