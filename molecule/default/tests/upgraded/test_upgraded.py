from tests import checks
from tests.lab.ansible import play


def test_the_one_node_its_addons_and_the_worker_are_upgraded():
    outcome = play("upgrade-cluster.yml", quorate_kube_version="1.33.4", quorate_lb_settle=1)
    assert checks.converged(outcome).count("upgrade_addon") == 2
    assert checks.running_version("cp1") == "1.33.4"
    assert [checks.running_version(name, "kubelet") for name in ("cp1", "worker1")] == ["1.33.4"] * 2
    workloads = checks.get("-n", "kube-system", "daemonset/kube-proxy", "deployment/coredns")["items"]
    images = [each["spec"]["template"]["spec"]["containers"][0]["image"] for each in workloads]
    assert [image.rpartition(":")[2] for image in images] == ["v1.33.4", "v1.12.0"]
    checks.assert_control_plane("cp1")
    checks.assert_nothing_left_behind("cp1")
    assert checks.converged(play("upgrade-cluster.yml", quorate_kube_version="1.33.4")) == []
