"""The first host of a lost control plane joins in the image of the node that a backup is of."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Mapping, Sequence

from .._backup import archive, backup
from .._contract import flags as _flags, markers, operations as ops
from .._contract.addresses import host_of, is_loopback, url
from .._contract.configuration import V1BETA4
from .._contract.errors import Refused
from .._contract.names import APISERVER, COMPONENTS
from .._contract.yaml import load_yaml
from .._etcd import local
from .._etcd.storage import registry
from .._etcd.storage.database import Database
from .._floating import copying, managers
from .._kube.client import Kube
from .._kube.kubeconfig import ADMIN, Kubeconfig
from .._kubelet import kubelet_settings
from .._kubelet.manifest import MANIFEST_DIR, Manifest, path_of
from .._pki import sealing, x509
from .._pki.openssl import memory_file
from .._pods import roll
from .._system import envfile, progress
from .._system.entries import Entry
from . import joining_node, source_node

# Of the old node's flags, those that say neither which node it is nor what kubeadm sets anew.
_KUBELET_FLAGS = ("cloud-provider", "image-credential-provider-bin-dir", "image-credential-provider-config")


@ops.handles(ops.EquipFromBackup)
def equip(
    path: str,
    sha256: str,
    host: str,
    name: str,
    node_ips: Sequence[str],
    ignored: Sequence[str],
    timeout: float,
) -> ops.Result:
    """Nothing starts yet."""
    found = backup.check(path)
    if backup.outline(found)["sha256"] != sha256:
        raise Refused(f"{path} is no longer the backup that the plan names. Run again.")
    if Manifest.read(APISERVER) or local.identity():
        raise Refused("This host already has a control plane, or etcd's data.")
    with Path(path, backup.ARCHIVE).open("rb") as file:
        entries = archive.entries(file)
    manifests = archive.manifests(entries)
    old_address, old_name = manifests[APISERVER].flag("advertise-address"), manifests["etcd"].flag("name")
    cluster = _cluster(entries, manifests, node_ips[0])
    flags = envfile.parse(archive.text_of(entries, kubelet_settings.KUBEADM_FLAGS))
    given = _flags.parse(flags.get("KUBELET_KUBEADM_ARGS", "").split())
    briefing = {
        "cluster": cluster,
        "kubelet": _kubelet(entries, found["snapshot"]),
        "kubelet_flags": {flag: given[flag][-1] for flag in _KUBELET_FLAGS if flag in given},
        "manifests": {
            component: source_node.adapted(each, name, {old_address: node_ips[0]}).pod
            for component, each in manifests.items()
        },
        **{"runtime": "", "patches": "", "needed": {}, "loopback": {}, "kubespray": {}},
    }
    progress.put(markers.RESTORING, f"{markers.REBUILDING} {sha256}")
    joining_node.clear_leftovers()
    keys = Path(cluster["certificatesDir"])
    sealing.place(
        each
        for each in entries
        if not source_node.belongs_to_one_node(Path(each.path), keys)
        and kubelet_settings.DIRECTORY not in Path(each.path).parents
    )
    briefing["floating"] = _floating(entries, old_address, old_name)
    waived = [*ignored, "Endpoint"]
    warnings = joining_node.equip_control_plane(briefing, host, name, node_ips, True, waived, timeout)
    return {"changed": True, "cautions": [f"kubeadm's preflight on {host}: {each}" for each in warnings]}


def _cluster(entries: Sequence[Entry], manifests: Mapping[str, Manifest], address: str) -> dict[str, Any]:
    """As much of kubeadm's configuration as issuing certificates and pulling images take."""
    server, etcd = manifests[APISERVER], manifests["etcd"]
    old_address = server.flag("advertise-address")
    with memory_file(archive.text_of(entries, ADMIN).encode()) as file:
        admin = Kubeconfig(Path(file))
    endpoint = admin.server
    if is_loopback(host_of(endpoint)) or host_of(endpoint) == old_address:
        if address != old_address:
            raise Refused(
                "The cluster has no endpoint apart from its nodes, so its workers look for it at "
                f"{old_address}. Give this host that address."
            )
        endpoint = url(address, server.flag("secure-port", "6443"))
    problem = Kube(endpoint, admin.tls(), timeout=5).problem()
    if not problem or " answered " in problem:
        raise Refused(
            f"An API server of this cluster still answers at {endpoint}, so this would make a second one. "
            "List its hosts in the inventory, or switch them off."
        )
    served = x509.first(archive.text_of(entries, Path(server.file_of("tls-cert-file")))).names
    return {
        "apiVersion": V1BETA4,
        "kind": "ClusterConfiguration",
        "clusterName": admin.content["clusters"][0]["name"],
        "controlPlaneEndpoint": endpoint.partition("//")[2].rstrip("/"),
        "certificatesDir": os.path.dirname(server.file_of("client-ca-file")),
        "imageRepository": server.repository.rpartition("/")[0],
        "networking": {"serviceSubnet": server.flag("service-cluster-ip-range")},
        "apiServer": {"certSANs": sorted(set(served) - {old_address, etcd.flag("name")})},
        "etcd": {
            "local": {
                "imageRepository": etcd.repository.rpartition("/")[0],
                "dataDir": etcd.file_of("data-dir"),
            }
        },
    }


def _kubelet(entries: Sequence[Entry], snapshot: str) -> Any:
    """The cluster's own configuration or, where ConfigMaps are encrypted, that of the old node."""
    with open(snapshot, "rb") as file:
        text = registry.kubelet_configuration(Database(file))
    text = text or archive.text_of(entries, kubelet_settings.KUBEADM_CONFIGURATION)
    if not text:
        raise Refused("The backup holds no kubelet configuration that can be read. Use another backup.")
    return load_yaml(text, "The backup's kubelet configuration")


def _floating(entries: Sequence[Entry], old_address: str, old_name: str) -> dict[str, Any]:
    """The old node's kube-vip, or keepalived and haproxy, as that node would have handed them over."""
    others = [each for each in entries if Path(each.path).parent == MANIFEST_DIR and each.content]
    others = [each for each in others if Path(each.path) not in map(path_of, COMPONENTS)]
    sealing.place(replace(each, path=str(managers.RELEASED_DIR / Path(each.path).name)) for each in others)
    bundle = copying.bundle(old_address, old_name)
    for each in others:
        roll.set_aside(managers.RELEASED_DIR / Path(each.path).name)
    return bundle
