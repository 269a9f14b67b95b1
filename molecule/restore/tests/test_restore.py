import base64
import contextlib
import json
import time

import pytest
import yaml

from tests import checks
from tests.lab import cluster, inventory, witness
from tests.lab.ansible import Play, play
from tests.lab.node import Node
from tests.lab.shell import LabError, wait_until
from tests.lab.spec import Spec

NODES, MEMBERS = ("cp1", "cp2", "cp3"), ("etcd1", "etcd2", "etcd3")
PASSWORD = "correct horse $(battery) {{ staple }}"


@pytest.fixture(scope="module")
def fetched(tmp_path_factory):
    return tmp_path_factory.mktemp("fetched")


def password(tmp_path):
    """From a file, as one would from a vault, so that it is in no argument."""
    (tmp_path / "password.yml").write_text(f"quorate_backup_password: !unsafe {json.dumps(PASSWORD)}")
    return f"--extra-vars=@{tmp_path}/password.yml"


def backups(name):
    return checks.host(name).check_output("ls -d /var/backups/quorate/2*").split()


def remember(name):
    cluster.kubectl("create", "secret", "generic", name, "--from-literal=word=plain")


def remembered():
    found = checks.get("secrets", "--selector=!probe")["items"]
    assert all(base64.b64decode(secret["data"]["word"]) == b"plain" for secret in found)
    return {secret["metadata"]["name"] for secret in found}


def sizes():
    return [witness.status(name)["dbSize"] >> 20 for name in NODES]


def test_backups_are_private_pruned_and_leave_only_encrypted(fetched, tmp_path):
    remember("before")
    assert "k8s:enc:aescbc" in witness.etcdctl(
        "cp1", "get", "/registry/secrets/default/before", "-w", "fields"
    )
    checks.refused(play("backup.yml", quorate_backup_fetch_dir=str(fetched)), "Set quorate_backup_password")
    checks.converged(play("backup.yml"))
    first = backups("cp1")
    # The first is dated tomorrow, and a pipe lies beside it.
    redate = f's/"time": [0-9.]*/"time": {time.time() + 86400}/'
    Node("cp1").run("sed", "-i", redate, f"{first[0]}/backup.json")
    Node("cp1").run("sh", "-c", "cd /var/backups/quorate && mkdir pipe && mkfifo pipe/backup.json")
    checks.converged(play("backup.yml", password(tmp_path), quorate_backup_fetch_dir=str(tmp_path)))
    (second,) = tmp_path.glob("cp1/*.quorate")
    assert backups("cp1") == [*first, f"/var/backups/quorate/{second.stem}"]
    outcome = play(
        "backup.yml", "-vvv", password(tmp_path), quorate_backup_keep=1, quorate_backup_fetch_dir=str(fetched)
    )
    assert checks.converged(outcome) == ["snapshot", "fetch_backup"]
    (kept,) = backups("cp1")
    assert [kept] != first
    assert checks.host("cp1").check_output(f"stat -c %a {kept}/*").split() == ["600"] * 3
    assert "etc/kubernetes/policy/encryption.yaml" in checks.host("cp1").check_output(
        f"tar tzf {kept}/files.tar.gz"
    )
    (copy,) = fetched.glob("cp1/*.quorate")
    assert b"PRIVATE KEY" not in copy.read_bytes() and b"/registry/" not in copy.read_bytes()
    assert "battery" not in outcome.output + Node("cp1").run("journalctl", "--no-pager")
    assert not list(Node("cp1").path("/var/tmp").glob("quorate-export-*"))


def test_no_restore_without_confirmation_past_a_quorum_or_from_a_cut_backup(fetched):
    (path,), before = backups("cp1"), [checks.pid(name, "etcd") for name in NODES]
    checks.refused(
        play("restore.yml", quorate_restore_from=path),
        "quorate_restore_confirm=kubernetes-",
        "still has quorum",
    )
    Node("cp1").run("sh", "-c", f"cp -a {path} /root/cut; truncate -s -4096 /root/cut/snapshot.db")
    wishes = {"quorate_restore_despite_quorum": True, **checks.confirmation()}
    checks.refused(
        play("restore.yml", "--check", quorate_restore_from="/root/cut", **wishes), "altered or cut short"
    )
    (copy,) = map(str, fetched.glob("cp1/*.quorate"))
    outcome = play(
        "restore.yml", "--check", quorate_restore_from=copy, quorate_backup_password="wrong", **wishes
    )
    checks.refused(outcome, "The password does not open")
    assert [checks.pid(name, "etcd") for name in NODES] == before
    assert checks.converged(play("scale.yml")) == []


def test_an_interrupted_restore_of_a_fetched_backup_is_finished_and_no_old_watch_hangs(fetched, tmp_path):
    remember("after")
    revision = checks.get("secret", "after")["metadata"]["resourceVersion"]
    old, kubelet = witness.ask("cp1").members, checks.pid("worker1", "kubelet")
    (copy,) = fetched.glob("cp1/*.quorate")
    wishes = {
        "quorate_restore_from": str(copy),
        "quorate_restore_despite_quorum": True,
        **checks.confirmation(),
    }
    run = Play("restore.yml", password(tmp_path), quorate_lock_ttl=3, **wishes)
    run.await_output(": Start it]")
    run.kill()
    checks.refused(play("scale.yml"), "A restore is unfinished")
    assert "found" not in checks.converged(play("restore.yml", password(tmp_path), **wishes))
    assert remembered() == {"before"}
    checks.assert_voters(*NODES)
    checks.assert_control_plane(*NODES)
    assert not set(old.values()) & set(witness.ask("cp1").members.values())
    assert checks.pid("worker1", "kubelet") not in ("", kubelet)
    watch = cluster.kubectl(
        "get", f"--raw=/api/v1/secrets?watch=1&resourceVersion={revision}&timeoutSeconds=20"
    )
    assert json.loads(watch.splitlines()[0])["object"]["code"] == 410
    checks.assert_nothing_left_behind(*NODES)


def test_a_restore_whose_api_servers_fail_is_no_success_and_has_a_way_back():
    remember("kept")
    old = witness.ask("cp1").members
    wishes = {"quorate_restore_from": backups("cp1")[0], "quorate_restore_despite_quorum": True}
    wishes |= checks.confirmation()
    run = Play("restore.yml", quorate_lock_ttl=3, **wishes)
    run.await_output(": Start it]")
    run.kill()
    parked = Node("cp3").path("/etc/kubernetes/quorate-parked/kube-apiserver.yaml")
    good = parked.read_text()
    pod = yaml.safe_load(good)
    pod["spec"]["containers"][0]["command"].append("--no-such-flag")
    parked.write_text(yaml.safe_dump(pod))
    for _attempt in range(2):
        checks.failed(play("restore.yml", quorate_timeout=60, **wishes), "Start the control plane")
    Node("cp3").path("/etc/kubernetes/manifests/kube-apiserver.yaml").write_text(good)
    assert "put_data_back" in checks.converged(
        play("restore.yml", **wishes | {"quorate_restore_from": "previous"})
    )
    assert remembered() == {"before", "kept"}
    assert witness.ask("cp1").members == old
    checks.assert_control_plane(*NODES)
    checks.assert_nothing_left_behind(*NODES)
    cluster.kubectl("delete", "secret", "kept")


def test_a_second_backup_wins_over_an_interrupted_one_and_its_nodes_are_put_right():
    (first,) = backups("cp1")
    remember("second")
    # As if cp3 had since replaced cp9.
    labels = {"node-role.kubernetes.io/control-plane": ""}
    gone = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "cp9", "labels": labels}}
    cluster.kubectl("create", "-f", "-", stdin=json.dumps(gone))
    cluster.kubectl("delete", "node", "cp3")
    checks.converged(play("backup.yml"))
    (second,) = set(backups("cp1")) - {first}
    wishes = {"quorate_restore_despite_quorum": True, **checks.confirmation()}
    run = Play("restore.yml", quorate_lock_ttl=3, quorate_restore_from=first, **wishes)
    run.await_output(": Start it]")
    run.kill()
    checks.converged(play("restore.yml", quorate_restore_from=second, **wishes))
    assert remembered() == {"before", "second"}
    checks.assert_voters(*NODES)
    checks.assert_control_plane(*NODES)
    cluster.kubectl("delete", "secret", "second")


def test_only_a_bloated_database_is_defragmented_the_leader_last():
    checks.await_health()
    witness.write("cp1", count=30, size=1 << 20)
    revision = json.loads(witness.etcdctl("cp1", "put", "filler", "", "-w", "json"))["header"]["revision"]
    witness.etcdctl("cp1", "compact", "--physical", str(revision))
    wait_until("the space to be free", lambda: len(play("defrag.yml", "--check").report["plan"]) == 3)
    leader = witness.ask("cp1").leader
    with checks.load("defrag"):
        outcome = play("defrag.yml", quorate_lb_settle=5)
    assert checks.converged(outcome) == ["defragment"] * 3
    assert outcome.report["steps"][-1]["subject"] == f"etcd on {leader}"
    assert max(sizes()) < 16
    assert checks.converged(play("defrag.yml")) == []


def test_a_database_that_is_out_of_space():
    with contextlib.suppress(LabError):
        witness.write("cp1", count=90, size=1 << 20)
    assert "NOSPACE" in witness.etcdctl("cp1", "alarm", "list")
    assert checks.converged(play("defrag.yml")) == ["compact", *["defragment"] * 3, "disarm"]
    assert not witness.etcdctl("cp1", "alarm", "list")
    wait_until("a write", lambda: remember("room") is None)


def test_two_of_three_are_lost_for_good():
    remember("last")
    for name in ("cp1", "cp2"):
        Node(name).destroy()
    wishes = {"quorate_restore_from": "survivor", **checks.confirmation()}
    checks.refused(play("restore.yml", **wishes), "cp1 could not be inspected")
    inventory.edit({"quorate_remove": ["cp1", "cp2"]})
    assert checks.converged(play("restore.yml", **wishes))[0] == "withdraw"
    checks.assert_voters("cp3")
    checks.await_health()
    assert remembered() == {"before", "room", "last"}
    assert checks.converged(play("scale.yml")).count("delete_node") == 2
    checks.assert_control_plane("cp3")


def test_external_etcd_is_backed_up_and_restored():
    cluster.down()
    cluster.up(Spec(["cp1"], list(MEMBERS), mounted_files=True))
    remember("before")
    assert [step["subject"] for step in play("backup.yml").report["steps"]] == ["etcd1", "cp1"]
    remember("after")
    Node("etcd3").destroy()
    inventory.edit({"quorate_remove": ["etcd3"]})
    wishes = {"quorate_restore_from": backups("etcd1")[0], "quorate_restore_despite_quorum": True}
    checks.converged(play("restore.yml", **wishes, **checks.confirmation()))
    checks.assert_voters("etcd1", "etcd2")
    checks.await_health()
    assert remembered() == {"before"}
    assert checks.host("etcd2").service("etcd").is_enabled
