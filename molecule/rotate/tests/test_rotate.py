import base64
import re
import shutil

import pytest
import yaml

from tests import checks
from tests.lab import cluster, kubeadm, witness
from tests.lab.ansible import Play, play
from tests.lab.node import Node
from tests.lab.shell import RUNTIME, LabError, run, wait_until

PLANES, PKI = ("cp1", "cp2", "cp3"), "/etc/kubernetes/pki"
EVERY = {
    "quorate_rotate": ["encryption_key", "service_account_key", "etcd_ca", "front_proxy_ca", "cluster_ca"]
}
OLD = RUNTIME / "before"
LASTING = """
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata: {name: lasting, annotations: {kubernetes.io/service-account.name: workload}}
"""


def killed_in(phase, *options, **wish):
    """On its second host, while that host's control plane is stopped."""
    run = Play("rotate.yml", *options, **EVERY, **wish)
    wait_until(
        f"the second host of {phase}",
        lambda: (
            len(set(re.findall(rf"Step \d+ of \d+: {phase}.* on (cp\d)", run.log.read_text()))) > 1
            or run.process.poll() is not None
        ),
        600,
    )
    assert run.process.poll() is None, run.finish()
    wait_until("an API server to stop", lambda: not all(map(checks.pid, PLANES)), 90)
    run.kill()
    return run.log.read_text()


def as_token(token):
    """kubectl prefers a certificate, so the token gets a kubeconfig of its own."""
    config = yaml.safe_load(kubeadm.KUBECONFIG.read_text())
    config["users"][0]["user"] = {"token": token}
    (OLD / "token.conf").write_text(yaml.safe_dump(config))
    return cluster.kubectl(f"--kubeconfig={OLD}/token.conf", "get", "--raw=/api")


def lasting_token():
    return base64.b64decode(checks.get("secret", "lasting").get("data", {}).get("token", "")).decode()


def test_the_nodes_use_the_new_keys_and_the_run_stops_while_the_old_still_work():
    shutil.copytree(Node("cp1").path("/etc/kubernetes"), OLD, dirs_exist_ok=True)
    cluster.kubectl("apply", "-f", "-", stdin=LASTING)
    wait_until("its token", lasting_token)
    (OLD / "lasting").write_text(lasting_token())
    (OLD / "token").write_text(cluster.kubectl("create", "token", "workload", "--duration=2h").strip())
    with checks.both_loads("rotate-use"):
        output = killed_in("Accept", "-vvv") + killed_in("Use", "-vvv")
        outcome = play("rotate.yml", **EVERY)
    assert (outcome.status, outcome.report["outcome"]) == (0, "stopped"), outcome
    (OLD / "notice").write_text(notice := outcome.report["notices"][-1])
    assert all(each in notice for each in ("default/daemonset/workload", "kube-proxy", "default/lasting"))
    for key in ("ca", "sa", "etcd/ca", "front-proxy-ca"):
        (new,) = {Node(name).path(f"{PKI}/{key}.key").read_text() for name in PLANES}
        assert new != (OLD / f"pki/{key}.key").read_text() and new.splitlines()[-3] not in output
    assert as_token((OLD / "token").read_text()) and as_token((OLD / "lasting").read_text())
    assert not list(Node("worker1").path("/var/lib/quorate/rotation").rglob("key"))
    assert "RotationUnfinished" in str(play("health.yml").report["conditions"])
    checks.refused(play("upgrade-cluster.yml", quorate_etcd_version="3.5.30"), "is unfinished")


def test_once_told_it_drops_the_old_keys():
    shutil.copy(Node("cp1").path("/etc/kubernetes/admin.conf"), kubeadm.KUBECONFIG)
    workloads = [
        ("kube-system", "daemonset/kube-proxy"),
        ("kube-system", "deployment/coredns"),
        ("default", "daemonset/workload"),
    ]
    for verb in ("restart", "status"):
        for namespace, workload in workloads:
            cluster.kubectl("-n", namespace, "rollout", verb, workload)
    wait_until("no pod to be named", lambda: "Restart the pods" not in play("rotate.yml", **EVERY).output, 60)
    wish = {"quorate_rotate_confirm": (OLD / "notice").read_text().rpartition("=")[2]}
    with checks.both_loads("rotate-drop"):
        killed_in("Drop", **wish)
        checks.converged(play("rotate.yml", **EVERY, **wish))
    assert checks.converged(play("rotate.yml", **EVERY, **wish)) == []


def test_the_old_certificates_and_tokens_are_rejected():
    config, old = (yaml.safe_load(each.read_text()) for each in (kubeadm.KUBECONFIG, OLD / "admin.conf"))
    (OLD / "mixed.conf").write_text(yaml.safe_dump({**config, "users": old["users"]}))
    with pytest.raises(LabError, match=r"Unauthorized|must be logged in"):
        cluster.kubectl(f"--kubeconfig={OLD}/mixed.conf", "get", "--raw=/api")
    for token in ("token", "lasting"):
        with pytest.raises(LabError, match=r"Unauthorized|must be logged in"):
            as_token((OLD / token).read_text())
    wait_until("a new token in the Secret", lasting_token)
    assert as_token(lasting_token())
    client = (f"--cert={OLD}/pki/apiserver-etcd-client.crt", f"--key={OLD}/pki/apiserver-etcd-client.key")
    with pytest.raises(LabError, match=r"unknown certificate authority|bad certificate|deadline exceeded"):
        witness.etcdctl("cp1", *client, "get", "x")


def test_everything_on_the_nodes_is_under_the_new_keys():
    for name in (*PLANES, "worker1"):
        root = Node(name).path(PKI)
        for path in root.rglob("*.crt"):
            ca = root / (
                "etcd/ca.crt"
                if "etcd" in str(path.relative_to(root))
                else "front-proxy-ca.crt"
                if "front" in path.name
                else "ca.crt"
            )
            assert path.read_text().count("BEGIN") == 1 and run("openssl", "verify", "-CAfile", ca, path)
            assert ca.read_text() != (OLD / "pki" / ca.relative_to(root)).read_text()
    new = base64.b64encode(Node("cp1").path(f"{PKI}/ca.crt").read_bytes()).decode()
    assert new in checks.get("-n", "kube-public", "configmap", "cluster-info")["data"]["kubeconfig"]
    assert new in Node("worker1").path("/etc/kubernetes/kubelet.conf").read_text()
    stored = witness.etcdctl("cp1", "get", "/registry/secrets/default/lasting", "--write-out=fields")
    assert '"k8s:enc:secretbox:v1:key-' in stored
    assert "encryption-provider-config" in str(checks.kubeadm_config())
    outcome = play("health.yml")
    assert not [each for each in outcome.report["conditions"] if each["severity"]], outcome
    cluster.kubectl("delete", "secret", "lasting")
    assert cluster.kubectl("logs", "daemonset/workload", "--tail=1")
