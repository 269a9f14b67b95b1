from tests import checks
from tests.lab import client, cluster, inventory, probe, witness
from tests.lab.ansible import play

OLD, NEW = ("cp1", "cp2", "cp3"), ("cp2", "cp3", "cp4")


def assert_current(*names):
    for name in names:
        assert (checks.running_version(name), checks.running_version(name, "kubelet")) == ("1.37.2", "1.37.2")
        assert witness.ask(name).version == "3.7.0"
        flags = checks.flags(name, "etcd")
        assert (flags["feature-gates"], flags["watch-progress-notify-interval"]) == (
            "InitialCorruptCheck=true",
            "5s",
        )
    checks.assert_voters(*names)
    checks.assert_control_plane(*names)


def test_both_clients_went_on_working():
    figures = probe.stop("current"), client.stop("current-clients")
    checks.assert_clients_unharmed(figures[1])
    checks.assert_unnoticed(figures[0])


def test_everything_is_current():
    assert_current(*OLD)
    checks.assert_nothing_left_behind(*OLD)
    assert {node["status"]["nodeInfo"]["kubeletVersion"] for node in checks.nodes().values()} == {"v1.37.2"}
    assert "kube-proxy:v1.37.2" in cluster.kubectl("-n", "kube-system", "get", "daemonsets", "-owide")
    assert "imageTag" not in checks.kubeadm_config()["etcd"]["local"]


def test_a_node_is_replaced():
    inventory.edit({"kube_control_plane": NEW, "quorate_remove": ["cp1"]})
    with checks.load("current-replace"):
        checks.converged(play("scale.yml"))
    inventory.edit({"quorate_remove": []})
    assert_current(*NEW)
    checks.assert_cleaned("cp1")


def test_the_certificates_are_renewed():
    with checks.load("current-renew"):
        assert "renew" in checks.converged(play("renew_certs.yml", quorate_renew_within="all"))
    assert_current(*NEW)


def test_a_backup_is_restored():
    cluster.kubectl("create", "configmap", "before")
    checks.converged(play("backup.yml"))
    cluster.kubectl("create", "configmap", "after")
    backup = checks.host("cp2").check_output("ls -d /var/backups/quorate/2*").split()[-1]
    consent = {"quorate_restore_despite_quorum": True, **checks.confirmation()}
    checks.converged(play("restore.yml", quorate_restore_from=backup, **consent))
    assert {"before", "after"} & {each["metadata"]["name"] for each in checks.get("configmaps")["items"]} == {
        "before"
    }
    assert_current(*NEW)
