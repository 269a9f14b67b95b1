"""What a live node hands to a joining node, sealed so that only the joining node can read it."""

from __future__ import annotations

import json
import os
import re
import time
from pathlib import Path
from typing import Any, Mapping

from .._certificates import certificates
from .._contract import operations as ops
from .._contract.addresses import host_of, is_loopback
from .._contract.errors import Refused
from .._contract.names import APISERVER, COMPONENTS, has_own_client_certificate
from .._etcd import local, sourcing
from .._kube import kubeconfig, records
from .._kube.client import Kube
from .._kubelet import kubelet_settings
from .._kubelet.manifest import KUBERNETES_DIR, MANIFEST_DIR, PARKED_DIR, Manifest
from .._kubelet.mounts import mounted, needed
from .._kubelet.own_address import in_environment, in_manifest
from .._kubespray import kubespray
from .._pki import pki, sealing, x509
from .._pki.sealing import Entry
from .._system.files import read_text

# An entry that the joining node reads, and does not place.
BRIEFING = "/briefing.json"
_NODE_CERTIFICATE = re.compile(
    r"(apiserver(-kubelet-client)?|front-proxy-client|etcd/(server|peer|healthcheck-client))\.(crt|key)"
)
_KUBELET_READS = (
    "client-ca-file",
    "config-dir",
    "image-credential-provider-bin-dir",
    "image-credential-provider-config",
    "resolv-conf",
)


@ops.handles(ops.BundleControlPlane)
def control_plane(
    recipient: str, name: str, address: str, patches: str, kubelet_flags: Mapping[str, str]
) -> ops.Result:
    """The shared keys, every mounted file, and this node's manifests adapted to the joining node.

    The manifests are copied, not generated, so that the joining node has its peers' patches and hand edits.
    """
    manifests = [manifest for manifest in map(Manifest.read, COMPONENTS) if manifest]
    (apiserver,) = (manifest for manifest in manifests if manifest.component == APISERVER)
    kube = Kube.local(apiserver)
    cluster = records.cluster_configuration(kube)
    stacked = "external" not in cluster.get("etcd", {})
    pki_dir = Path(cluster.get("certificatesDir", KUBERNETES_DIR / "pki"))
    client = {apiserver.file_of(flag) for flag in ("etcd-certfile", "etcd-keyfile")}
    reissued = stacked or has_own_client_certificate(apiserver.file_of("etcd-certfile"))

    def shared(entry: Entry) -> bool:
        path = Path(entry.path)
        leaf = _NODE_CERTIFICATE.fullmatch(os.path.relpath(os.path.realpath(path), os.path.realpath(pki_dir)))
        own = path.parent == KUBERNETES_DIR and path.name in kubeconfig.NAMES
        private = {MANIFEST_DIR, PARKED_DIR, KUBERNETES_DIR / "tmp"} & {path, *path.parents}
        return not (leaf or own or private or (reissued and entry.path in client))

    paths = {str(pki_dir), *(path for manifest in manifests for path in mounted(manifest))}
    paths.update(filter(os.path.isdir, [patches]))
    entries = [
        entry for entry in sealing.collect(sorted(paths - client if reissued else paths)) if shared(entry)
    ]
    own_address = apiserver.flag("advertise-address")
    own_names = {own_address, certificates.kubelet_name()}
    served = x509.first(Path(apiserver.file_of("tls-cert-file")).read_bytes()).names
    cluster["apiServer"] = {**(cluster.get("apiServer") or {}), "certSANs": sorted(set(served) - own_names)}
    briefing = {
        "cluster": cluster,
        "kubelet": records.kubelet_configuration(kube),
        "kubelet_flags": dict(kubelet_flags),
        "runtime": kubelet_settings.runtime_endpoint(),
        "patches": patches if os.path.isdir(patches) else "",
        "needed": {
            **{path: manifest.component for manifest in manifests for path in needed(manifest)},
            **{
                path: f"The kubelet's --{flag}"
                for flag, path in kubelet_flags.items()
                if flag in _KUBELET_READS and os.path.exists(path)
            },
        },
        "manifests": {m.component: _adapted(m, own_address, name, address).pod for m in manifests},
        "loopback": {
            config.path.name: config.server
            for config in kubeconfig.Kubeconfig.present()
            if is_loopback(host_of(config.server))
        },
        "kubespray": kubespray.bundle(own_address),
    }
    return _sealed([*entries, Entry.file(BRIEFING, json.dumps(briefing).encode())], recipient)


@ops.handles(ops.BundleEtcdMember)
def etcd_member(recipient: str, host: str, name: str, address: str) -> ops.Result:
    """Certificates and settings for a new member under systemd, in this member's own image."""
    etcd, text = _systemd_member(), read_text(local.ENV_FILE)
    settings = sourcing.parse(text)
    authority = _authority(etcd)
    if settings.get("ETCD_PEER_TRUSTED_CA_FILE", authority[0]) != authority[0]:
        raise Refused("etcd has separate CAs for peers and clients, which is not supported.")
    entries = sealing.collect(authority)
    owner = next(entry.owner for entry in entries if entry.path == authority[1])
    changes = {**in_environment(settings, host_of(etcd.peer_urls[0]), address), "ETCD_NAME": name}
    names = [host, address, "localhost", "127.0.0.1", "::1"]
    for kind, prefixes in (("member", ("ETCD_", "ETCD_PEER_")), ("admin", ("ETCDCTL_",))):
        cert, key = pair = _leaf(authority, kind, host, names, owner)
        entries += pair
        for prefix in prefixes:
            suffix = "" if prefix == "ETCDCTL_" else "_FILE"
            changes.update({f"{prefix}CERT{suffix}": cert.path, f"{prefix}KEY{suffix}": key.path})
    edited = sourcing.edit(text, {key: value for key, value in changes.items() if settings.get(key) != value})
    return _sealed([*entries, Entry.file(str(local.PARKED_ENV), edited.encode(), 0o640)], recipient)


@ops.handles(ops.BundleFiles)
def files(recipient: str, paths: list[str]) -> ops.Result:
    return _sealed(sealing.collect(paths), recipient)


@ops.handles(ops.BundleEtcdClient)
def etcd_client(recipient: str, host: str, address: str) -> ops.Result:
    """A new API server's own client certificate, as Kubespray names it."""
    return _sealed(
        list(_leaf(_authority(_systemd_member()), "node", host, [host, address], "root")), recipient
    )


def _adapted(manifest: Manifest, own_address: str, name: str, address: str) -> Manifest:
    copy = in_manifest(manifest, own_address, address)
    if copy.component == "etcd":
        copy.set_flags({"name": name, "force-new-cluster": None})
    return copy


def _systemd_member() -> local.LocalEtcd:
    etcd = local.find()
    if not etcd or etcd.kind != "systemd":
        raise Refused(f"This host has no {local.ENV_FILE}, so it cannot equip a new host.")
    return etcd


def _authority(etcd: local.LocalEtcd) -> tuple[str, str]:
    return etcd.tls.ca, pki.key_of(etcd.tls.ca)


def _leaf(
    authority: tuple[str, str], kind: str, host: str, names: list[str], owner: str
) -> tuple[Entry, Entry]:
    # As long as the CA lasts: nothing renews these by itself.
    days = max(1, int(x509.first(Path(authority[0]).read_bytes()).not_after - time.time()) // 86400)
    cert, key = pki.issue(*authority, f"etcd-{kind}-{host}", list(dict.fromkeys(names)), days=days)
    stem = os.path.join(os.path.dirname(authority[0]), f"{kind}-{host}")
    return Entry.file(f"{stem}.pem", cert, 0o640, owner), Entry.file(f"{stem}-key.pem", key, 0o600, owner)


def _sealed(entries: list[Entry], recipient: str) -> dict[str, Any]:
    return {"changed": False, "sealed": sealing.seal(entries, recipient)}
