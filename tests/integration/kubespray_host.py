"""One host with Kubespray's paths, a real etcd and a real API server, and what the collection does there.

Run as a program, in mount, network and process namespaces of its own. It prints its findings as JSON.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from plugins.module_utils._contract.errors import QuorateError
from plugins.module_utils._contract.names import APISERVER
from plugins.module_utils._etcd import definition
from plugins.module_utils._join import external_member, source_node
from plugins.module_utils._kube import kubeadm, nodes, records
from plugins.module_utils._kube.client import Kube
from plugins.module_utils._kubelet.manifest import KUBERNETES_DIR, Manifest
from plugins.module_utils._observe import observer
from plugins.module_utils._pki import pki, sealing, x509
from plugins.module_utils._system import envfile
from tests.lab.shell import LabError, run, wait_until, write

OLD, NEW, FLOATING = "10.0.0.1", "10.0.0.2", "10.0.0.100"
SSL, PKI = Path("/etc/ssl/etcd/ssl"), KUBERNETES_DIR / "ssl"
CLUSTER = {
    "apiVersion": "kubeadm.k8s.io/v1beta4",
    "kind": "ClusterConfiguration",
    "kubernetesVersion": "v1.33.4",
    "certificatesDir": str(PKI),
    "controlPlaneEndpoint": f"{OLD}:7443",
    "apiServer": {"certSANs": ["localhost", "node1", OLD]},
    "etcd": {
        "external": {
            "endpoints": [f"https://{OLD}:12379"],
            "caFile": f"{SSL}/ca.pem",
            "certFile": f"{SSL}/node-node1.pem",
            "keyFile": f"{SSL}/node-node1-key.pem",
        }
    },
}
ENVIRONMENT = f"""\
ETCD_NAME=etcd1
ETCD_DATA_DIR=/var/lib/elsewhere
ETCD_LISTEN_CLIENT_URLS=https://{OLD}:12379
ETCD_ADVERTISE_CLIENT_URLS=https://{OLD}:12379
ETCD_LISTEN_PEER_URLS=https://{OLD}:12380
ETCD_INITIAL_ADVERTISE_PEER_URLS=https://{OLD}:12380
ETCD_INITIAL_CLUSTER=etcd1=https://{OLD}:12380
ETCDCTL_CACERT={SSL}/ca.pem
ETCDCTL_CERT={SSL}/admin-node1.pem
ETCDCTL_KEY={SSL}/admin-node1-key.pem
""" + "".join(
    f"{side}_TRUSTED_CA_FILE={SSL}/ca.pem\n{side}_CLIENT_CERT_AUTH=true\n"
    f"{side}_CERT_FILE={SSL}/member-node1.pem\n{side}_KEY_FILE={SSL}/member-node1-key.pem\n"
    for side in ("ETCD", "ETCD_PEER")
)


def isolate(scratch: Path) -> None:
    if os.getpid() != 1:
        raise LabError("This replaces /etc, so it runs only in namespaces of its own.")
    for name in ("changes", "work"):
        (scratch / name).mkdir()
    layers = f"lowerdir=/etc,upperdir={scratch}/changes,workdir={scratch}/work"
    run("mount", "-t", "overlay", "-o", layers, "overlay", "/etc")
    for path in ("/run", "/var/lib", str(KUBERNETES_DIR), str(SSL.parent), "/etc/systemd/system"):
        run("mount", "-t", "tmpfs", "-o", "X-mount.mkdir", "tmpfs", path)
    run("ip", "link", "set", "lo", "up")
    run("ip", "route", "add", "default", "dev", "lo")
    for address in (OLD, NEW, FLOATING):
        run("ip", "address", "add", address, "dev", "lo")
        # etcd looks for a peer's source address in its certificate.
        run("ip", "route", "replace", "table", "local", "local", address, "dev", "lo", "src", "127.0.0.1")


def start(argv: list[str], environment: dict[str, str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(argv, env={**os.environ, **environment}, stdout=sys.stderr)


def etcdctl(settings: dict[str, str], *arguments: str) -> str:
    own = [f"{key}={value}" for key, value in settings.items() if key.startswith("ETCDCTL_")]
    return run("env", *own, "etcdctl", f"--endpoints={settings['ETCD_ADVERTISE_CLIENT_URLS']}", *arguments)


def create() -> Kube:
    SSL.mkdir(mode=0o700)
    ca = f"{SSL}/ca.pem", f"{SSL}/ca-key.pem"
    run("openssl", "req", "-x509", "-noenc", "-subj", "/CN=etcd-ca", "-out", ca[0], "-keyout", ca[1])
    for kind in ("member", "admin", "node"):
        pair = pki.issue(*ca, kind, [OLD, "127.0.0.1"])
        for ending, content in zip((".pem", "-key.pem"), pair, strict=True):
            (SSL / f"{kind}-node1{ending}").write_bytes(content)
    write(Path("/etc/etcd.env"), ENVIRONMENT)
    start(["etcd"], envfile.parse(ENVIRONMENT))

    documents = [kubeadm.init_configuration(CLUSTER, "node1", OLD, 7443), CLUSTER]
    kubeadm.init_phases(documents, "certs all", "kubeconfig all", "control-plane all")
    (KUBERNETES_DIR / "pki").symlink_to(PKI)
    manifest = Manifest.read(APISERVER)
    assert manifest
    start(manifest.argv, {})
    kube = Kube.local(kubeconfig=KUBERNETES_DIR / "super-admin.conf")
    wait_until("the API server", lambda: not kube.problem(), 180)
    kubeadm.init_phases(documents, "upload-config kubeadm", "bootstrap-token")
    kubelet = {"metadata": {"name": "kubelet-config"}, "data": {"kubelet": "kind: KubeletConfiguration"}}
    kube.call("POST", "/api/v1/namespaces/kube-system/configmaps", kubelet)
    node = {"metadata": {"name": "node1", "labels": {nodes.CONTROL_PLANE_ROLE: ""}}}
    kube.call("POST", "/api/v1/nodes", node)
    return kube


def join_member(entries: list[sealing.Entry]) -> dict[str, Any]:
    """Start a second member from the gift alone. Then rename it, as Kubespray's next run would."""
    sealing.place(entries)
    first, settings = envfile.parse(ENVIRONMENT), envfile.parse(definition.PARKED_ENV.read_text())
    peer = settings["ETCD_INITIAL_ADVERTISE_PEER_URLS"]
    added = json.loads(etcdctl(first, "member", "add", "x", "--learner", f"--peer-urls={peer}", "-w", "json"))
    own = {
        **settings,
        "ETCD_DATA_DIR": "/var/lib/second",
        "ETCD_INITIAL_CLUSTER": f"{first['ETCD_INITIAL_CLUSTER']},{settings['ETCD_NAME']}={peer}",
        "ETCD_INITIAL_CLUSTER_STATE": "existing",
    }
    member_id, names = added["member"]["ID"], []

    def name() -> str:
        members = json.loads(etcdctl(first, "member", "list", "-w", "json"))["members"]
        return str(next(each.get("name", "") for each in members if each["ID"] == member_id))

    for changes in ({}, {"ETCD_NAME": "etcd2"}):
        member = start(["etcd"], {**own, **changes})
        wait_until("the member to announce itself", lambda: name() not in ("", *names), 60)
        wait_until("it to take its own admin certificate", lambda: etcdctl(own, "endpoint", "status"), 60)
        names.append(name())
        member.kill()
        member.wait()
    return {"settings": settings, "names": names}


def join_control_plane(entries: list[sealing.Entry], without: str) -> dict[str, Any]:
    """Place the gift in an empty directory, and have kubeadm issue the rest."""
    shutil.rmtree(KUBERNETES_DIR, ignore_errors=True)
    (cluster,) = (
        json.loads(each.content)["cluster"] for each in entries if each.path == source_node.BRIEFING
    )
    sealing.place(each for each in entries if each.path not in (source_node.BRIEFING, without))
    try:
        kubeadm.init_phases([kubeadm.init_configuration(cluster, "node2", NEW, 7443), cluster], "certs all")
    except QuorateError as error:
        return {"error": str(error)}
    run("openssl", "verify", "-CAfile", PKI / "ca.crt", PKI / "apiserver.crt")
    return {"names": x509.first((PKI / "apiserver.crt").read_bytes()).names}


def observe() -> Any:
    return json.loads(observer.observe("/var/lib/backups", None, {}, False)["observation"])


def main() -> None:
    isolate(Path(sys.argv[1]))
    kube = create()
    found = {"seen": observe()}
    recipient = sealing.recipient()
    member = sealing.unseal(
        external_member.bundle(recipient, "node2.example.org", "node2", {OLD: NEW})["sealed"]
    )
    plane = sealing.unseal(
        source_node.control_plane(recipient, "node2", NEW, "/etc/kubernetes/patches", {}, {})["sealed"]
    )
    for name, entries in (("member_files", member), ("plane_files", plane)):
        found[name] = sorted(each.path for each in entries if each.kind == "file")

    key = PKI / "front-proxy-ca.key"
    key.unlink()
    found["seen_without_key"] = observe()
    changes = [records.follow_membership(["node1", OLD], f"https://{FLOATING}:7443", []) for _ in range(2)]
    found["followed"] = {
        "changed": [each["changed"] for each in changes],
        "servers": records.servers(kube),
        "names": records.cluster_configuration(kube)["apiServer"]["certSANs"],
    }
    found["member"] = join_member(member)
    found["plane"] = join_control_plane(plane, "")
    found["plane_without_key"] = join_control_plane(plane, str(key))
    print(json.dumps(found))


if __name__ == "__main__":
    main()
