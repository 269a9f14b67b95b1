from tests import checks
from tests.lab import client, cluster, inventory
from tests.lab.ansible import Play, play
from tests.lab.node import Node
from tests.lab.shell import RUNTIME

COPIES = RUNTIME / "fetched"
FETCHING = {"quorate_backup_fetch_dir": str(COPIES), "quorate_backup_password": "correct horse"}
NEW = ("cp3", "cp4", "cp5")


def newest():
    return max(COPIES.glob("*/2*.quorate"), key=lambda each: each.name)


def restoring():
    wish = {"quorate_restore_from": str(newest()), **FETCHING}
    (error,) = play("restore.yml", **wish).report["errors"]
    return {**wish, "quorate_restore_confirm": error.rpartition("=")[2].rstrip(".")}


def assert_recovered(*names):
    checks.assert_voters(*names)
    checks.assert_control_plane(*names)
    assert set(checks.nodes()) == {*names, "worker1"}
    assert checks.get("configmap", "kept")
    cluster.kubectl("rollout", "restart", "daemonset/workload")
    cluster.kubectl("rollout", "status", "daemonset/workload", "--timeout=90s")
    client.start()
    assert not client.stop("total-loss").leases_lost
    checks.assert_nothing_left_behind(*names)
    assert checks.converged(play("scale.yml")) == []


def test_fetched_copies_are_pruned_and_health_knows_the_newest_backup():
    cluster.kubectl("create", "configmap", "kept")
    (COPIES / "cp1").mkdir(parents=True)
    (COPIES / "cp1/before-the-move.quorate").touch()
    for _ in range(3):
        checks.converged(play("backup.yml", **FETCHING, quorate_backup_keep=2))
    assert len(list(COPIES.glob("cp1/2*"))) == 2 and (COPIES / "cp1/before-the-move.quorate").exists()
    assert 0 <= play("health.yml").report["overview"]["backup_age_seconds"] < 60


def test_a_copy_is_verified_with_no_call_on_any_host():
    calls = checks.invocations("_call", "cp1", "cp2")
    outcome = play("verify_backup.yml", "-vvv", **FETCHING)
    assert checks.converged(outcome) == ["verify_backup"] and "etcd has started on" in outcome.output
    assert "correct horse" not in outcome.output.partition("PLAY")[2]
    assert checks.invocations("_call", "cp1", "cp2") == calls
    cut = COPIES / "cut.quorate"
    cut.write_bytes(newest().read_bytes()[:-100])
    checks.failed(play("verify_backup.yml", **FETCHING, quorate_verify_from=str(cut)), "altered or cut short")
    checks.failed(
        play("verify_backup.yml", **FETCHING, quorate_verify_dir="/var/tmp"), "no directory in memory"
    )


def test_no_second_control_plane_is_made_while_the_first_answers():
    inventory.edit({"kube_control_plane": NEW})
    checks.failed(play("restore.yml", **restoring()), "still answers at")
    assert not Node("cp3").path("/etc/kubernetes/pki").exists()


def test_it_comes_back_at_new_addresses_through_a_dead_run():
    for name in ("cp1", "cp2"):
        Node(name).destroy()
    inventory.edit({"quorate_remove": ["cp1", "cp2"]})
    wish = restoring()
    run = Play("restore.yml", **wish)
    run.await_output("ReplaceNodes")
    run.kill()
    checks.converged(play("restore.yml", **wish))
    assert_recovered(*NEW)


def test_it_comes_back_at_the_same_address():
    for name in NEW:
        Node(name).destroy()
    cluster.provision("cp1")
    inventory.edit({"kube_control_plane": ["cp1"], "quorate_remove": NEW})
    checks.converged(play("restore.yml", **restoring()))
    assert_recovered("cp1")
