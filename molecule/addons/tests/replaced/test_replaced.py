import json

from tests import checks
from tests.lab import client, cluster, inventory, network
from tests.lab.ansible import play
from tests.lab.node import Node
from tests.lab.shell import wait_until

NODES = ("cp2", "cp3", "cp4")


def test_the_node_that_runs_all_of_coredns_is_replaced_unnoticed():
    others = ("cp2", "cp3", "worker1")
    cluster.kubectl("cordon", *others)
    cluster.kubectl("-n", "kube-system", "delete", "pods", "--selector=k8s-app=kube-dns", "--wait=false")
    wait_until("CoreDNS on cp1", lambda: ready_dns_servers() == ["cp1", "cp1"])
    cluster.kubectl("uncordon", *others)
    inventory.edit({"kube_control_plane": NODES, "quorate_remove": ["cp1"]})
    client.start()
    checks.converged(play("scale.yml"))
    checks.assert_clients_unharmed(client.stop("addons-replace"))
    checks.assert_voters(*NODES)
    checks.assert_control_plane(*NODES)
    checks.assert_cleaned("cp1")


def ready_dns_servers():
    pods = checks.get("-n", "kube-system", "pods", "--selector=k8s-app=kube-dns")["items"]
    return [pod["spec"]["nodeName"] if '"ready": true' in json.dumps(pod["status"]) else "" for pod in pods]


def test_the_new_kubelet_has_its_peers_patch_flags_and_socket():
    settings = checks.kubelet_settings("cp4")
    assert (settings["containerLogMaxFiles"], settings["maxPods"]) == (7, 110)
    assert "containerd" in settings["containerRuntimeEndpoint"]
    assert checks.nodes()["cp4"]["metadata"]["labels"]["pool"] == "plane"


def test_the_new_server_has_the_clusters_token_issuer():
    assert checks.flags("cp4")["service-account-issuer"] == f"https://{network.server_of('cp2')}"


def test_a_static_pod_that_mounts_admin_conf_gets_the_renewed_one():
    before = checks.reader_sees("cp3")
    outcome = play("renew_certs.yml", quorate_renew_within="all", quorate_max_steps=1)
    assert "Restart the static pod kube-reader on cp3" in outcome.output, outcome
    assert checks.reader_sees("cp3") == before
    checks.converged(play("renew_certs.yml", quorate_lb_settle=2))
    assert before != checks.reader_sees("cp3") == Node("cp3").path("/etc/kubernetes/admin.conf").read_text()
