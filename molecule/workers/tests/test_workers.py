import json

from tests import checks
from tests.lab import cluster, inventory
from tests.lab.ansible import Play, play
from tests.lab.node import Node
from tests.lab.shell import REPOSITORY, wait_until

WORKERS = ["worker1", "worker2", "worker3", "worker4"]


def pods_on(name):
    pods = checks.get("pods", f"--field-selector=spec.nodeName={name},status.phase=Running")["items"]
    return [pod["metadata"]["name"] for pod in pods]


def test_a_listed_worker_is_left_alone_unless_joining_is_asked_for():
    inventory.edit({"kube_node": WORKERS})
    outcome = play("scale.yml")
    assert checks.converged(outcome) == []
    assert "set quorate_join_workers=true" in outcome.output
    assert not Node("worker2").path("/usr/local/bin/kubeadm").exists()


def test_a_host_that_would_take_another_nodes_name_is_refused():
    inventory.set_host("worker2", quorate_node_name="worker1")
    checks.refused(play("scale.yml", quorate_join_workers=True), "another machine is that Node")
    inventory.set_host("worker2")


def test_workers_join_in_batches_with_no_token_and_after_a_dead_run():
    wish = {"quorate_join_workers": True, "quorate_worker_batch": 2, "quorate_lock_ttl": 5}
    # The next run's first batch then has a worker with binaries, and one without.
    run = Play("scale.yml", **{**wish, "quorate_worker_batch": 1})
    run.await_output("JoinWorker")
    wait_until("kubeadm to begin", lambda: checks.pid("worker2", "kubeadm"), interval=0.01)
    run.kill()
    wait_until("kubeadm to end", lambda: not checks.pid("worker2", "kubeadm"))
    assert "worker2" in checks.nodes()
    outcome = play("scale.yml", "-vvv", **wish)
    assert checks.converged(outcome) == ["join_workers"] * 2
    assert [step["subject"] for step in outcome.report["steps"]] == ["worker2 and worker3", "worker4"]
    assert set(checks.nodes()) == {"cp1", *WORKERS}
    checks.assert_nothing_left_behind("cp1", *WORKERS)
    for name in WORKERS[1:]:
        wait_until(f"a pod on {name}", lambda name=name: pods_on(name))
        node = Node(name)
        assert node.run("ls", "/etc/kubernetes/pki").split() == ["ca.crt"]
        assert node.run("systemctl", "is-enabled", "kubelet") == "enabled\n"
        key = node.run("cat", "/var/lib/kubelet/pki/kubelet-client-current.pem").splitlines()[-3]
        assert key not in outcome.output
    assert checks.converged(play("scale.yml", **wish)) == []


def test_a_pod_that_would_be_lost_needs_consent():
    pinned = '--overrides={"spec": {"nodeName": "worker2"}}'
    cluster.kubectl("run", "lone", "--image=registry.k8s.io/pause:3.10", pinned)
    inventory.edit({"quorate_remove": ["worker2", "worker3"]})
    checks.refused(play("scale.yml"), "default/lone on worker2")


def test_a_worker_that_is_to_stay_after_all_is_uncordoned():
    def is_cordoned():
        return checks.nodes()["worker2"]["spec"].get("unschedulable")

    cluster.kubectl("wait", "--for=condition=Ready", "pod/lone", "--timeout=60s")
    cluster.kubectl("create", "pdb", "never", "--selector=run=lone", "--min-available=1")
    run = Play("scale.yml", quorate_drain_force=True, quorate_lock_ttl=5)
    wait_until("the drain to begin", is_cordoned)
    Node("cp1").run("pkill", "-KILL", "-u", "root", "-x", "python3")
    run.kill()
    cluster.kubectl("delete", "pdb", "never")
    assert is_cordoned()
    inventory.edit({"quorate_remove": []})
    assert checks.converged(play("scale.yml")) == ["uncordon"]
    checks.assert_nothing_left_behind("cp1", "worker2")
    inventory.edit({"quorate_remove": ["worker2", "worker3"]})


def test_a_ready_worker_without_ssh_is_not_removed():
    inventory.set_host("worker3", ansible_port=23, ansible_control_path="none")
    Node("worker3").hang_up()
    checks.refused(play("scale.yml", quorate_drain_force=True), "The worker worker3 is Ready")
    inventory.set_host("worker3")


def test_workers_are_drained_reset_and_deleted():
    outcome = play("scale.yml", quorate_drain_force=True, quorate_worker_batch=2)
    assert checks.converged(outcome) == ["remove_workers"]
    assert set(checks.nodes()) == {"cp1", "worker1", "worker4"}
    for name in ("worker2", "worker3"):
        checks.assert_cleaned(name)
        assert not checks.pid(name, "kube-proxy")
    assert checks.converged(play("scale.yml")) == []


def test_a_worker_that_has_left_can_join_again():
    inventory.edit({"quorate_remove": ["worker3"]})
    assert checks.converged(play("scale.yml", quorate_join_workers=True)) == ["join_workers"]
    wait_until("a pod on worker2", lambda: pods_on("worker2"))


def test_a_worker_whose_reset_was_cut_short_can_join_again():
    host = Node("worker4")
    inventory.edit({"quorate_remove": ["worker3", "worker4"]})
    run = Play("scale.yml", quorate_lock_ttl=5)
    marks, kubeconfig = map(host.path, ("/var/lib/quorate/marks.json", "/etc/kubernetes/kubelet.conf"))
    wait_until("the reset to be under way", lambda: not kubeconfig.exists(), interval=0.01)
    host.run("pkill", "-KILL", "-u", "root", "-x", "python3")
    run.kill()
    cut_short = marks.read_text()
    assert "leaving" in cut_short and "worker4" in checks.nodes()
    inventory.edit({"quorate_remove": ["worker3"]})
    assert checks.converged(play("scale.yml", quorate_join_workers=True)) == ["join_workers"]
    wait_until("a pod on worker4", lambda: pods_on("worker4"))
    checks.assert_nothing_left_behind("worker4")
    assert "leaving" not in marks.read_text()
    # As if it had been joined by hand instead.
    marks.write_text(cut_short)
    assert checks.converged(play("scale.yml", quorate_join_workers=True)) == []


def test_one_command_runs_a_playbook_that_visits_the_workers_and_then_one_that_does_not(tmp_path):
    imports = [
        {"import_playbook": str(REPOSITORY / f"playbooks/{name}.yml")} for name in ("renew_certs", "health")
    ]
    (tmp_path / "both.yml").write_text(json.dumps(imports))
    outcome = play(tmp_path / "both.yml")
    assert (outcome.status, outcome.report["outcome"]) == (0, "healthy"), outcome
    assert "ok: [worker1]" in outcome.output and "fatal" not in outcome.output
