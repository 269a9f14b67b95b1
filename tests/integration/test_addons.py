"""The add-ons' gate and their part in a drain, against a real API server."""

import pytest

from plugins.module_utils._contract.errors import QuorateError, TimedOut
from plugins.module_utils._kube import addons, nodes, records
from plugins.module_utils._kube.client import Kube
from plugins.module_utils._system.wait import Deadline, NotYet
from tests.integration import scaffold

APPS, CORE = "/apis/apps/v1/namespaces/kube-system", "/api/v1/namespaces/kube-system"
OLD, NEW, LABELS = "k8s/coredns:v1.11.3", "k8s/coredns:v1.12.0", {"k8s-app": "kube-dns"}
SIDECAR = {"name": "sidecar", "image": "own:1"}


@pytest.fixture(scope="module")
def server(tls, tmp_path_factory):
    with scaffold.bare_apiserver("1.33.4", tls, tmp_path_factory.mktemp("apiserver")) as kube:
        kube.call("POST", "/api/v1/nodes", {"metadata": {"name": "cp"}})
        yield kube


@pytest.fixture
def kube(server, monkeypatch):
    monkeypatch.setattr(Kube, "local", lambda: server)
    create(server, "deployments", "coredns")
    server.call(
        "PATCH", f"{APPS}/deployments/coredns/status", {"status": {"replicas": 2, "readyReplicas": 2}}
    )
    yield server
    for path in (
        f"{CORE}/pods?gracePeriodSeconds=0",
        f"{CORE}/configmaps",
        f"{APPS}/deployments",
        f"{APPS}/daemonsets",
    ):
        server.call("DELETE", path)


def create(kube, kind, name):
    template = {
        "metadata": {"labels": LABELS},
        "spec": {"containers": [SIDECAR, {"name": name, "image": OLD}]},
    }
    spec = {"selector": {"matchLabels": LABELS}, "template": template}
    kube.call("POST", f"{APPS}/{kind}", {"metadata": {"name": name}, "spec": spec})


def pod(kube, name, image, waiting="", node="cp"):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "coredns", "uid": "1", "controller": True}
    spec = {"nodeName": node, "containers": [{"name": "coredns", "image": image}]}
    kube.call(
        "POST",
        f"{CORE}/pods",
        {"metadata": {"name": name, "labels": LABELS, "ownerReferences": [owner]}, "spec": spec},
    )
    state = {"waiting": {"reason": waiting}} if waiting else {"running": {}}
    status = {
        "phase": "Running",
        "conditions": [{"type": "Ready", "status": str(not waiting)}],
        "containerStatuses": [{"name": "coredns", "restartCount": 0, "state": state}],
    }
    kube.call("PATCH", f"{CORE}/pods/{name}/status", {"status": status})


def images(kube):
    spec = kube.get(f"{APPS}/deployments/coredns")["spec"]["template"]["spec"]
    return [each["image"] for each in spec["containers"]]


def test_an_addon_whose_new_pod_fails_gets_its_old_image_back(kube):
    pod(kube, "old", OLD)
    pod(kube, "new", NEW, "CrashLoopBackOff")
    with pytest.raises(QuorateError, match=r"(?s)new is CrashLoopBackOff.*quorate_keep_addons"):
        addons.upgrade("coredns", NEW, 1)
    assert images(kube) == ["own:1", OLD]


def test_a_rollout_that_cannot_begin_is_named_and_stops_no_upgrade(kube):
    pod(kube, "old", OLD)
    (warning,) = addons.upgrade("coredns", NEW, 1)["cautions"]
    assert "has not begun" in warning
    assert images(kube) == ["own:1", NEW]


def test_one_that_another_tool_manages_is_seen_as_such(kube):
    assert addons.describe(kube) == {"coredns": {"image": OLD, "foreign": False}}
    labels = {"app.kubernetes.io/managed-by": "Helm"}
    kube.call("PATCH", f"{APPS}/deployments/coredns", {"metadata": {"labels": labels}})
    assert addons.describe(kube)["coredns"]["foreign"]


def test_what_an_old_kubeadm_does_to_them_is_undone(kube):
    path, ours = f"{CORE}/configmaps/kube-proxy", {"kubeconfig.conf": "server: https://127.0.0.1:6443"}
    kube.call("POST", f"{CORE}/configmaps", {"metadata": {"name": "kube-proxy"}, "data": ours})
    saved = addons.saved(kube)
    assert addons.would_return(saved) == ["kube-proxy"]
    kube.call("PATCH", path, {"data": {"kubeconfig.conf": "server: https://first:6443"}})
    create(kube, "daemonsets", "kube-proxy")
    addons.upgrade("coredns", NEW, 0.1)
    addons.put_back(kube, saved)
    assert (kube.get(path)["data"], images(kube)) == (ours, ["own:1", OLD])
    assert list(addons.describe(kube)) == ["coredns"]


def test_a_drain_holds_the_last_dns_server_back_until_there_is_another(kube):
    def evicted():
        return [
            each["metadata"]["name"]
            for each in kube.items(f"{CORE}/pods")
            if "deletionTimestamp" in each["metadata"]
        ]

    def evict():
        with pytest.raises(NotYet):
            nodes._evict(kube, ["cp"], [], Deadline(600))

    for name in "ab":
        pod(kube, name, OLD)
    evict()
    pod(kube, "c", OLD, "ContainerCreating", node="other")
    evict()
    assert evicted() == ["a"]
    pod(kube, "d", OLD, node="other")
    evict()
    assert evicted() == ["a", "b"]


def test_but_not_for_ever(kube):
    pod(kube, "a", OLD)
    pod(kube, "b", OLD, "Unschedulable", node="other")
    with pytest.raises(TimedOut, match="a is stopping"):
        nodes.drain(["cp"], 4, [])


def test_keys_with_nothing_behind_them_in_kubeadm_config_are_no_keys(kube):
    data = {"ClusterConfiguration": "dns:\netcd:\n  local:\napiServer:\n  certSANs:\n"}
    kube.call("POST", f"{CORE}/configmaps", {"metadata": {"name": "kubeadm-config"}, "data": data})
    assert records.cluster_configuration(kube) == {"etcd": {}, "apiServer": {}}
