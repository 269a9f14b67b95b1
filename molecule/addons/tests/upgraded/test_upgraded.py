import pytest
import yaml

from tests import checks
from tests.lab import client, cluster
from tests.lab.node import Node

NODES = ("cp1", "cp2", "cp3")


def test_the_pod_and_the_controller_went_on_working():
    checks.assert_clients_unharmed(client.stop("addons-upgrade"))


@pytest.mark.parametrize(
    ("workload", "image"),
    [("daemonset/kube-proxy", "kube-proxy:v1.33.4"), ("deployment/coredns", "coredns/coredns:v1.12.0")],
)
def test_an_addon_has_the_new_image_and_its_old_edits(workload, image):
    cluster.kubectl("-n", "kube-system", "rollout", "status", workload, "--timeout=25s")
    (container,) = checks.get("-n", "kube-system", workload)["spec"]["template"]["spec"]["containers"]
    assert container["image"] == f"registry.k8s.io/{image}"
    assert {"name": "GOGC", "value": "150"} in container["env"]


def test_kubeadm_has_brought_nothing_back():
    assert checks.get("-n", "kube-system", "cm", "kube-proxy")["data"]["kubeconfig.conf"].startswith(
        "# Ours."
    )
    assert "clusterinfo" not in cluster.kubectl("-n", "kube-public", "get", "rolebindings")


def test_each_kubelet_keeps_its_own_settings_and_gets_the_patch():
    fields = ("maxPods", "healthzPort", "containerLogMaxFiles")
    found = {name: [checks.kubelet_settings(name)[each] for each in fields] for name in (*NODES, "worker1")}
    assert found == {
        "cp1": [110, 10248, 7],
        "cp2": [200, 10248, 7],
        "cp3": [110, 10348, 7],
        "worker1": [200, 10248, 5],
    }
    assert {node["status"]["nodeInfo"]["kubeletVersion"] for node in checks.nodes().values()} == {"v1.33.4"}
    assert "maxPods" not in yaml.safe_load(
        checks.get("-n", "kube-system", "cm", "kubelet-config")["data"]["kubelet"]
    )


@pytest.mark.parametrize("leaf", ["server", "peer", "healthcheck-client"])
@pytest.mark.parametrize("name", NODES)
def test_etcds_certificates_are_renewed(name, leaf):
    path, seconds = f"/etc/kubernetes/pki/etcd/{leaf}.crt", str(360 * 86400)
    assert "will not expire" in Node(name).run("openssl", "x509", "-checkend", seconds, "-in", path)


def test_the_cluster_is_whole():
    assert checks.reader_sees("cp3") == Node("cp3").path("/etc/kubernetes/admin.conf").read_text()
    checks.assert_voters(*NODES)
    checks.assert_control_plane(*NODES)
    checks.assert_nothing_left_behind(*NODES)
