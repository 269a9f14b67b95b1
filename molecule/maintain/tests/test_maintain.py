import json
import shlex
from pathlib import Path

import yaml

from tests import checks
from tests.lab.ansible import Play, play
from tests.lab.node import Node
from tests.lab.shell import wait_until

PLANES, WORKERS = ("cp1", "cp2", "cp3"), ("worker1", "worker2")
TASKS = str(Path(__file__).parents[1] / "tasks/patch.yml")


def boots(*names):
    return [Node(name).run("cat", "/proc/sys/kernel/random/boot_id") for name in names]


def patched(name):
    """For each run of the tasks: the host that they took themselves to be on, and what ran there."""
    path = Node(name).path("/root/patched")
    return path.read_text().splitlines() if path.exists() else []


def recorded():
    return yaml.safe_load(checks.get("-n", "kube-system", "configmap", "kubelet-config")["data"]["kubelet"])


def test_the_kubelets_and_their_record_have_the_setting():
    assert [checks.kubelet_settings(name)["maxPods"] for name in (*PLANES, *WORKERS)] == [99] * 5
    assert recorded()["maxPods"] == 99


def test_what_the_binaries_do_not_know_is_refused_with_check():
    wish = {f"quorate_{each}_args": {"no-such-flag": 1} for each in ("etcd", "scheduler")}
    wish |= {"quorate_apiserver_args": {"profiling": False}, "quorate_kubelet_config": {"maxPod": 1}}
    outcome = play("reconfigure.yml", "--check", **wish)
    checks.refused(outcome, "etcd does not know the flag", "kube-scheduler does not know", "no field maxPod")
    assert len(outcome.report["errors"]) == 3
    checks.refused(play("reconfigure.yml", quorate_kubelet_config={"maxPods": "many"}), "would not take")


def test_a_kubelet_that_fails_is_rolled_back():
    before = Node("cp1").run("cat", "/var/lib/kubelet/config.yaml")
    outcome = play("reconfigure.yml", quorate_kubelet_config={"kubeReserved": {"memory": "1Pi"}})
    checks.failed(outcome, "rolled back, and the kubelet is healthy again")
    assert Node("cp1").run("cat", "/var/lib/kubelet/config.yaml") == before
    assert "after 240 s" not in outcome.output, "its Node would have been NotReady for minutes"
    assert len(outcome.report["steps"]) == 1 and "kubeReserved" not in recorded()


def test_a_soak_that_fails_keeps_the_change_from_the_others_and_says_how_to_undo_it():
    run = Play("reconfigure.yml", quorate_scheduler_args={"v": 3}, quorate_soak=60)
    wait_until("the soak", lambda: "operation=Soak" in Node("cp1").run("journalctl", "--lines=200"), 90)
    wait_until(
        "it to have begun", lambda: Node("cp1").run("pkill", "--older=8", "-x", "kube-scheduler") == ""
    )
    outcome = run.finish()
    checks.failed(outcome, "kube-scheduler has exited")
    assert "v" not in checks.flags("cp2", "kube-scheduler")
    undo = json.loads(shlex.split(outcome.report["notices"][-1])[-1])
    assert undo == {"quorate_scheduler_args": {"v": None}}
    assert checks.converged(play("reconfigure.yml", **undo)) == ["reconfigure"]
    assert "v" not in checks.flags("cp1", "kube-scheduler")


def test_a_restart_stops_at_the_end_of_its_window_and_goes_on_from_there():
    wish = {"quorate_components": "scheduler"}
    first = play("restart.yml", **wish, quorate_soak=20, quorate_deadline="25s")
    assert (first.status, first.report["outcome"]) == (0, "stopped")
    assert [step["kind"] for step in first.report["steps"]] == ["restart", "soak"]
    before = checks.pid("cp1", "kube-scheduler")
    assert checks.converged(play("restart.yml", **wish)) == ["restart"] * 2
    assert checks.pid("cp1", "kube-scheduler") == before


def test_a_missing_task_file_is_refused():
    checks.refused(play("maintain.yml", quorate_maintenance_tasks="absent.yml"), "absent.yml")


def test_the_control_plane_is_patched_and_rebooted_through_a_dead_run():
    wish = {"quorate_maintenance_tasks": TASKS, "quorate_lock_ttl": 10, "needing_a_reboot": ["cp1", "cp3"]}
    limit, before = "--limit=kube_control_plane", boots(*PLANES)
    with checks.firmware(*PLANES), checks.both_loads("maintain"):
        run = Play("maintain.yml", limit, **wish)
        wait_until("the second host's tasks", lambda: sum(map(len, map(patched, PLANES))) == 2, 300)
        run.kill()
        (stopped,) = (name for name in PLANES if not checks.pid(name))
        wait_until("its control plane to return by itself", lambda: checks.pid(stopped), 60)
        outcome = play("maintain.yml", limit, **wish)
    assert checks.converged(outcome) == ["resume", "maintain", "maintain", "finish_maintenance"]
    assert {name: patched(name) for name in PLANES} == {
        name: [name] * (1 + (name == stopped)) for name in PLANES
    }
    assert [old != new for old, new in zip(before, boots(*PLANES), strict=True)] == [True, False, True]
    assert not patched("worker1")
    checks.assert_control_plane(*PLANES)
    checks.assert_nothing_left_behind(*PLANES)


def test_a_host_that_does_not_come_back_ends_the_run():
    wish = {"quorate_maintenance_tasks": TASKS, "quorate_reboot": "always", "quorate_worker_batch": 1}
    outcome = play("maintain.yml", "--limit=kube_node", **wish, quorate_reboot_timeout=15)
    checks.failed(outcome, "Maintain worker1", "Timed out")
    assert (patched("worker1"), patched("worker2")) == (["worker1"], [])
    assert checks.nodes()["worker1"]["spec"]["unschedulable"]


def test_workers_are_rebooted_in_a_batch_each_with_its_own_variables():
    with checks.firmware(*WORKERS):
        wait_until("worker1 to be back", lambda: checks.pid("worker1", "kubelet"), 60)
        before = boots(*WORKERS)
        wish = {"quorate_maintenance_tasks": TASKS, "quorate_reboot": "always"}
        outcome = play("maintain.yml", "--limit=kube_node", "--forks=1", **wish)
    assert checks.converged(outcome) == ["maintain", "finish_maintenance"]
    assert (patched("worker1"), patched("worker2")) == (["worker1"] * 2, ["worker2"])
    assert not set(before) & set(boots(*WORKERS))
    checks.assert_nothing_left_behind(*PLANES, *WORKERS)
