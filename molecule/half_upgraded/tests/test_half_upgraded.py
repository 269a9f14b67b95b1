from tests import checks
from tests.lab import network, witness
from tests.lab.ansible import play
from tests.lab.node import Node
from tests.lab.shell import wait_until

PLANE = ("cp1", "cp2", "cp3")


def upgrade(*options):
    return play("upgrade-cluster.yml", *options, quorate_kube_version="1.33.4", quorate_keep_etcd=True)


def versions(program):
    return [checks.running_version(name, program) for name in PLANE]


def assert_cluster():
    checks.assert_voters(*PLANE)
    checks.assert_control_plane(*PLANE)
    checks.assert_nothing_left_behind(*PLANE)


def test_the_upgraded_node_is_rebuilt_at_the_version_of_the_others():
    checks.converged(upgrade("--limit", "cp1"))
    assert versions("kube-apiserver") == ["1.33.4", "1.32.3", "1.32.3"]
    old = witness.ask("cp2").members[network.address_of("cp1")]
    Node("cp1").run("rm", "/etc/kubernetes/manifests/kube-scheduler.yaml")
    wait_until("the scheduler to stop", lambda: not checks.pid("cp1", "kube-scheduler"))
    with checks.load("half-upgraded"):
        checks.converged(play("remediate.yml", quorate_remediation_enabled=True, quorate_remediation_after=0))
    assert_cluster()
    assert old not in witness.ask("cp2").members.values()
    assert versions("kube-apiserver") == versions("kubelet") == ["1.32.3"] * 3


def test_the_upgrade_goes_on_and_takes_it_along():
    checks.converged(upgrade())
    assert_cluster()
    assert versions("kube-apiserver") == versions("kubelet") == ["1.33.4"] * 3
