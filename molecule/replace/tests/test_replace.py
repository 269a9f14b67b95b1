import json

from tests import checks
from tests.lab import cluster, inventory, network, probe, witness
from tests.lab.ansible import Play, play
from tests.lab.node import Node
from tests.lab.shell import wait_until

CONSENT = {"quorate_drain_force": True, "quorate_drain_delete_emptydir_data": True}


def assert_cluster(*names):
    checks.assert_voters(*names)
    checks.assert_control_plane(*names)
    checks.assert_nothing_left_behind(*names)


def await_balancer_without(name):
    wait_until(f"{name} to be missed", lambda: name not in checks.announced())


def test_three_grew_to_five():
    checks.assert_unnoticed(probe.stop("three-to-five"))
    assert_cluster("cp1", "cp2", "cp3", "cp4", "cp5")


def test_a_canary_removes_one_of_two_as_reviewed():
    """The worker's kubelet names a node that leaves."""
    worker = checks.host("worker1")
    worker.check_output(
        f"sed -i s/{network.ENDPOINT}/{network.address_of('cp4')}:6443/ /etc/kubernetes/kubelet.conf"
    )
    inventory.edit({"quorate_remove": ["cp4", "cp5"]})
    reviewed = play("scale.yml", "--check").report
    steps = [step["kind"] for step in reviewed["plan"]].index("clean") + 1
    with checks.load("canary"):
        outcome = play("scale.yml", quorate_expect_plan=reviewed["digest"], quorate_max_steps=steps)
    assert (outcome.status, outcome.report["outcome"]) == (0, "stopped"), outcome
    assert f"Step 2 of {len(reviewed['plan'])}: " in outcome.output
    assert_cluster("cp1", "cp2", "cp3", "cp5")
    assert network.ENDPOINT in worker.file("/etc/kubernetes/kubelet.conf").content_string


def test_a_dead_member_in_no_inventory_is_removed_by_name_and_cannot_come_back():
    Node("cp5").kill()
    inventory.edit({"kube_control_plane": ["cp1", "cp2", "cp3"], "quorate_remove": []})
    await_balancer_without("cp5")
    checks.refused(play("scale.yml"), "is run by no host of the inventory")
    with checks.load("dead-by-name"):
        checks.converged(play("scale.yml", quorate_remove_members=["cp5", "never-a-member"]))
        Node("cp5").start()
        log = "cat /var/log/pods/kube-system_etcd-*/etcd/*.log"
        wait_until(
            "its etcd to learn of it", lambda: "permanently removed" in Node("cp5").run("sh", "-c", log)
        )
    assert_cluster("cp1", "cp2", "cp3")
    inventory.edit({"quorate_remove": ["cp5"]})
    assert checks.converged(play("scale.yml")) == ["clean"]
    checks.assert_cleaned("cp5")
    Node("cp5").destroy()


def test_no_healthy_node_leaves_while_another_is_down():
    Node("cp1").kill()
    await_balancer_without("cp1")
    inventory.edit({"quorate_remove": ["cp2"]})
    checks.refused(play("scale.yml"), "cp2 is healthy, and is not removed while cp1")
    assert len(witness.ask("cp2").members) == 3


def test_the_dead_first_node_is_replaced_though_the_run_dies_before_the_promotion():
    inventory.edit({"kube_control_plane": ["cp2", "cp3", "cp4"], "quorate_remove": ["cp1"]})
    with checks.load("dead-replaced"):
        run = Play("scale.yml", quorate_lock_ttl=5)
        run.await_output(": Start it]")
        wait_until("the learner to start", lambda: checks.pid("cp4", "kubelet"))
        run.kill()
        wait_until("the learner to announce itself", lambda: "cp4" in witness.ask("cp2").names)
        outcome = play("scale.yml")
    assert checks.converged(outcome) == ["promote", "start_control_plane"]
    assert "cp1 cannot be reached, so it is not cleaned" in outcome.output
    assert_cluster("cp2", "cp3", "cp4")
    Node("cp1").destroy()
    inventory.edit({"quorate_remove": []})


def test_pods_that_a_drain_would_lose_are_named_before_any_change():
    spec = {"nodeName": "cp2", "volumes": [{"name": "scratch", "emptyDir": {}}]}
    overrides = f"--overrides={json.dumps({'spec': spec})}"
    cluster.kubectl("run", "precious", "--image=registry.k8s.io/pause:3.10", overrides)
    cluster.kubectl("wait", "--for=condition=Ready", "pod/precious", "--timeout=60s")
    old = witness.ask("cp2").members[network.address_of("cp2")]
    outcome = play("scale.yml", quorate_remove_members=old)
    checks.refused(outcome, "default/precious on cp2", *(f"{variable}=true" for variable in CONSENT))
    assert_cluster("cp2", "cp3", "cp4")


def test_a_live_node_is_rebuilt_in_place():
    old = witness.ask("cp2").members[network.address_of("cp2")]
    checks.refused(play("scale.yml", quorate_remove_members="cp2"), f"quorate_remove_members={old}")
    with checks.load("in-place"):
        checks.converged(play("scale.yml", quorate_remove_members=old, **CONSENT))
    assert not checks.get("pods")["items"]
    assert_cluster("cp2", "cp3", "cp4")
    assert old not in witness.ask("cp2").members.values()
    assert checks.converged(play("scale.yml", quorate_remove_members=old)) == []


def test_a_reinstalled_node_returns_past_its_own_dead_learner():
    old = witness.ask("cp2").members[network.address_of("cp3")]
    Node("cp3").destroy()
    cluster.provision("cp3")
    await_balancer_without("cp3")
    witness.etcdctl("cp2", "member", "remove", old)
    add = ("member", "add", "cp3", "--learner", f"--peer-urls=https://{network.address_of('cp3')}:2380")
    wait_until("etcd to take the learner", lambda: witness.etcdctl("cp2", *add))
    Node("cp3").path("/etc/hosts").write_text("127.0.0.1 localhost\n")
    with checks.load("dead-learner"):
        outcome = play("scale.yml")
    assert checks.converged(outcome)[0] == "drop_learner"
    assert any(
        each.startswith("kubeadm's preflight on cp3: [Hostname]") for each in outcome.report["warnings"]
    )
    assert_cluster("cp2", "cp3", "cp4")


def test_a_foreign_learner_is_named():
    witness.etcdctl("cp2", "member", "add", "x", "--learner", "--peer-urls=https://10.77.0.99:2380")
    learner = witness.ask("cp2").members["10.77.0.99"]
    checks.refused(play("scale.yml"), f"Learner 10.77.0.99 ({learner})")
    witness.etcdctl("cp2", "member", "remove", learner)
