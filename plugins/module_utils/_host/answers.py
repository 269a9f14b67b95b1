"""What only some goals ask a host, because it takes time. Each answer joins the observation."""

from __future__ import annotations

import os
import re
import socket
import time
from pathlib import Path
from typing import Any, Callable, Sequence

from .. import _flags
from .._addresses import host_of, port_of
from .._etcd import local, restore, service
from .._files import STATE_DIR, free_bytes, read_text, sha256_of
from .._https import client_context
from .._kube import addons, ledger, nodes, records
from .._kube.client import Kube
from .._kube.kubeconfig import KUBELET, Kubeconfig
from .._pods import kubelet_settings, roll
from .._pods.manifest import APISERVER, CONTROL_PLANE, KUBERNETES_DIR, Manifest
from . import encryption_keys, foresight, rendering, restorable, targets

_DEPRECATED = re.compile(r"(?m)^apiserver_requested_deprecated_apis\{(.*)\} 1$")
# Programs, kubeadm's backups, and images.
_FILLED = (STATE_DIR, KUBERNETES_DIR, Path("/var/lib/containerd"), Path("/var/lib/containers"))


def upgrade(serves: bool, version: str, patches: str) -> dict[str, Any]:
    answer: dict[str, Any] = {
        "targets": targets.read(),
        "foresight": foresight.read(),
        "cgroup_v1": not os.path.exists("/sys/fs/cgroup/cgroup.controllers"),
        "patches": rendering.patch_files(patches),
        "free_bytes": {str(path): free_bytes(path) for path in _FILLED if path == STATE_DIR or path.exists()},
    }
    if version:
        answer["kubelet_configuration"] = kubelet_settings.kubeadm_configuration()
        answer["other_kubelet_configurations"] = kubelet_settings.other_configurations()
        answer["kubeadm_kubelet_flags"] = kubelet_settings.only_from_kubeadm()
        answer["kubelet_patches"] = {
            name: kubelet_settings.shareable(read_text(Path(patches, name)), Path(patches, name))
            for name in answer["patches"]
            if name.startswith("kubeletconfiguration") and name.endswith((".yaml", ".json"))
        }
    if serves and version:
        kube = Kube.local()
        answer["addons"] = addons.describe(kube)
        shared = records.kubelet_configuration_text(kube)
        answer["cluster_kubelet"] = kubelet_settings.shareable(shared, "The ConfigMap kubelet-config")
    tags = {manifest.tag for manifest in map(roll.configured, CONTROL_PLANE) if manifest}
    if serves and version and tags != {f"v{version}"}:
        answer["hand_edits"] = rendering.hand_edits(records.cluster_configuration(kube), patches)
        labels = _DEPRECATED.findall(kube.text("/metrics"))
        answer["deprecated_apis"] = [dict(re.findall(r'(\w+)="([^"]*)"', each)) for each in labels]
    return answer


def defaults(serves: bool) -> dict[str, Any]:
    return (
        {"default_flags": rendering.default_flags(records.cluster_configuration(Kube.local()))}
        if serves
        else {}
    )


def files(serves: bool, paths: Sequence[str]) -> dict[str, Any]:
    return {
        "files": {
            path: {
                "sha256": sha256_of(Path(path)) if os.path.isfile(path) else "",
                "age": time.time() - os.stat(path).st_mtime,
            }
            for path in paths
            if os.path.exists(path)
        }
    }


def endpoint(serves: bool, wanted: str) -> dict[str, Any]:
    """Whether a server of this cluster answers there. Its certificate need not have that name yet."""
    if not wanted or not KUBELET.exists():
        return {}
    context = client_context()
    context.check_hostname = False
    context.load_verify_locations(cadata=Kubeconfig(KUBELET).pem("certificate-authority").decode())
    try:
        with socket.create_connection((host_of(wanted), port_of(wanted, 6443)), timeout=5) as connection:
            context.wrap_socket(connection).close()
    except OSError as error:
        return {"wanted_endpoint_problem": str(error)}
    return {}


def drain(serves: bool, workers: bool) -> dict[str, Any]:
    """The pods that a drain would lose."""
    apiserver = Manifest.read(APISERVER) if serves else None
    if not apiserver:
        return {}
    kube, members = Kube.local(apiserver), _flags.items(apiserver.flags, "etcd-servers")
    found = nodes.losses_everywhere(kube) if workers else nodes.losses_on_control_plane(kube, members)
    return {"drain_losses": found}


def remediation(serves: bool) -> dict[str, Any]:
    return {"ledger": ledger.read(Kube.local())} if serves else {}


def restoration(serves: bool) -> dict[str, Any]:
    """Which member the host is set up as, in service or not, and how far its data got."""
    etcd = local.find()
    settings = etcd.settings if etcd else service.parked_settings()
    peer_urls = settings.get("initial-advertise-peer-urls", "").split(",")
    identity = {
        "name": settings.get("name", "default"),
        "peer_urls": peer_urls,
        "wal_dir": settings.get("wal-dir", ""),
    }
    return {"identity": identity, "progress": restore.progress(str(service.data_dir()))} if settings else {}


BY_QUESTION: dict[str, Callable[..., dict[str, Any]]] = {
    "upgrade": upgrade,
    "defaults": defaults,
    "files": files,
    "encryption": encryption_keys.answer,
    "endpoint": endpoint,
    "drain": drain,
    "ledger": remediation,
    "recovery": restoration,
    "restore": restorable.describe,
}
