"""A starting etcd cluster under systemd, with Kubespray's paths, made with openssl and etcd alone."""

from __future__ import annotations

import shutil

from . import etcd_units, network, programs, rootfs
from .node import Node
from .shell import RUNTIME, run, wait_until, write
from .spec import Spec

SSL = "/etc/ssl/etcd/ssl"
AUTHORITY = RUNTIME / "etcd-ssl"


def create(spec: Spec) -> None:
    members = [Node(name) for name in spec.etcd]
    names = {node.name: f"etcd{position}" for position, node in enumerate(members, 1)}
    AUTHORITY.mkdir()
    _certificate("ca", "etcd-ca")
    for node in members:
        files = [_leaf(kind, node, members) for kind in ("member", "admin")]
        _give(
            node, "ca.pem", "ca-key.pem", *(f"{name}{end}" for name in files for end in (".pem", "-key.pem"))
        )
        source = programs.etcd(spec.etcd_version)
        node.install(source, *(program.name for program in source.iterdir()))
        cluster = ",".join(f"{names[member.name]}=https://{member.address}:2380" for member in members)
        node.run("sh", "-ec", f"useradd --system etcd; chown -R etcd {SSL}")
        if spec.etcd_style == "units":
            etcd_units.set_up(node, members, SSL)
        else:
            write(node.path("/etc/etcd.env"), _environment(node, names[node.name], cluster), 0o640)
            shutil.copy(rootfs.FILES / "etcd.service", node.path("/etc/systemd/system"))
        node.run("systemctl", "enable", "--now", "--no-block", "etcd")
    for node in map(Node, spec.control_plane):
        name = _leaf("node", node, members)
        _give(node, "ca.pem", f"{name}.pem", f"{name}-key.pem")
        # kubeadm has one path for all API servers, so each links the others' names to its own files.
        for other in set(spec.control_plane) - {node.name}:
            for end in (".pem", "-key.pem"):
                node.path(f"{SSL}/node-{other}{end}").symlink_to(f"{name}{end}")
    admin = f"{SSL}/admin-{members[0].name}"
    health = (
        "etcdctl",
        f"--cacert={SSL}/ca.pem",
        f"--cert={admin}.pem",
        f"--key={admin}-key.pem",
        "endpoint",
        "health",
    )
    wait_until("etcd to be healthy", lambda: members[0].run(*health, "--cluster") is not None)


def _certificate(name: str, common_name: str, *options: str) -> None:
    run(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-noenc", "-days", "3650"),
        *("-subj", f"/CN={common_name}", "-keyout", f"{name}-key.pem", "-out", f"{name}.pem", *options),
        cwd=AUTHORITY,
    )


def _leaf(kind: str, node: Node, members: list[Node]) -> str:
    names = ["DNS:localhost", "IP:127.0.0.1", *(f"DNS:{each.name},IP:{each.address}" for each in members)]
    names += [f"DNS:{node.name}.{network.DOMAIN}", f"IP:{network.second_address_of(node.name)}"]
    _certificate(
        f"{kind}-{node.name}",
        f"etcd-{kind}-{node.name}",
        *("-CA", "ca.pem", "-CAkey", "ca-key.pem", "-addext", "basicConstraints=CA:FALSE"),
        *(
            "-addext",
            f"subjectAltName={','.join(names)}",
            "-addext",
            "extendedKeyUsage=serverAuth,clientAuth",
        ),
    )
    return f"{kind}-{node.name}"


def _give(node: Node, *files: str) -> None:
    node.path(SSL).mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in files:
        shutil.copy(AUTHORITY / name, node.path(SSL))


def _environment(node: Node, name: str, cluster: str) -> str:
    member, admin = f"{SSL}/member-{node.name}", f"{SSL}/admin-{node.name}"
    return f"""# Settings of this etcd member
ETCD_DATA_DIR=/var/lib/etcd
ETCD_NAME={name}
ETCD_ADVERTISE_CLIENT_URLS=https://{node.address}:2379
ETCD_LISTEN_CLIENT_URLS=https://{node.address}:2379,https://127.0.0.1:2379
ETCD_INITIAL_ADVERTISE_PEER_URLS=https://{node.address}:2380
ETCD_LISTEN_PEER_URLS=https://{node.address}:2380
ETCD_INITIAL_CLUSTER={cluster}
ETCD_INITIAL_CLUSTER_STATE=new
ETCD_INITIAL_CLUSTER_TOKEN=k8s_etcd
ETCD_HEARTBEAT_INTERVAL=250
ETCD_ELECTION_TIMEOUT=5000
ETCD_AUTO_COMPACTION_RETENTION=8
ETCD_PROXY=off
ETCD_EXPERIMENTAL_INITIAL_CORRUPT_CHECK=True
ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL=5s

ETCD_TRUSTED_CA_FILE={SSL}/ca.pem
ETCD_CERT_FILE={member}.pem
ETCD_KEY_FILE={member}-key.pem
ETCD_CLIENT_CERT_AUTH=true
ETCD_PEER_TRUSTED_CA_FILE={SSL}/ca.pem
ETCD_PEER_CERT_FILE={member}.pem
ETCD_PEER_KEY_FILE={member}-key.pem
ETCD_PEER_CLIENT_CERT_AUTH=True

ETCDCTL_ENDPOINTS=https://127.0.0.1:2379
ETCDCTL_CACERT={SSL}/ca.pem
ETCDCTL_CERT={admin}.pem
ETCDCTL_KEY={admin}-key.pem
"""
