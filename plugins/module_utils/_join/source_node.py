"""What a live node hands to a joining node, sealed so that only the joining node can read it."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any, Mapping

from .._certificates import certificates
from .._contract import configuration, operations as ops
from .._contract.addresses import host_of, is_loopback
from .._contract.names import APISERVER, COMPONENTS, has_own_client_certificate
from .._floating import copying
from .._kube import kubeconfig, records
from .._kube.client import Kube
from .._kubelet import kubelet_settings
from .._kubelet.manifest import KUBERNETES_DIR, MANIFEST_DIR, PARKED_DIR, Manifest
from .._kubelet.mounts import mounted, needed
from .._kubelet.own_address import in_manifest
from .._kubespray import kubespray
from .._pki import sealing, x509
from .._pki.sealing import Entry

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
    recipient: str,
    name: str,
    address: str,
    patches: str,
    kubelet_flags: Mapping[str, str],
    others: Mapping[str, str],
) -> ops.Result:
    """The shared keys, every mounted file, and this node's manifests adapted to the joining node.

    The manifests are copied, not generated, so that the joining node has its peers' patches and hand edits.
    `others` has the joining node's further addresses and names, by this node's.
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
        return not (belongs_to_one_node(Path(entry.path), pki_dir) or (reissued and entry.path in client))

    paths = {str(pki_dir), *(path for manifest in manifests for path in mounted(manifest))}
    paths.update(filter(os.path.isdir, [patches]))
    entries = [
        entry for entry in sealing.collect(sorted(paths - client if reissued else paths)) if shared(entry)
    ]
    own_address = apiserver.flag("advertise-address")
    own_names = {own_address, certificates.kubelet_name(), *others}
    served = x509.first(Path(apiserver.file_of("tls-cert-file")).read_bytes()).names
    cluster["apiServer"] = {
        **(cluster.get("apiServer") or {}),
        "certSANs": sorted({*served, *others.values()} - own_names),
    }
    for key in ("serverCertSANs", "peerCertSANs") if stacked and others else ():
        listed = configuration.section(cluster, "etcd").get(key) or []
        configuration.set_field(cluster, "etcd", key, [*listed, *others.values()])
    replacements = {**others, own_address: address}
    briefing = {
        "cluster": cluster,
        "kubelet": records.kubelet_configuration(kube),
        "kubelet_flags": dict(kubelet_flags),
        "runtime": kubelet_settings.runtime_endpoint(),
        "patches": patches if os.path.isdir(patches) else "",
        "needed": {
            **{path: manifest.component for manifest in manifests for path in needed(manifest)},
            **read_by_kubelet(kubelet_flags),
        },
        "manifests": {m.component: adapted(m, name, replacements).pod for m in manifests},
        "loopback": {
            config.path.name: config.server
            for config in kubeconfig.Kubeconfig.present()
            if is_loopback(host_of(config.server))
        },
        "kubespray": kubespray.bundle(own_address),
        "floating": copying.bundle(own_address, certificates.kubelet_name()),
    }
    return sealed(entries, recipient, {BRIEFING: briefing})


@ops.handles(ops.BundleFiles)
def files(recipient: str, paths: list[str]) -> ops.Result:
    return sealed(sealing.collect(paths), recipient)


def belongs_to_one_node(path: Path, pki_dir: Path) -> bool:
    leaf = _NODE_CERTIFICATE.fullmatch(os.path.relpath(os.path.realpath(path), os.path.realpath(pki_dir)))
    own = path.parent == KUBERNETES_DIR and path.name in kubeconfig.NAMES
    return bool(leaf or own or {MANIFEST_DIR, PARKED_DIR, KUBERNETES_DIR / "tmp"} & {path, *path.parents})


def read_by_kubelet(flags: Mapping[str, str]) -> dict[str, str]:
    """The paths that a kubelet with these flags needs, each with the reason."""
    return {
        path: f"The kubelet's --{flag}"
        for flag, path in flags.items()
        if flag in _KUBELET_READS and os.path.exists(path)
    }


def adapted(manifest: Manifest, name: str, replacements: Mapping[str, str]) -> Manifest:
    copy = in_manifest(manifest, replacements)
    if copy.component == "etcd":
        copy.set_flags({"name": name, "force-new-cluster": None})
    return copy


def sealed(entries: list[Entry], recipient: str, briefings: Mapping[str, Any] | None = None) -> ops.Result:
    """A briefing is an entry that the joining node reads, and does not place."""
    further = [Entry.file(path, json.dumps(content).encode()) for path, content in (briefings or {}).items()]
    return {"changed": False, "sealed": sealing.seal([*entries, *further], recipient)}
