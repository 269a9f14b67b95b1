"""What Kubernetes has stored in an etcd database, as far as that decides who can read it."""

from __future__ import annotations

import contextlib
import functools
import re

from ..._contract.encryption import IDENTITY
from ..._contract.names import UNKNOWN_GROUP
from ..._contract.observation import Outline
from .database import Database
from .protobuf import Message

ENCRYPTED = re.compile(rb"k8s:enc:([^:]+:[^:]+:[^:]+):")
# The built-in resources that are not stored under their own name.
DIRECTORIES = {
    "replicationcontrollers": "controllers",
    "endpoints": "services/endpoints",
    "nodes": "minions",
    "services": "services/specs",
    "ingresses.networking.k8s.io": "ingress",
    "events.events.k8s.io": "events",
}
_LANDMARK = b"/namespaces/kube-system"
_KUBEADM = b"configmaps/kube-system/kubeadm-config"
_KUBELET = b"/configmaps/kube-system/kubelet-config"
_VERSION = re.compile(rb"""kubernetesVersion["']?: *["']?v?(\d+\.\d+\.\d+)""")
_PROTOBUF = b"k8s\0"
# For historical reasons, these lie under another name than their own.
_RENAMED = {directory: resource.partition(".")[0] for resource, directory in DIRECTORIES.items()}
# The API server's own bookkeeping, which is no resource. It writes `ranges/` unencrypted even under `*.*`.
_INTERNAL = (b"ranges/", b"masterleases/", b"peerserverleases/")
# The keys of built-in resources leave out the group.
_BY_GROUP = {
    "": "configmaps events limitranges namespaces persistentvolumeclaims persistentvolumes pods podtemplates "
    "resourcequotas secrets serviceaccounts replicationcontrollers nodes endpoints services",
    "admissionregistration.k8s.io": "mutatingadmissionpolicies mutatingadmissionpolicybindings "
    "mutatingwebhookconfigurations validatingadmissionpolicies validatingadmissionpolicybindings "
    "validatingwebhookconfigurations",
    "apps": "controllerrevisions daemonsets deployments replicasets statefulsets",
    "autoscaling": "horizontalpodautoscalers",
    "batch": "cronjobs jobs",
    "certificates.k8s.io": "certificatesigningrequests clustertrustbundles podcertificaterequests",
    "coordination.k8s.io": "leasecandidates leases",
    "discovery.k8s.io": "endpointslices",
    "flowcontrol.apiserver.k8s.io": "flowschemas prioritylevelconfigurations",
    "internal.apiserver.k8s.io": "storageversions",
    "networking.k8s.io": "ingressclasses ingresses ipaddresses networkpolicies servicecidrs",
    "node.k8s.io": "runtimeclasses",
    "policy": "poddisruptionbudgets",
    "rbac.authorization.k8s.io": "clusterrolebindings clusterroles rolebindings roles",
    "resource.k8s.io": "deviceclasses devicetaintrules resourceclaims resourceclaimtemplates resourceslices",
    "scheduling.k8s.io": "priorityclasses",
    "storage.k8s.io": "csidrivers csinodes csistoragecapacities storageclasses volumeattachments "
    "volumeattributesclasses",
    "storagemigration.k8s.io": "storageversionmigrations",
}
_GROUPS = {resource: group for group, resources in _BY_GROUP.items() for resource in resources.split()}


def summary(database: Database) -> Outline | None:
    """None if it holds no cluster. Values that were overwritten or deleted do not count.

    `prefixes` names the keys that each resource's values were written with. `time` is that of the last
    renewal of a Lease, and `kubernetes_version` is kubeadm-config's: each is empty if that is encrypted.
    """
    landmark = next((key for key, _value in database.history() if key.endswith(_LANDMARK)), None)
    if landmark is None:
        return None
    root = landmark[: 1 - len(_LANDMARK)]
    kinds: dict[tuple[str, str], tuple[str, str]] = {}
    # By the key's hash, and with shared values, since there may be a million objects.
    live: dict[int, tuple[str, str]] = {}
    lease = kubeadm = b""
    for key, value in database.history():
        if value is None:
            live.pop(hash(key), None)
        elif key.startswith(root) and not key.startswith(_INTERNAL, len(root)):
            path = key[len(root) :]
            encrypted = ENCRYPTED.match(value)
            prefix = encrypted[1].decode(errors="replace") if encrypted else IDENTITY
            kind = _resource(*path.split(b"/", 2)[:2]), prefix
            live[hash(key)] = kinds.setdefault(kind, kind)
            lease = value if path.startswith(b"leases/") else lease
            kubeadm = value if path == _KUBEADM else kubeadm
    prefixes: dict[str, list[str]] = {}
    for resource, prefix in sorted(set(live.values())):
        prefixes.setdefault(resource, []).append(prefix)
    version = _VERSION.search(kubeadm)
    return {
        "prefixes": prefixes,
        "time": _renewed(lease),
        "kubernetes_version": version.group(1).decode() if version else "",
    }


@functools.lru_cache(maxsize=1024)
def _resource(*segments: bytes) -> str:
    first, second = (*(each.decode(errors="replace") for each in segments), "")[:2]
    if "." in first:
        return f"{second}.{first}"
    name = _RENAMED.get(f"{first}/{second}") or _RENAMED.get(first, first)
    return f"{name}.{_GROUPS.get(name, UNKNOWN_GROUP)}".rstrip(".")


def _renewed(lease: bytes) -> int:
    """The seconds of the renewTime in the spec of the object in the envelope."""
    with contextlib.suppress(ValueError):
        if lease.startswith(_PROTOBUF):
            message = Message(lease[len(_PROTOBUF) :])
            for field in (2, 2, 4):
                message = Message(message.blob(field))
            return message.integer(1)
    return 0


def kubelet_configuration(database: Database) -> str:
    """The text in the ConfigMap kubelet-config. Empty if that is encrypted."""
    values = [value for key, value in database.history() if key.endswith(_KUBELET)]
    if not values or not values[-1] or not values[-1].startswith(_PROTOBUF):
        return ""
    # The object in the envelope, its one entry, and that one's value.
    return Message(Message(Message(values[-1][len(_PROTOBUF) :]).blob(2)).blob(2)).blob(2).decode()
