"""A worker's way into the cluster, by `kubeadm join`. It gets its kubelet's certificate, and no token."""

from __future__ import annotations

import base64
import json
import os
from pathlib import Path
from typing import Mapping, Sequence

from .._contract import markers, operations as ops
from .._contract.addresses import endpoint_url
from .._contract.errors import Refused
from .._contract.names import APISERVER
from .._contract.yaml import dump_yaml, load_yaml
from .._kube import kubeadm, kubeconfig, nodes, records
from .._kube.client import Kube
from .._kubelet import kubelet_settings
from .._kubelet.manifest import KUBERNETES_DIR, PARKED_DIR, Manifest
from .._pki import pki, sealing
from .._system import process, progress, units
from .._system.entries import Entry
from .._system.files import read_text, write_atomically
from . import fitness, node_setup, source_node

_BRIEFING = "/worker.json"
_CA = KUBERNETES_DIR / "pki/ca.crt"
_CONFIGURATION = PARKED_DIR / "join.yaml"
# kubeadm finds what `equip` has placed, and perhaps a kubelet that a package or an earlier try has started.
_EXPECTED = (
    "FileAvailable--etc-kubernetes-kubelet.conf",
    "FileAvailable--etc-kubernetes-bootstrap-kubelet.conf",
    "FileAvailable--etc-kubernetes-pki-ca.crt",
    "Port-10250",
)


@ops.handles(ops.BundleWorker)
def bundle(recipient: str, name: str, kubelet_flags: Mapping[str, str]) -> ops.Result:
    apiserver = Manifest.require(APISERVER)
    kube, ca = Kube.local(apiserver), apiserver.file_of("client-ca-file")
    cluster = records.cluster_configuration(kube)
    with pki.signer(ca) as authority:
        certificate, key = pki.issue(*authority, f"system:node:{name}", [], group="system:nodes")
    endpoint = cluster.get("controlPlaneEndpoint")
    trusted = kubeconfig.Kubeconfig(kubeconfig.ADMIN).pem("certificate-authority")
    briefing = {
        "apiVersion": cluster["apiVersion"],
        "server": endpoint_url(endpoint) if endpoint else kube.https.url,
        "pem": [each.decode() for each in (trusted, certificate, key)],
        "kubelet": records.kubelet_configuration_text(kube),
        "kubelet_flags": dict(kubelet_flags),
        "runtime": kubelet_settings.runtime_endpoint(),
        "needed": source_node.read_by_kubelet(kubelet_flags),
    }
    return source_node.sealed(
        [Entry.file(_CA, Path(ca).read_bytes(), 0o644)], recipient, {_BRIEFING: briefing}
    )


@ops.handles(ops.EquipWorker)
def equip(sealed: Sequence[str], name: str, node_ips: Sequence[str], ignored: Sequence[str]) -> ops.Result:
    """Nothing starts yet."""
    *entries, last = (entry for each in sealed for entry in sealing.unseal(each))
    sealing.forget()
    briefing = json.loads(last.content)
    if kubeconfig.KUBELET.exists() and markers.JOINING_WORKER not in progress.ages():
        raise Refused(
            f"This host has {kubeconfig.KUBELET}, so it is a node already. Run `kubeadm reset` there."
        )
    progress.put(markers.JOINING_WORKER)
    sealing.place(entries)
    _write_kubeconfig(briefing["server"], *briefing["pem"])
    node_setup.let_kubelet_rotate_its_certificate()
    flags = node_setup.kubelet_flags(briefing["kubelet_flags"], node_ips)
    findings = {
        "Swap": fitness.swap([], flags, briefing["kubelet"]),
        "Paths": fitness.paths(briefing["needed"]),
        "Endpoint": fitness.endpoints(kubeconfig.KUBELET),
    }
    fitness.require(findings, ignored)
    registration = {"name": name, "kubeletExtraArgs": kubeadm.extra_args(briefing["apiVersion"], flags)}
    # Left to itself, kubeadm fails on a host with two sockets. One with another runtime has only that.
    if os.path.exists(briefing["runtime"].rpartition("://")[2]):
        registration["criSocket"] = briefing["runtime"]
    document = {
        "apiVersion": briefing["apiVersion"],
        "kind": "JoinConfiguration",
        "discovery": {"file": {"kubeConfigPath": str(kubeconfig.KUBELET)}},
        "nodeRegistration": registration,
    }
    write_atomically(_CONFIGURATION, dump_yaml(document))
    return {"changed": True}


@ops.handles(ops.JoinWorker)
def join(ignored: Sequence[str], timeout: float) -> ops.Result:
    """kubeadm refuses a Node that is Ready, as after a run that was cut short. Little is left then."""
    name = load_yaml(read_text(_CONFIGURATION), _CONFIGURATION)["nodeRegistration"]["name"]
    config, path = kubeconfig.Kubeconfig(kubeconfig.KUBELET), f"/api/v1/nodes/{name}"
    kube = Kube(config.server, config.tls())
    node = (
        kube.get(path)
        if kubelet_settings.KUBEADM_CONFIGURATION.exists() and process.find("kubelet")
        else None
    )
    if node and nodes.summary(node).ready:
        annotations = nodes.control_plane_metadata(kubelet_settings.runtime_endpoint())["annotations"]
        kube.call("PATCH", path, {"metadata": {"annotations": annotations}})
        (KUBERNETES_DIR / "bootstrap-kubelet.conf").unlink(missing_ok=True)
    else:
        kubeadm.preflight(
            "kubeadm",
            "join",
            "--config",
            str(_CONFIGURATION),
            ignored=[*_EXPECTED, *ignored],
            timeout=timeout,
        )
    units.enable("kubelet")
    _CONFIGURATION.unlink()
    return {"changed": True}


def _write_kubeconfig(server: str, *pems: str) -> None:
    trusted, certificate, key = (base64.b64encode(each.encode()).decode() for each in pems)
    content = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [
            {"name": "default-cluster", "cluster": {"server": server, "certificate-authority-data": trusted}}
        ],
        "users": [
            {"name": "default-auth", "user": {"client-certificate-data": certificate, "client-key-data": key}}
        ],
        "contexts": [
            {"name": "default-context", "context": {"cluster": "default-cluster", "user": "default-auth"}}
        ],
        "current-context": "default-context",
    }
    write_atomically(kubeconfig.KUBELET, dump_yaml(content))
