from tests import checks
from tests.lab import client, cluster
from tests.lab.ansible import play

NODES = ("cp2", "cp3", "cp4")


def test_a_backup_takes_the_cluster_back():
    checks.await_health()
    cluster.kubectl("create", "secret", "generic", "before")
    checks.converged(play("backup.yml"))
    cluster.kubectl("create", "secret", "generic", "after")
    backup = checks.host("cp2").check_output("ls -d /var/backups/quorate/2*").split()[-1]
    consent = {"quorate_restore_despite_quorum": True, **checks.confirmation()}
    checks.converged(play("restore.yml", quorate_restore_from=backup, **consent))
    names = {secret["metadata"]["name"] for secret in checks.get("secrets", "--selector=!probe")["items"]}
    assert names == {"proof", "before"}
    checks.assert_voters(*NODES)
    checks.assert_control_plane(*NODES)


def test_the_pod_and_a_controller_work_again():
    client.start()
    assert client.stop("restored").missed_events == 0
