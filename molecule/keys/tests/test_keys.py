import base64

from tests import checks
from tests.lab import cluster, witness
from tests.lab.ansible import play
from tests.lab.node import Node
from tests.lab.shell import run

PKI = "/etc/kubernetes/pki"
CONFIGURATION = f"{PKI}/encryption.yaml"


def stored_key():
    stored = witness.etcdctl("cp1", "get", "/registry/secrets/default/kept", "--write-out=fields")
    return stored.partition('"k8s:enc:')[2].split(":")[2]


def test_health_warns_of_a_ca_that_ends_within_a_year_and_renewal_extends_it():
    for ca in ("ca", "etcd/ca"):
        Node("cp1").run(
            "sh",
            "-ec",
            f"cd {PKI}; openssl x509 -in {ca}.crt -key {ca}.key -days 200 -out new; mv new {ca}.crt",
        )
    Node("worker1").path(f"{PKI}/ca.crt").write_text(Node("cp1").path(f"{PKI}/ca.crt").read_text())
    key = Node("cp1").path(f"{PKI}/ca.key").read_text()
    assert "Extend it with renew_certs.yml" in play("health.yml").output
    assert checks.converged(play("renew_certs.yml")).count("extend_ca") == 2
    for name, ca in (("cp1", "ca"), ("cp1", "etcd/ca"), ("worker1", "ca")):
        run("openssl", "x509", "-checkend", str(3600 * 86400), "-in", Node(name).path(f"{PKI}/{ca}.crt"))
    new = base64.b64encode(Node("cp1").path(f"{PKI}/ca.crt").read_bytes()).decode()
    assert new in Node("worker1").path("/etc/kubernetes/kubelet.conf").read_text()
    assert new in checks.get("-n", "kube-public", "configmap", "cluster-info")["data"]["kubeconfig"]
    assert Node("cp1").path(f"{PKI}/ca.key").read_text() == key
    assert checks.converged(play("renew_certs.yml")) == []


def test_a_backup_from_before_a_new_encryption_key_is_restored():
    cluster.kubectl("create", "secret", "generic", "kept", "--from-literal=a=b")
    checks.converged(play("rotate.yml", quorate_rotate="encryption_key"))
    first = stored_key()
    checks.converged(play("backup.yml"))
    backup = Node("cp1").run("sh", "-c", "ls -d /var/backups/quorate/2*").split()[-1]
    checks.converged(play("rotate.yml", quorate_rotate="encryption_key"))
    assert stored_key() != first and first not in Node("cp1").path(CONFIGURATION).read_text()
    wish = {"quorate_restore_from": backup, "quorate_restore_despite_quorum": True}
    assert "adopt_keys" in checks.converged(play("restore.yml", **wish, **checks.confirmation()))
    assert stored_key() == first
    assert checks.get("secret", "kept")["data"] == {"a": "Yg=="}


def test_a_step_that_fails_its_gate_gives_the_host_its_files_back():
    node = Node("worker1")
    before = node.path(f"{PKI}/ca.crt").read_text()
    drop_in = node.path("/etc/systemd/system/kubelet.service.d/one-ca.conf")
    drop_in.parent.mkdir(exist_ok=True)
    drop_in.write_text(f"[Service]\nExecStartPre=/bin/sh -c 'test $$(grep -c BEGIN {PKI}/ca.crt) = 1'\n")
    outcome = play("rotate.yml", quorate_rotate="cluster_ca", quorate_timeout=40)
    drop_in.unlink()
    checks.failed(
        outcome, "Accept the new cluster_ca on worker1", "has its files from before this step again"
    )
    assert node.path(f"{PKI}/ca.crt").read_text() == before and checks.pid("worker1", "kubelet")


def test_a_kms_providers_key_is_refused():
    path = Node("cp1").path(CONFIGURATION)
    path.write_text(path.read_text() + "  - kms: {apiVersion: v2, name: vault, endpoint: 'unix:///kms'}\n")
    checks.refused(play("rotate.yml", quorate_rotate="encryption_key"), "a KMS provider has its keys")
