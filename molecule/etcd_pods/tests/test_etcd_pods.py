from tests import checks
from tests.lab import cluster, inventory, witness
from tests.lab.ansible import play
from tests.lab.node import Node
from tests.lab.shell import wait_until

FIRST, LATER = ("etcd1", "etcd2", "etcd3"), ("etcd2", "etcd3", "etcd4")
SERVER = "/etc/kubernetes/pki/etcd/server.crt"


def test_the_members_were_upgraded_and_are_healthy():
    assert [witness.ask(name).version for name in FIRST] == ["3.5.30"] * 3
    outcome = play("health.yml")
    assert outcome.report["outcome"] == "healthy" and not outcome.report["warnings"], outcome


def test_a_flag_changes():
    with checks.load("etcd-pods-reconfigure"):
        checks.converged(play("reconfigure.yml", quorate_etcd_args={"snapshot-count": 5000}))
    assert [checks.flags(name, "etcd")["snapshot-count"] for name in FIRST] == ["5000"] * 3


def test_certificates_are_renewed_by_the_one_host_with_the_key():
    before = Node("etcd3").path(SERVER).read_text()
    checks.converged(play("renew_certs.yml", quorate_renew_within="all"))
    assert Node("etcd3").path(SERVER).read_text() != before


def test_that_host_is_replaced_as_an_api_server_joins():
    inventory.edit({"kube_control_plane": ["cp1", "cp2"], "etcd": LATER, "quorate_remove": ["etcd1"]})
    checks.converged(play("scale.yml"))
    checks.assert_voters(*LATER)
    checks.assert_control_plane("cp1", "cp2")
    checks.assert_cleaned("etcd1")
    checks.assert_data_moved_aside("etcd1")
    checks.assert_nothing_left_behind("cp1", "cp2", *LATER)
    assert checks.flags("etcd4", "etcd")["snapshot-count"] == "5000"
    assert set(checks.nodes()) == {"cp1", "cp2"}
    assert checks.converged(play("scale.yml")) == []
    inventory.edit({"quorate_remove": []})


def test_a_member_that_has_lost_its_data_is_rebuilt():
    Node("etcd3").run("sh", "-c", "pkill -STOP -x etcd; mv /var/lib/etcd/member /root; pkill -KILL -x etcd")
    wait_until("the member to be gone", lambda: play("health.yml").status)
    kinds = checks.converged(
        play("remediate.yml", quorate_remediation_enabled=True, quorate_remediation_after=0)
    )
    assert "join_member" in kinds
    checks.assert_voters(*LATER)


def test_a_backup_is_restored():
    cluster.kubectl("create", "configmap", "kept")
    checks.converged(play("backup.yml"))
    backup = Node("etcd2").run("sh", "-c", "ls -d /var/backups/quorate/2*").split()[-1]
    cluster.kubectl("delete", "configmap", "kept")
    wish = {"quorate_restore_from": backup, "quorate_restore_despite_quorum": True}
    checks.converged(play("restore.yml", **wish, **checks.confirmation()))
    checks.assert_voters(*LATER)
    wait_until("the ConfigMap to be back", lambda: checks.get("configmap", "kept"))


def test_their_ca_is_rotated():
    before = Node("etcd3").path(SERVER).read_text()
    notice = play("rotate.yml", quorate_rotate="etcd_ca").report["notices"][-1]
    checks.converged(
        play("rotate.yml", quorate_rotate="etcd_ca", quorate_rotate_confirm=notice.rpartition("=")[2])
    )
    assert Node("etcd3").path(SERVER).read_text() != before
    assert play("health.yml").report["outcome"] == "healthy"
