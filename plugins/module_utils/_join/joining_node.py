"""A host's way into the cluster: equip it, start its member, start its control plane.

It takes the phases by which kubeadm makes a cluster's first node, not those of `kubeadm join`. They
need no token and no uploaded key, and leave etcd's membership and the order of starts to us.
"""

from __future__ import annotations

import base64
import json
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Sequence

from .._contract import markers, operations as ops
from .._contract.errors import Refused
from .._contract.names import APISERVER, CONTROL_PLANE, has_own_client_certificate
from .._contract.yaml import dump_yaml, load_yaml
from .._etcd import local
from .._floating import copying
from .._kube import kubeadm, kubeconfig, nodes
from .._kube.client import Kube
from .._kubelet import kubelet_settings, logs
from .._kubelet.manifest import KUBERNETES_DIR, MANIFEST_DIR, PARKED_DIR, Manifest, path_of
from .._kubespray import kubespray
from .._pki import pki, sealing
from .._pods import roll
from .._pods.gate import Gate
from .._services import service
from .._system import lock as _lock, process, progress
from .._system.command import run
from .._system.files import move_aside, read_text, write_atomically
from .._system.https import Tls
from .._system.wait import Deadline, wait_out
from . import external_member, fitness, network, node_setup, source_node

_USUAL_KEYS = KUBERNETES_DIR / "pki"
_CONFIGURATION = PARKED_DIR / "kubeadm.yaml"


@ops.handles(ops.MakeRecipient)
def recipient() -> ops.Result:
    return {"changed": False, "recipient": sealing.recipient()}


@ops.handles(ops.Equip)
def equip(
    sealed: Sequence[str],
    host: str,
    name: str,
    node_ips: Sequence[str],
    tainted: bool,
    ignored: Sequence[str],
    timeout: float,
    proofs: Sequence[str],
) -> ops.Result:
    """Place what the source nodes sent, issue certificates and pull images. Nothing starts yet.

    The host advertises the first of `node_ips`.
    """
    entries = [entry for each in sealed for entry in sealing.unseal(each)]
    sealing.forget()
    briefings = [json.loads(entry.content) for entry in entries if entry.path == source_node.BRIEFING]
    if briefings:
        if Manifest.read(APISERVER):
            raise Refused("This host already runs a control plane.")
        progress.put(markers.JOINING)
        clear_leftovers()
    files = [entry for entry in entries if entry.path not in (source_node.BRIEFING, external_member.BRIEFING)]
    for entry in (entry for entry in entries if entry.path == external_member.BRIEFING):
        progress.put(markers.JOINING_MEMBER)
        external_member.equip(json.loads(entry.content), files, timeout)
    in_use = _used_by_member()
    sealing.place(entry for entry in files if Path(entry.path) not in in_use)
    warnings = [
        warning
        for briefing in briefings
        for warning in equip_control_plane(briefing, host, name, node_ips, tainted, ignored, timeout)
    ]
    if local.parked():
        service.require_no_data()
    progress.put(*proofs)
    return {"changed": True, "cautions": [f"kubeadm's preflight on {host}: {each}" for each in warnings]}


def clear_leftovers() -> None:
    """An earlier attempt may have issued these for another name or address."""
    in_use = _used_by_member()
    for leftover in (KUBERNETES_DIR / name for name in (*kubeconfig.NAMES, "ssl", "pki")):
        paths = [leftover]
        if leftover in in_use:
            paths = [each for each in leftover.iterdir() if source_node.belongs_to_one_node(each, leftover)]
        for path in set(paths) - in_use:
            move_aside(path)


def _used_by_member() -> set[Path]:
    """The TLS files of a member that is in service here, and their directories. It reads them at any time."""
    etcd = local.find()
    if not etcd:
        return set()
    flags = (f"{side}{part}-file" for side in ("", "peer-") for part in ("trusted-ca", "cert", "key"))
    names = filter(None, (*map(etcd.file, flags), etcd.tls.cert, etcd.tls.key))
    files = {path for name in names for path in (Path(name), Path(name).resolve())}
    return files.union(*(path.parents for path in files))


@ops.handles(ops.Receive)
def receive(sealed: Sequence[str]) -> ops.Result:
    entries = [entry for each in sealed for entry in sealing.unseal(each)]
    sealing.forget()
    return {"changed": bool(sealing.place(entries))}


@ops.handles(ops.ReachPeers)
def reach_peers(peers: Sequence[ops.Peer], own_address: str = "") -> ops.Result:
    """A joining node, which has `own_address`, also shows its certificate."""
    etcd = local.parked() if own_address else None
    tls = Tls(*(etcd.file(f"peer-{x}-file") for x in ("trusted-ca", "cert", "key"))) if etcd else None
    return network.reach(peers, own_address, tls)


@ops.handles(ops.NotePeers)
def note_peers(proofs: Sequence[str]) -> ops.Result:
    network.stop_listening()
    return progress.update(put=proofs)


@ops.handles(ops.StartNewMember)
def start_member(initial_cluster: str) -> ops.Result:
    network.stop_listening()
    static_pod = bool(Manifest.parked("etcd"))
    service.require_no_data()
    service.start(initial_cluster)
    progress.drop(*(name for name in progress.ages() if name.startswith(markers.MEMBER_PREFIX)))
    if static_pod:
        start_kubelet()
    return {"changed": True}


@ops.handles(ops.StartControlPlane)
def start_control_plane(name: str, etcd_servers: Sequence[str], timeout: float) -> ops.Result:
    gate = Gate(timeout, settle=0)
    MANIFEST_DIR.mkdir(exist_ok=True)
    start_kubelet()
    manifests = []
    for component in CONTROL_PLANE:
        manifest = Manifest.configured(component)
        if not manifest:
            raise Refused(f"The manifest of {component} is gone. Remove this host and add it again.")
        if component == APISERVER and etcd_servers:
            manifest.set_flags({"etcd-servers": ",".join(etcd_servers)})
        manifests.append(manifest)
    # Side by side, as kubeadm starts them.
    with ThreadPoolExecutor(len(manifests)) as pool:
        list(pool.map(lambda manifest: roll.roll(manifest, gate, rollback=False), manifests))
    kube = Kube.local()

    path, absent = f"/api/v1/nodes/{name}", "there is no such Node; see `journalctl -u kubelet`"
    wait_out(f"the kubelet to register {name}", lambda: "" if kube.get(path) else absent, Deadline(timeout))
    metadata = nodes.control_plane_metadata(kubelet_settings.runtime_endpoint())
    kube.call("PATCH", path, {"metadata": metadata})
    return {"changed": True}


@ops.handles(ops.FinishJoin)
def finish(timeout: float, settle: float) -> ops.Result:
    """The node has joined once its API server has stayed healthy for the load balancer to notice."""
    for manifest in filter(None, [Manifest.read(APISERVER)]):
        Gate(timeout, settle).await_running(manifest, (), logs.of(APISERVER))
    changed = progress.update(drop=[e for e in progress.ages() if not e.startswith(markers.REBUILDING)])
    _CONFIGURATION.unlink(missing_ok=True)
    kubespray.finish()
    return changed


def equip_control_plane(
    briefing: dict[str, Any],
    host: str,
    name: str,
    node_ips: Sequence[str],
    tainted: bool,
    ignored: Sequence[str],
    timeout: float,
) -> list[str]:
    """Returns the warnings of kubeadm's preflight."""
    manifests = {component: Manifest(component, pod) for component, pod in briefing["manifests"].items()}
    apiserver, cluster, address = manifests[APISERVER], briefing["cluster"], node_ips[0]
    for flag, ending in (("etcd-certfile", ".pem"), ("etcd-keyfile", "-key.pem")):
        # kubeadm has one path for all API servers, so Kubespray links it to each host's own file.
        path = Path(apiserver.file_of(flag))
        if has_own_client_certificate(path.name) and path.name != f"node-{host}{ending}":
            move_aside(path) if not path.is_symlink() else path.unlink()
            path.symlink_to(f"node-{host}{ending}")
    args = node_setup.kubelet_flags(briefing["kubelet_flags"], node_ips)
    if tainted:
        args["register-with-taints"] = f"{nodes.CONTROL_PLANE_ROLE}:NoSchedule"
    port = int(apiserver.flag("secure-port", "6443"))
    start = kubeadm.init_configuration(
        cluster, name, address, port, kubeletExtraArgs=kubeadm.extra_args(cluster["apiVersion"], args)
    )
    # Left to itself, kubeadm fails on a host with two sockets. One with another runtime has only that.
    if os.path.exists(briefing["runtime"].rpartition("://")[2]):
        start["nodeRegistration"]["criSocket"] = briefing["runtime"]
    if briefing["patches"]:
        start["patches"] = {"directory": briefing["patches"]}
    cluster["kubernetesVersion"] = apiserver.tag
    if "etcd" in manifests:
        cluster["etcd"]["local"]["imageTag"] = manifests["etcd"].tag
    keys = Path(cluster.get("certificatesDir") or _USUAL_KEYS)
    documents = [start, kubeadm.blind_to_external_ca(cluster), briefing["kubelet"]]
    network.stop_listening()
    warnings = fitness.by_kubeadm(documents, [each.image for each in manifests.values()], ignored, timeout)
    _issue([start, cluster, briefing["kubelet"]], keys)
    node_setup.let_kubelet_rotate_its_certificate()
    for config in kubeconfig.Kubeconfig.present():
        if config.path.name in briefing["loopback"]:
            config.cluster["server"] = briefing["loopback"][config.path.name]
            config.save()
    if not os.path.lexists(_USUAL_KEYS):
        _USUAL_KEYS.symlink_to(cluster["certificatesDir"])
    findings = {
        "Swap": fitness.swap(documents, args, kubespray.kubelet_configuration(briefing["kubespray"])),
        "Paths": fitness.paths(briefing["needed"]),
        "Endpoint": fitness.endpoints(kubeconfig.ADMIN),
    }
    fitness.require(findings, ignored)
    PARKED_DIR.mkdir(mode=0o700, exist_ok=True)
    if briefing["kubespray"]:
        kubespray.equip(briefing["kubespray"], cluster, name, node_ips, tainted)
    copying.equip(briefing["floating"], address, name)
    write_atomically(_CONFIGURATION, dump_yaml(documents))
    for component, manifest in manifests.items():
        manifest.write(path_of(component, PARKED_DIR))
    return warnings


def _issue(documents: Sequence[Any], keys: Path) -> None:
    """The node's certificates and kubeconfigs. For an external CA, kubeadm gets a stand-in, in memory."""
    start, cluster, *rest = documents
    phases = (
        "certs all",
        *(f"kubeconfig {user}" for user in ("admin", "kubelet", "controller-manager", "scheduler")),
    )
    own = ("ca", "front-proxy-ca", *["etcd/ca"] * ("external" not in cluster.get("etcd", {})))
    external = [name for name in own if not (keys / f"{name}.key").exists()]
    if not external:
        kubeadm.init_phases(documents, *phases)
        return
    with tempfile.TemporaryDirectory(dir=_lock.memory()) as scratch:
        shutil.copytree(keys, scratch, symlinks=True, dirs_exist_ok=True)
        for name in external:
            with pki.signer(str(keys / f"{name}.crt")) as pair:
                for source, ending in zip(pair, ("crt", "key")):
                    Path(scratch, f"{name}.{ending}").unlink(missing_ok=True)
                    shutil.copy(source, Path(scratch, f"{name}.{ending}"))
        given = set(Path(scratch).rglob("*"))
        kubeadm.init_phases([start, {**cluster, "certificatesDir": scratch}, *rest], *phases)
        for path in set(Path(scratch).rglob("*.*")) - given:
            write_atomically(keys / path.relative_to(scratch), path.read_bytes(), path.stat().st_mode & 0o777)
    for config in kubeconfig.Kubeconfig.present():
        config.cluster["certificate-authority-data"] = base64.b64encode(
            (keys / "ca.crt").read_bytes()
        ).decode()
        config.save()


@ops.handles(ops.StartKubelet)
def start_kubelet() -> ops.Result:
    # A package's kubelet starts again and again before it has a configuration.
    unconfigured = not process.find("kubelet") or not kubelet_settings.KUBEADM_CONFIGURATION.exists()
    if unconfigured and _CONFIGURATION.exists():
        kubespray.set_up_kubelet()
        kubeadm.init_phases(load_yaml(read_text(_CONFIGURATION), _CONFIGURATION), "kubelet-start")
    run("systemctl", "enable", "--now", "kubelet")
    return {"changed": True}
