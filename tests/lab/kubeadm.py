"""A starting cluster, made with plain `kubeadm init` and `kubeadm join`."""

from __future__ import annotations

import base64
import secrets
import shutil
from typing import Any

import yaml

from . import balancer_pods, etcd_pods, etcd_units, external_etcd, kubespray, network, programs, rootfs
from .node import Node
from .shell import RUNTIME, progress, wait_until, write
from .spec import Spec

KUBECONFIG = RUNTIME / "admin.conf"
APT_MOUNT = "/opt/lab/apt"
_API = "kubeadm.k8s.io/v1beta4"
_SHARED = ("ca.crt", "ca.key", "sa.key", "sa.pub", "front-proxy-ca.crt", "front-proxy-ca.key")
# What a kubelet needs to run inside a container, on a disk that it does not own.
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "cgroupDriver": "cgroupfs",
    "failSwapOn": False,
    "imageGCHighThresholdPercent": 100,
    "evictionHard": {"nodefs.available": "0%", "nodefs.inodesFree": "0%", "imagefs.available": "0%"},
}


# It leaves the limits of connection tracking alone, which belong to the host.
_PROXY = {
    "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
    "kind": "KubeProxyConfiguration",
    "conntrack": {"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
}


def create(spec: Spec) -> None:
    first, *others = map(Node, spec.control_plane)
    token = f"{secrets.token_hex(3)}.{secrets.token_hex(8)}"
    key = base64.b64encode(secrets.token_bytes(32)).decode()
    with progress(f"kubeadm init on {first.name}"):
        _prepare(spec, first, key)
        if spec.intermediate_cas:
            _make_intermediate_cas(first)
        _balance(first)
        init(spec, first, spec.endpoint, token)
        shutil.copy(first.path("/etc/kubernetes/admin.conf"), KUBECONFIG)
    for node in (*others, *map(Node, spec.workers)):
        with progress(f"kubeadm join on {node.name}"):
            _prepare(spec, node, key)
            _join(spec, node, first, token)
    first.run("kubeadm", "token", "delete", token)
    # With no hook to add them, the balancer must know them beforehand.
    for name in spec.spares if spec.stock else ():
        _balance(Node(name))
    if spec.kubespray:
        kubespray.finish(spec, KUBECONFIG)


def init(spec: Spec, node: Node, endpoint: str, token: str) -> None:
    start = {
        "apiVersion": _API,
        "kind": "InitConfiguration",
        "bootstrapTokens": [{"token": token}],
        "localAPIEndpoint": {"advertiseAddress": node.address},
        "nodeRegistration": _registration(spec, node),
    }
    _kubeadm(node, "init", start, _cluster(spec, endpoint), KUBELET, *[_PROXY] * spec.addons)


def _make_intermediate_cas(node: Node) -> None:
    def make(stem: str, *signer: str) -> None:
        node.path(stem).parent.mkdir(parents=True, exist_ok=True)
        own = (
            "-subj",
            f"/CN={stem.replace('/', ' ').strip()}",
            "-keyout",
            f"{stem}.key",
            "-out",
            f"{stem}.crt",
        )
        node.run("openssl", "req", "-x509", "-noenc", "-days", "3650", *own, *signer)

    make("/root/company")
    for name in ("ca", "front-proxy-ca", "etcd/ca"):
        make(f"/etc/kubernetes/pki/{name}", "-CA", "/root/company.crt", "-CAkey", "/root/company.key")


def _balance(node: Node) -> None:
    if ":" not in node.address:
        Node("lb").run("lab-backend", "add", node.address)


def install(spec: Spec, node: Node) -> None:
    if spec.apt:
        minor = spec.version.rpartition(".")[0]
        source = f"deb [trusted=yes] file:{APT_MOUNT}/v{minor}/ /\n"
        write(node.path("/etc/apt/sources.list.d/kubernetes.list"), source)
        node.run("apt-get", "update")
        node.run(
            "apt-get",
            "install",
            "-y",
            *(f"{p}={spec.version}-1.1" for p in ("kubeadm", "kubelet", "kubectl")),
        )
        node.run("apt-mark", "hold", "kubeadm", "kubelet", "kubectl")
    else:
        node.install(programs.kubernetes(spec.version), "kubeadm", "kubelet", "kubectl")
        shutil.copy(rootfs.FILES / "kubelet.service", node.path("/etc/systemd/system"))
    node.run("systemctl", "enable", "kubelet")


def _prepare(spec: Spec, node: Node, key: str) -> None:
    install(spec, node)
    if spec.balancer_pods and node.name in spec.control_plane:
        balancer_pods.set_up(spec, node)
    if spec.kubespray:
        start = {
            "apiVersion": _API,
            "kind": "InitConfiguration",
            "nodeRegistration": _registration(spec, node),
        }
        start["localAPIEndpoint"] = {"advertiseAddress": node.address}
        kubespray.prepare(spec, node, [start, _cluster(spec, spec.endpoint), KUBELET])
    if spec.mounted_files and node.name in spec.control_plane:
        provider = {"aescbc": {"keys": [{"name": "lab", "secret": key}]}}
        encryption = {
            "apiVersion": "apiserver.config.k8s.io/v1",
            "kind": "EncryptionConfiguration",
            "resources": [{"resources": ["secrets"], "providers": [provider]}],
        }
        rule = {"level": "Metadata", "resources": [{"group": "", "resources": ["secrets"]}]}
        audit = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]}
        write(node.path("/etc/kubernetes/policy/encryption.yaml"), yaml.safe_dump(encryption), 0o600)
        write(node.path("/etc/kubernetes/policy/audit.yaml"), yaml.safe_dump(audit))


def _join(spec: Spec, node: Node, first: Node, token: str) -> None:
    endpoint = spec.endpoint or network.server_of(first.name)
    discovery = {"apiServerEndpoint": endpoint, "token": token, "unsafeSkipCAVerification": True}
    join = {
        "apiVersion": _API,
        "kind": "JoinConfiguration",
        "discovery": {"bootstrapToken": discovery},
        "nodeRegistration": _registration(spec, node),
    }
    if node.name in spec.control_plane:
        # A mistake that Kubespray's users meet: the last one advertises the first.
        advertised = first if spec.kubespray and node.name == spec.control_plane[-1] else node
        join["controlPlane"] = {"localAPIEndpoint": {"advertiseAddress": advertised.address}}
        for name in (*_SHARED, *(() if spec.etcd else ("etcd/ca.crt", "etcd/ca.key"))):
            write(
                node.path(f"/etc/kubernetes/pki/{name}"),
                first.path(f"/etc/kubernetes/pki/{name}").read_text(),
                0o600,
            )
    _kubeadm(node, "join", join)
    if node.name in spec.control_plane:
        _await_ready(node)
        _balance(node)


def _await_ready(node: Node) -> None:
    """HAProxy takes a new backend for healthy, and a starting API server refuses the next joiner's token."""
    own = ("--kubeconfig=/etc/kubernetes/admin.conf", f"--server=https://{network.server_of(node.name)}")
    wait_until(
        f"the API server of {node.name} to be ready",
        lambda: node.run("kubectl", *own, "--request-timeout=5s", "get", "--raw=/readyz"),
    )


def _kubeadm(node: Node, verb: str, *documents: dict[str, Any]) -> None:
    write(node.path("/root/kubeadm.yaml"), yaml.safe_dump_all(documents), 0o600)
    node.run("kubeadm", verb, "--config", "/root/kubeadm.yaml")


def _registration(spec: Spec, node: Node) -> dict[str, Any]:
    return {
        "name": spec.node_name(node.name),
        # The second lets a cluster start on etcd 3.4, for the upgrade from it.
        "ignorePreflightErrors": [
            "SystemVerification",
            "ExternalEtcdVersion",
            "DirAvailable--etc-kubernetes-manifests",
        ],
        "imagePullPolicy": "Never",
    }


def _cluster(spec: Spec, endpoint: str) -> dict[str, Any]:
    args, volumes = dict(spec.apiserver_args), []
    if spec.mounted_files:
        args["encryption-provider-config"] = "/etc/kubernetes/policy/encryption.yaml"
        args["audit-policy-file"] = "/etc/kubernetes/policy/audit.yaml"
        args["audit-log-path"] = "/var/log/audit/kubernetes.log"
        volumes = [
            {
                "name": name,
                "hostPath": path,
                "mountPath": path,
                "readOnly": ro,
                "pathType": "DirectoryOrCreate",
            }
            for name, path, ro in (
                ("policy", "/etc/kubernetes/policy", True),
                ("audit", "/var/log/audit", False),
            )
        ]
    client = f"{external_etcd.SSL}/node-{spec.control_plane[0]}"
    external = {
        "endpoints": [f"https://{Node(name).address}:2379" for name in spec.etcd],
        "caFile": f"{external_etcd.SSL}/ca.pem",
        "certFile": f"{client}.pem",
        "keyFile": f"{client}-key.pem",
        **(etcd_pods.CLIENT if spec.etcd_style == "pods" else {}),
    }
    if spec.etcd_style == "units":
        args["etcd-servers-overrides"] = etcd_units.overrides(spec.etcd)
    local = {
        "imageTag": f"{spec.etcd_version}-0",
        "extraArgs": [{"name": n, "value": v} for n, v in spec.etcd_args.items()],
    }
    config: dict[str, Any] = {
        "apiVersion": _API,
        "kind": "ClusterConfiguration",
        "kubernetesVersion": f"v{spec.version}",
        "controlPlaneEndpoint": endpoint,
        "apiServer": {
            "extraArgs": [{"name": n, "value": v} for n, v in args.items()],
            "extraVolumes": volumes,
        },
        "etcd": {"external": external} if spec.etcd else {"local": local},
        "dns": {"disabled": not spec.addons, "imageTag": spec.coredns and f"v{spec.coredns}"},
        "proxy": {"disabled": not spec.addons},
        "networking": {"podSubnet": network.PODS} if spec.addons else {},
    }
    if ":" in network.address_of(spec.control_plane[0]):
        config["networking"] = {"serviceSubnet": "fd77:1::/112"}
    return kubespray.configured(spec, config) if spec.kubespray else config
