import time

from tests import checks
from tests.lab import ageing, cluster, network, probe
from tests.lab.ansible import play
from tests.lab.node import Node
from tests.lab.shell import LabError, wait_until
from tests.lab.spec import Spec

PLANE, MEMBERS = ("cp1", "cp2", "cp3"), ("etcd1", "etcd2", "etcd3")


def served(name, port, *fields):
    script = (
        f'openssl s_client -connect {network.address_of(name)}:{port} 2>/dev/null | openssl x509 -noout "$@"'
    )
    return Node(name).run("sh", "-c", script, "sh", *fields)


def serials():
    ports = [*((name, 6443) for name in PLANE), *((name, port) for name in MEMBERS for port in (2379, 2380))]
    return {served(name, port, "-serial") for name, port in ports}


def let_everything_expire(names):
    """Then every host boots, so that no connection from before lives on."""
    for name in names:
        ageing.reissue_all(Node(name), expires=time.time() - 86400)
    for name in names:
        Node(name).kill()
    for name in names:
        Node(name).start()
    wait_until(
        "a kubelet to give up", lambda: Node("cp1").run("journalctl", "-u", "kubelet", "--grep=is expired")
    )
    try:
        cluster.kubectl("get", "nodes")
    except LabError:
        return
    raise AssertionError("The API still answers.")


def test_a_name_is_added_and_served_with_no_restart():
    checks.assert_unnoticed(probe.stop("add-name"))
    for name in PLANE:
        names = served(name, 6443, "-ext", "subjectAltName")
        assert all(each in names for each in ("api.example.test", f"DNS:{name}", "10.77.0.2", "10.96.0.1"))
        assert Node(name).run("sh", "-c", "ls /var/log/pods/*kube-apiserver*/*/").split() == ["0.log"]
    assert checks.kubeadm_config()["apiServer"]["certSANs"] == ["api.example.test"]


def test_only_what_expires_soon_is_renewed_and_only_its_reader_restarts():
    before, servers = serials(), [checks.pid(name) for name in PLANE]
    ageing.reissue(Node("cp2"), "/etc/kubernetes/scheduler.conf", expires=time.time() + 5 * 86400)
    assert checks.converged(play("renew_certs.yml", quorate_renew_within="3d")) == ["reload"]
    outcome = play("renew_certs.yml")
    assert checks.converged(outcome) == ["renew", "reload"]
    assert outcome.report["steps"][1]["subject"] == "kube-scheduler on cp2"
    assert (serials(), [checks.pid(name) for name in PLANE]) == (before, servers)


def test_everything_is_renewed_and_etcd_keeps_running():
    before, members = serials(), [checks.pid(name, "etcd") for name in MEMBERS]
    client = Node("cp3").path("/etc/ssl/etcd/ssl/node-cp3.pem").read_text()
    with checks.load("renew-all"):
        outcome = play("renew_certs.yml", "-vvv", quorate_renew_within="all")
    checks.converged(outcome)
    assert "PRIVATE KEY" not in outcome.output
    assert not serials() & before
    assert [checks.pid(name, "etcd") for name in MEMBERS] == members
    assert Node("cp3").path("/etc/ssl/etcd/ssl/node-cp3.pem").read_text() != client
    assert "api.example.test" in served("cp1", 6443, "-ext", "subjectAltName")
    assert checks.converged(play("renew_certs.yml")) == []


def test_an_external_cluster_whose_certificates_have_expired_is_rescued():
    let_everything_expire([*PLANE, *MEMBERS, "worker1"])
    checks.refused(play("restart.yml"), "Expired: ", "Run renew_certs.yml.")
    checks.converged(play("renew_certs.yml", quorate_lb_settle=0))
    checks.assert_voters(*MEMBERS)
    checks.assert_control_plane(*PLANE)
    renewed = time.strftime("%FT%T", time.gmtime())
    wait_until(
        "the worker",
        lambda: checks.get("-n", "kube-node-lease", "lease", "worker1")["spec"]["renewTime"] > renewed,
    )


def test_so_is_a_stacked_one():
    cluster.down()
    cluster.up(Spec(list(PLANE)))
    let_everything_expire(PLANE)
    checks.converged(play("renew_certs.yml", quorate_lb_settle=0))
    checks.assert_voters(*PLANE)
    checks.assert_control_plane(*PLANE)
    checks.assert_nothing_left_behind(*PLANE)
    assert checks.converged(play("renew_certs.yml")) == []
