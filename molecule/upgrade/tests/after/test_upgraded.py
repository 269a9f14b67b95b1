import pytest

from tests import checks
from tests.lab import cluster, network, probe, programs, witness
from tests.lab.ansible import play

NODES = ("cp1", "cp2", "cp3")


def test_no_client_noticed():
    checks.assert_unnoticed(probe.stop("upgrade"))


@pytest.mark.parametrize("name", NODES)
def test_the_control_plane_runs_the_new_versions(name):
    assert witness.ask(name).version == "3.5.30"
    assert '"v1.33.4"' in cluster.kubectl(
        f"--server=https://{network.address_of(name)}:6443", "get", "--raw=/version"
    )
    for program in ("kube-controller-manager", "kube-scheduler", "kubelet"):
        assert checks.running_version(name, program) == "1.33.4"


@pytest.mark.parametrize("name", [*NODES, "worker1"])
def test_packages_are_new_and_held_again(name):
    host = checks.host(name)
    assert host.package("kubelet").version == host.package("kubeadm").version == "1.33.4-1.1"
    assert host.check_output("apt-mark showhold").split() == ["kubeadm", "kubectl", "kubelet"]
    assert "/v1.33/" in host.file("/etc/apt/sources.list.d/kubernetes.list").content_string
    assert (
        checks.nodes()[cluster.current().node_name(name)]["status"]["nodeInfo"]["kubeletVersion"] == "v1.33.4"
    )


def test_no_node_was_ever_not_ready():
    assert not checks.get("events", "-A", "--field-selector=reason=NodeNotReady")["items"]


def test_hand_edits_and_patches_hold_on_every_node():
    for name in NODES:
        assert checks.flags(name, "kube-scheduler")["kube-api-qps"] == "77"
        scheduler = checks.manifest(name, "kube-scheduler")["spec"]["containers"][0]
        assert {"name": "GOGC", "value": "150"} in scheduler["env"]
        assert "/extra" in [mount["mountPath"] for mount in scheduler["volumeMounts"]]
        assert checks.manifest(name, "kube-controller-manager")["metadata"]["labels"]["patched"] == "yes"
    assert {"name": "kube-api-qps", "value": "77"} in checks.kubeadm_config()["scheduler"]["extraArgs"]


def test_the_record_follows():
    config = checks.kubeadm_config()
    assert (config["kubernetesVersion"], config["etcd"]["local"]["imageTag"]) == ("v1.33.4", "3.5.30-0")
    record = checks.get("-n", "kube-system", "configmap", "kubeadm-config")
    assert record["metadata"]["annotations"] == {"quorate/etcd-pin": "3.5.30-0"}


def test_only_the_users_own_cordon_is_left():
    assert [name for name, node in checks.nodes().items() if node["spec"].get("unschedulable")] == ["cp3"]
    cluster.kubectl("uncordon", "cp3")
    checks.assert_control_plane(*NODES)
    checks.assert_nothing_left_behind(*NODES)


def test_our_pin_does_not_hide_etcd_3_6():
    programs.kubernetes("1.34.3")
    wish = {"quorate_kube_version": "1.34.3", "quorate_install_method": "directory"}
    plan = play("upgrade-cluster.yml", "--check", **wish).report["plan"]
    hops = [step["title"].split()[-1] for step in plan if step["kind"] == "upgrade_etcd"]
    assert hops == [*["3.5.33"] * 3, *["3.6.5"] * 3]
