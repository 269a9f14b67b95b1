"""What only some goals ask a host, because it takes time."""

from __future__ import annotations

import os
import re
import socket
import time
from pathlib import Path

from .._contract import configuration, operations as ops, rotation
from .._contract.addresses import host_of, port_of
from .._contract.names import CONTROL_PLANE
from .._contract.observation import Host, Upgrade
from .._etcd import local
from .._kube import addons, ledger, records
from .._kube.client import Kube
from .._kube.kubeconfig import KUBELET, Kubeconfig
from .._kubelet import kubelet_settings
from .._kubelet.manifest import KUBERNETES_DIR
from .._pods import encryption_keys, known_flags
from .._restore import etcdutl, restorable, restore
from .._rotation import phases, stored
from .._services import kubelet_config
from .._system.files import STATE_DIR, free_bytes, read_text, sha256_of
from .._system.https import client_context
from .._upgrade import foresight, rendering, targets

_DEPRECATED = re.compile(r"(?m)^apiserver_requested_deprecated_apis\{(.*)\} 1$")
# Binaries, kubeadm's backups, and images.
_FILLED = (STATE_DIR, KUBERNETES_DIR, Path("/var/lib/containerd"), Path("/var/lib/containers"))


def upgrade(host: Host, asked: ops.Questions) -> None:
    if "upgrade" not in asked:
        return
    version, patches = asked["upgrade"]
    free = {str(path): free_bytes(path) for path in _FILLED if path == STATE_DIR or path.exists()}
    cgroup_v1 = not os.path.exists("/sys/fs/cgroup/cgroup.controllers")
    answer = Upgrade(targets.read(), foresight.read(), cgroup_v1, rendering.patch_files(patches), free)
    if version:
        answer.kubelet_configuration = kubelet_settings.kubeadm_configuration()
        answer.other_kubelet_configurations = kubelet_settings.other_configurations()
        answer.kubeadm_kubelet_flags = kubelet_settings.only_from_kubeadm()
        answer.kubelet_patches = {
            name: kubelet_settings.shareable(read_text(Path(patches, name)), Path(patches, name))
            for name in answer.patches
            if name.startswith("kubeletconfiguration") and name.endswith((".yaml", ".json"))
        }
    if host.serves and version:
        kube = Kube.local()
        answer.addons = addons.describe(kube)
        shared = records.kubelet_configuration_text(kube)
        answer.cluster_kubelet = kubelet_settings.shareable(shared, "The ConfigMap kubelet-config")
        if {pod.tag for component, pod in host.pods.items() if component in CONTROL_PLANE} != {f"v{version}"}:
            answer.hand_edits = rendering.hand_edits(records.cluster_configuration(kube), patches)
            labels = _DEPRECATED.findall(kube.text("/metrics"))
            answer.deprecated_apis = [dict(re.findall(r'(\w+)="([^"]*)"', each)) for each in labels]
    host.upgrade = answer


def reconfiguration(host: Host, asked: ops.Questions) -> None:
    for path in filter(os.path.exists, asked.get("files", ())):
        digest = sha256_of(Path(path)) if os.path.isfile(path) else ""
        host.answers.files[path] = {"sha256": digest, "age": time.time() - os.stat(path).st_mtime}
    if "encryption" in asked:
        host.answers.encryption = encryption_keys.answer(*asked["encryption"])
    for component, names in asked.get("flag_names", {}).items():
        host.answers.unknown_flags[component] = known_flags.unknown(component, names)
    if host.serves and asked.get("default_flags"):
        host.answers.default_flags = rendering.default_flags(records.cluster_configuration(Kube.local()))


def kubelet(host: Host, asked: ops.Questions) -> None:
    if "kubelet_config" not in asked or host.system.missing_packages:
        return
    host.answers.kubelet_change = kubelet_config.answer(asked["kubelet_config"])
    if host.serves:
        recorded = records.kubelet_configuration(Kube.local())
        host.answers.kubelet_unrecorded = bool(configuration.undoing(recorded, asked["kubelet_config"]))


def keys(host: Host, asked: ops.Questions) -> None:
    for kind in () if host.system.missing_packages else asked.get("rotate", ()):
        if found := phases.of(kind).describe():
            host.answers.rotatable[kind] = found
    waiting = {kind for kind, each in rotation.under_way(host.markers).items() if each.phase == rotation.USE}
    if host.serves and waiting & {rotation.CLUSTER_CA, rotation.SERVICE_ACCOUNT_KEY} & {
        *asked.get("rotate", ())
    }:
        kube = Kube.local()
        host.answers.token_holders = stored.token_holders(kube)
        host.answers.token_secrets = (
            stored.token_secrets(kube) if rotation.SERVICE_ACCOUNT_KEY in waiting else []
        )


def endpoint(host: Host, asked: ops.Questions) -> None:
    """Whether a server of this cluster answers there. Its certificate need not have that name yet."""
    wanted = asked.get("endpoint")
    if not wanted or not KUBELET.exists():
        return
    context = client_context()
    context.check_hostname = False
    context.load_verify_locations(cadata=Kubeconfig(KUBELET).pem("certificate-authority").decode())
    try:
        with socket.create_connection((host_of(wanted), port_of(wanted, 6443)), timeout=5) as connection:
            context.wrap_socket(connection).close()
    except OSError as error:
        host.answers.wanted_endpoint_problem = str(error)


def remediation(host: Host, asked: ops.Questions) -> None:
    if host.serves and asked.get("ledger"):
        host.answers.ledger = ledger.read(Kube.local())


def restoration(host: Host, asked: ops.Questions) -> None:
    if "restore" not in asked:
        return
    etcd = local.configured()
    if etcd:
        host.identity = {"name": etcd.name, "peer_urls": etcd.peer_urls}
        host.progress = restore.progress(str(etcd.data_dir), etcd.log_dir)
    host.restore = restorable.describe(asked["restore"])


def restore_tool(host: Host, asked: ops.Questions) -> None:
    if asked.get("restore_tool") and (host.etcd or host.identity):
        host.answers.restore_tool_problem = etcdutl.problem()


EVERY = (upgrade, reconfiguration, kubelet, keys, endpoint, remediation, restoration, restore_tool)
