import pytest

from tests import checks
from tests.lab import cluster, inventory, network, probe, witness
from tests.lab.ansible import play
from tests.lab.node import Node
from tests.lab.shell import wait_until


def assert_everything_follows(members, servers=("cp1", "cp2")):
    urls = {f"https://{network.address_of(name)}:2379" for name in members}
    checks.assert_voters(*members)
    checks.assert_control_plane(*servers)
    assert set(checks.kubeadm_config()["etcd"]["external"]["endpoints"]) == urls
    for name in servers:
        assert set(checks.flags(name)["etcd-servers"].split(",")) == urls
    for name in members:
        listed = checks.host(name).check_output("grep ^ETCD_INITIAL_CLUSTER= /etc/etcd.env")
        assert listed.count("https://") == len(members)
        assert all(f"{network.address_of(other)}:2380" in listed for other in members)
    checks.assert_nothing_left_behind(*members, *servers)


@pytest.fixture
def restarts():
    """How often each API server has been restarted since the test began."""
    before = {name: checks.invocations("apiserver_rolling_restart", name) for name in ("cp1", "cp2")}
    return lambda: [checks.invocations("apiserver_rolling_restart", name) - n for name, n in before.items()]


def test_three_grew_to_five():
    checks.assert_unnoticed(probe.stop("external-grow"))
    members = [f"etcd{n}" for n in range(1, 6)]
    assert_everything_follows(members)
    assert checks.invocations("etcd_learner_add", *members) == 2
    assert checks.invocations("etcd_promote", *members) == 2
    assert [checks.invocations("apiserver_rolling_restart", name) for name in ("cp1", "cp2")] == [1, 1]
    assert checks.host("etcd4").service("etcd").is_enabled
    assert checks.host("etcd4").file("/etc/ssl/etcd/ssl/ca-key.pem").exists
    assert checks.host("etcd1").check_output("journalctl -u etcd | grep -c 'Starting etcd.service'") == "1"


def test_a_reordered_list_is_no_change():
    pids = [checks.pid(name) for name in ("cp1", "cp2")]
    reordered = ",".join(reversed(checks.flags("cp1")["etcd-servers"].split(",")))
    assert checks.converged(play("reconfigure.yml", quorate_apiserver_args={"etcd-servers": reordered})) == []
    assert [checks.pid(name) for name in ("cp1", "cp2")] == pids


def test_five_shrink_to_three_and_the_leader_leaves(restarts):
    witness.etcdctl(
        "etcd1",
        "--endpoints=" + ",".join(f"https://10.77.0.3{n}:2379" for n in (2, 3, 4, 5)),
        "move-leader",
        witness.ask("etcd1").members[network.address_of("etcd1")],
    )
    inventory.edit({"quorate_remove": ["etcd1", "etcd5"]})
    with checks.load("external-shrink"):
        checks.converged(play("scale.yml"))
    assert_everything_follows(["etcd2", "etcd3", "etcd4"])
    assert restarts() == [1, 1]
    assert checks.invocations("etcd_member_remove", "etcd2", "etcd3", "etcd4") == 2
    for name in ("etcd1", "etcd5"):
        checks.assert_cleaned(name)
        checks.assert_data_moved_aside(name)


def test_a_live_member_and_a_control_plane_node_are_replaced():
    """etcd1 comes back after it was cleaned."""
    groups = {"etcd": ["etcd1", "etcd2", "etcd3"], "kube_control_plane": ["cp2", "cp3"]}
    inventory.edit({**groups, "quorate_remove": ["etcd4", "cp1"]})
    with checks.load("external-replace"):
        assert checks.converged(play("scale.yml")).count("repoint_apiserver") == 1
    assert_everything_follows(["etcd1", "etcd2", "etcd3"], ["cp2", "cp3"])
    checks.assert_cleaned("cp1")
    assert checks.host("cp3").file("/etc/ssl/etcd/ssl/node-cp1.pem").linked_to.endswith("node-cp3.pem")
    assert not checks.host("cp3").file("/etc/ssl/etcd/ssl/ca-key.pem").exists
    assert checks.converged(play("scale.yml")) == []


def test_a_dead_member_is_replaced_at_its_address_with_no_restart():
    old = witness.ask("etcd1").members[network.address_of("etcd3")]
    pids = [checks.pid(name) for name in ("cp2", "cp3")]
    Node("etcd3").destroy()
    cluster.provision("etcd3")
    # An API server has connections to the dead host for each kind of object, and gives each up only when a
    # request fails on it. So the probe's own must fail before the run is judged.
    with checks.load("external-host-died", failures_allowed=True):
        wait_until(
            "the API servers to recover", lambda: "rpc error" not in play("scale.yml", "--check").output
        )
        checks.refused(play("scale.yml"), f"quorate_remove_members={old}")
        checks.refused(
            play("scale.yml", quorate_remove_members="etcd3"), "a second run could remove the replacement"
        )
    with checks.load("external-same-address"):
        checks.converged(play("scale.yml", quorate_remove_members=old))
    assert_everything_follows(["etcd1", "etcd2", "etcd3"], ["cp2", "cp3"])
    assert old not in witness.ask("etcd3").members.values()
    assert [checks.pid(name) for name in ("cp2", "cp3")] == pids
    assert checks.converged(play("scale.yml", quorate_remove_members=old)) == []
