import json

import yaml

from tests import checks
from tests.lab import cluster, inventory, network, witness
from tests.lab.ansible import Play, play
from tests.lab.node import Node
from tests.lab.shell import wait_until

NOW = {"quorate_remediation_enabled": True, "quorate_remediation_after": 0, "quorate_lb_settle": 5}


def remediate(**variables):
    return play("remediate.yml", **{**NOW, **variables})


def record():
    stored = json.loads(
        checks.get("-n", "kube-system", "configmap", "quorate-remediation")["data"]["record.json"]
    )
    assert stored["version"] == 1
    return stored["hosts"]


def assert_cluster(*names):
    checks.assert_voters(*names)
    checks.assert_control_plane(*names)
    checks.assert_nothing_left_behind(*names)


def test_a_first_node_that_never_came_up_is_retried_by_the_users_task_file(tmp_path):
    first = Node("cp1")
    first.run("sh", "-c", "kubeadm reset --force; mkdir -p /etc/kubernetes; kubeadm init phase certs ca")
    checks.refused(remediate(), "quorate_remediation_first_node")
    task = {"ansible.builtin.command": "kubeadm init --config /root/kubeadm.yaml --skip-token-print"}
    (tmp_path / "create.yml").write_text(yaml.safe_dump([task]))
    assert (
        checks.converged(remediate(quorate_remediation_first_node=str(tmp_path / "create.yml")))[0]
        == "retry_first_node"
    )
    cluster.adopt(first)
    assert_cluster("cp1")


def test_a_failure_while_growing_is_retried_up_to_the_limit():
    inventory.edit({"kube_control_plane": ["cp1", "cp2", "cp3"], "quorate_spare": []})
    run = Play("scale.yml", quorate_timeout=30)
    run.await_output(": Add cp2 to etcd as a learner")
    network.block("cp2", 'iifname "eth0" tcp dport 2380')
    checks.failed(run.finish(), "It was undone.")
    inventory.edit({"kube_control_plane": ["cp1", "cp2"]})
    checks.failed(remediate(quorate_remediation_max_retry=0), "cannot reach cp2")
    checks.refused(
        remediate(quorate_remediation_max_retry=0), "all that quorate_remediation_max_retry allows"
    )
    assert checks.converged(remediate(quorate_remediation_retry_period="1h")) == []
    network.unblock("cp2")
    inventory.edit({"kube_control_plane": ["cp1", "cp2", "cp3"]})
    with checks.load("remediate-growth"):
        checks.converged(remediate(quorate_remediation_max_retry=1))
    assert_cluster("cp1", "cp2", "cp3")
    assert (record()["cp2"]["retries"], record()["cp3"]["retries"]) == (1, 0)


def test_it_only_speaks_until_enabled_waits_out_the_threshold_and_then_restarts():
    Node("cp1").run("systemctl", "stop", "kubelet")
    Node("cp1").run("kill", checks.pid("cp1", "kube-scheduler"))
    before, fresh = record(), {"quorate_remediation_min_healthy_period": 0}
    outcome = play("remediate.yml", **fresh)
    assert (outcome.status, outcome.report["outcome"], record()) == (0, "planned", before), outcome
    assert "Restart kubelet on cp1" in outcome.output
    assert checks.converged(remediate(quorate_remediation_after="1h", **fresh)) == ["note_health"]
    assert not checks.pid("cp1", "kubelet")
    assert "restart" in checks.converged(remediate(quorate_remediation_after="1s", **fresh))
    assert checks.pid("cp1", "kube-scheduler")
    assert (record()["cp1"]["remedy"], record()["cp1"]["retries"]) == ("restart", 0)
    assert checks.converged(remediate()) == []


def test_a_corrupt_data_directory_is_rebuilt_though_the_run_dies_at_two_members():
    old = witness.ask("cp1").members[network.address_of("cp3")]
    script = "kill -STOP $0; for log in /var/lib/etcd/member/wal/*.wal; do echo x > $log; done; kill -KILL $0"
    Node("cp3").run("sh", "-c", script, checks.pid("cp3", "etcd"))
    wait_until("the balancer to notice", lambda: "cp3" not in checks.announced())
    with checks.load("remediate-corrupt"):
        run = Play("remediate.yml", quorate_lock_ttl=3, **NOW)
        run.await_output(": Clean cp3")
        run.kill()
        assert len(witness.ask("cp1").members) == 2
        assert "begin_remedy" not in checks.converged(remediate(quorate_remediation_max_retry=0))
    assert_cluster("cp1", "cp2", "cp3")
    assert old not in witness.ask("cp3").members.values()
    checks.assert_data_moved_aside("cp3")
    assert (record()["cp3"]["remedy"], record()["cp3"]["retries"]) == ("rebuild", 1)


def test_a_dead_host_is_replaced_by_a_spare_that_inherits_its_count():
    Node("cp3").kill()
    wait_until("the balancer to notice", lambda: "cp3" not in checks.announced())
    checks.refused(remediate(), "no host in the group quorate_spare is free")
    inventory.edit({"quorate_spare": ["cp4"]})
    with checks.load("remediate-spare"):
        checks.converged(remediate())
    assert_cluster("cp1", "cp2", "cp4")
    assert (record()["cp4"]["replaces"], record()["cp4"]["retries"]) == ("cp3", 2)
    outcome = remediate()
    assert checks.converged(outcome) == []
    assert "cp4 has taken the place of cp3" in outcome.output


def test_two_of_three_down_is_refused():
    inventory.edit({"kube_control_plane": ["cp1", "cp2", "cp4"], "quorate_spare": []})
    for name in ("cp2", "cp4"):
        Node(name).kill()
    checks.refused(remediate(), "etcd has lost its quorum", "restore.yml")
