import shutil
from functools import partial
from pathlib import Path

import yaml

from tests import checks
from tests.lab import cluster, inventory, network, witness
from tests.lab.ansible import play
from tests.lab.node import Node
from tests.lab.shell import RUNTIME, run, wait_until

PKI, CAS = "/etc/kubernetes/pki", ("ca", "front-proxy-ca", "etcd/ca")
VAULT = RUNTIME / "authority"
SIGNING = {"quorate_sign_tasks": str(Path(__file__).parents[1] / "tasks/sign.yml"), "authority": str(VAULT)}


def serial(name, path):
    return run("openssl", "x509", "-noout", "-serial", "-in", Node(name).path(path))


def test_the_first_node_is_set_up_by_hand():
    node, second = Node("cp1"), network.second_address_of("cp1")
    configuration = {
        "apiVersion": "kubeadm.k8s.io/v1beta4",
        "kind": "ClusterConfiguration",
        "kubernetesVersion": f"v{cluster.current().version}",
        "etcd": {"local": {"peerCertSANs": [second]}},
    }
    node.path("/root/peer.yaml").write_text(yaml.safe_dump(configuration))
    node.run(
        "sh",
        "-ec",
        f"mv {PKI}/etcd/peer.* /root; kubeadm init phase certs etcd-peer --config /root/peer.yaml",
    )
    witness.etcdctl(
        "cp1",
        "member",
        "update",
        witness.ask("cp1").members[node.address],
        f"--peer-urls=https://{second}:2380",
    )
    node.run("mv", "/etc/kubernetes/manifests/etcd.yaml", "/root")
    wait_until("etcd to stop", lambda: not checks.pid("cp1", "etcd"))
    node.run("sh", "-ec", "mkdir /var/lib/etcd-log; mv /var/lib/etcd/member/wal /var/lib/etcd-log")
    pod = yaml.safe_load(node.path("/root/etcd.yaml").read_text())
    for flag in ("listen-peer-urls", "initial-advertise-peer-urls"):
        checks.replace_flag(pod, f"--{flag}=https://{second}:2380")
    checks.replace_flag(pod, "--wal-dir=/log/wal")
    pod["spec"]["containers"][0]["volumeMounts"].append({"name": "log", "mountPath": "/log"})
    pod["spec"]["volumes"].append(
        {"name": "log", "hostPath": {"path": "/var/lib/etcd-log", "type": "DirectoryOrCreate"}}
    )
    node.run(
        "sh",
        "-c",
        "cat > /root/etcd.yaml; mv /root/etcd.yaml /etc/kubernetes/manifests",
        stdin=yaml.safe_dump(pod),
    )
    # As kubeadm leaves them without the CA's key.
    for part in ("cert", "key"):
        checks.edit_manifest(
            "cp1",
            "kube-controller-manager",
            partial(checks.replace_flag, flag=f"--cluster-signing-{part}-file="),
        )
    (VAULT / PKI[1:] / "etcd").mkdir(parents=True)
    for ca in CAS:
        shutil.copy(node.path(f"{PKI}/{ca}.crt"), VAULT / PKI[1:] / f"{ca}.crt")
        shutil.move(node.path(f"{PKI}/{ca}.key"), VAULT / PKI[1:] / f"{ca}.key")
    checks.await_health()
    assert list(witness.ask("cp1").members) == [second]


def test_without_a_task_file_nothing_is_renewed():
    checks.refused(play("renew_certs.yml", quorate_renew_within="all"), "quorate_sign_tasks")
    checks.refused(play("renew_certs.yml", quorate_sign_tasks="absent.yml"), "absent.yml")


def test_a_certificate_without_its_names_is_not_put_in_place():
    before = serial("cp1", f"{PKI}/apiserver.crt"), serial("cp1", f"{PKI}/front-proxy-client.crt")
    outcome = play("renew_certs.yml", quorate_renew_within="all", **SIGNING, extensions="none")
    checks.failed(outcome, "lacks the names")
    assert (serial("cp1", f"{PKI}/apiserver.crt"), serial("cp1", f"{PKI}/front-proxy-client.crt")) == before


def test_certificates_are_renewed():
    before = serial("cp1", f"{PKI}/apiserver.crt")
    checks.converged(play("renew_certs.yml", quorate_renew_within="all", **SIGNING))
    assert serial("cp1", f"{PKI}/apiserver.crt") != before
    assert play("health.yml").report["outcome"] == "healthy"


def test_a_control_plane_node_and_a_worker_join():
    inventory.edit({"kube_control_plane": ["cp1", "cp2"], "kube_node": ["worker1"]})
    checks.refused(play("scale.yml"), "quorate_sign_tasks")
    outcome = play("scale.yml", "-vvv", quorate_join_workers=True, **SIGNING)
    checks.converged(outcome)
    checks.assert_control_plane("cp1", "cp2")
    assert set(witness.ask("cp2").members) == set(map(network.second_address_of, ("cp1", "cp2")))
    assert list(Node("cp2").path("/var/lib/etcd-log/wal").glob("*.wal"))
    assert "worker1" in checks.nodes()
    assert not [
        ca for ca in CAS for name in ("cp2", "worker1") if Node(name).path(f"{PKI}/{ca}.key").exists()
    ]
    for key in Node("cp2").path(PKI).rglob("*.key"):
        # Its first lines are its public half.
        assert not [line for line in key.read_text().splitlines()[8:-2] if line in outcome.output]
    assert play("health.yml").report["outcome"] == "healthy"


def test_a_backup_is_restored():
    cluster.kubectl("create", "configmap", "kept")
    checks.converged(play("backup.yml"))
    backup = Node("cp1").run("sh", "-c", "ls -d /var/backups/quorate/2*").split()[-1]
    cluster.kubectl("delete", "configmap", "kept")
    wish = {"quorate_restore_from": backup, "quorate_restore_despite_quorum": True}
    checks.converged(play("restore.yml", **wish, **checks.confirmation()))
    wait_until("the ConfigMap to be back", lambda: checks.get("configmap", "kept"))
