"""What differs between the minor versions of Kubernetes and of etcd. Pure.

A row says what is new in its minor version, and holds for the later ones too. The binaries of a target
are asked for the rest: its kubeadm for the images, and its kubelet for flags and feature gates.
"""

from __future__ import annotations

from typing import Mapping, NamedTuple, Sequence


class Kubernetes(NamedTuple):
    # Whether `kubeadm upgrade apply` can be run and skipped in phases.
    has_phases: bool = False
    # By component.
    removed_flags: Mapping[str, Sequence[str]] = {}
    # Flags that kubeadm once gave every kubelet, and that mean nothing any more.
    obsolete_kubelet_flags: Sequence[str] = ()
    # Whether the kubelet needs `failCgroupV1: false` on a host with cgroup v1.
    fails_on_cgroup_v1: bool = False
    rejects_v1beta3: bool = False
    # The oldest minor version of each container runtime.
    runtimes: Mapping[str, tuple[int, int]] = {}


class Etcd(NamedTuple):
    # What upstream's upgrade guide wants every member to run first, and the patch that a plan adds for that.
    after: tuple[int, int, int] = (0, 0, 0)
    hop: tuple[int, int, int] | None = None
    # Whether it fails on data of the v2 API, and on members that only the database still lists.
    leaves_v2_store: bool = False
    # Whether it fails on the v2 requests that an earlier version has left in the log.
    leaves_v2_log: bool = False
    removed_flags: Sequence[str] = ()
    # Whether `--experimental-NAME` has become `--NAME`, or one of ETCD_GATES.
    renames_experimental: bool = False
    # Whether the old names have stopped working.
    drops_experimental: bool = False


KUBERNETES = {
    31: Kubernetes(
        removed_flags={
            "kube-controller-manager": (
                "horizontal-pod-autoscaler-downscale-delay",
                "horizontal-pod-autoscaler-upscale-delay",
                "volume-host-allow-local-loopback",
                "volume-host-cidr-denylist",
            )
        }
    ),
    32: Kubernetes(has_phases=True),
    33: Kubernetes(removed_flags={"kube-apiserver": ("cloud-config", "cloud-provider")}),
    34: Kubernetes(),
    35: Kubernetes(obsolete_kubelet_flags=("pod-infra-container-image",), fails_on_cgroup_v1=True),
    36: Kubernetes(),
    37: Kubernetes(
        removed_flags={"kube-controller-manager": ("concurrent-service-syncs",)}, rejects_v1beta3=True
    ),
}
# What upstream says of versions that are not tested. A row moves up once a scenario has passed on it.
_ANNOUNCED = {38: Kubernetes(runtimes={"containerd": (2, 0)})}

_PROXY = ("failure-wait", "refresh-interval", "dial-timeout", "write-timeout", "read-timeout")
ETCD = {
    4: Etcd(),
    5: Etcd(),
    6: Etcd(
        after=(3, 5, 32),
        hop=(3, 5, 33),
        leaves_v2_store=True,
        removed_flags=(
            "enable-v2",
            "experimental-enable-v2v3",
            "proxy",
            *(f"proxy-{each}" for each in _PROXY),
        ),
        renames_experimental=True,
    ),
    7: Etcd(
        after=(3, 6, 11),
        hop=(3, 6, 16),
        leaves_v2_log=True,
        drops_experimental=True,
        removed_flags=("discovery", "discovery-proxy"),
    ),
}
ETCD_GATES = {
    "experimental-compact-hash-check-enabled": "CompactHashCheck",
    "experimental-enable-lease-checkpoint": "LeaseCheckpoint",
    "experimental-enable-lease-checkpoint-persist": "LeaseCheckpointPersist",
    "experimental-initial-corrupt-check": "InitialCorruptCheck",
    "experimental-stop-grpc-service-on-defrag": "StopGRPCServiceOnDefrag",
    "experimental-txn-mode-write-with-shared-buffer": "TxnModeWriteWithSharedBuffer",
}


def kubernetes(version: object) -> list[Kubernetes]:
    """The rows that hold for a version such as 1.33.4."""
    return [row for minor, row in {**KUBERNETES, **_ANNOUNCED}.items() if minor <= _minor(version)]


def etcd(version: object) -> list[Etcd]:
    return [row for minor, row in ETCD.items() if minor <= _minor(version)]


def _minor(version: object) -> int:
    return int(str(version).split(".")[1])
