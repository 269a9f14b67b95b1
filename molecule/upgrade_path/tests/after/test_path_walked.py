from tests import checks
from tests.lab import probe, witness


def test_no_write_was_lost():
    figures = probe.stop("upgrade-path")
    print(figures)
    assert figures.requests - figures.failures > 50
    assert figures.lost_writes == 0


def test_kubernetes_is_at_the_end_of_the_path():
    for program in ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"):
        assert checks.running_version("cp1", program) == "1.34.3"
    checks.assert_control_plane("cp1")
    checks.assert_nothing_left_behind("cp1")


def test_etcd_stayed_and_is_pinned_for_later_runs_of_kubeadm():
    assert witness.ask("cp1").version == "3.5.16"
    assert checks.kubeadm_config()["etcd"]["local"]["imageTag"] == "3.5.16-0"
