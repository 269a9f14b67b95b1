"""Drains against a real API server, with `kubectl drain` as the witness. No kubelet or controller runs."""

import re
import subprocess

import pytest

from plugins.module_utils._contract.errors import Refused, TimedOut
from plugins.module_utils._contract.evictions import EMPTY_DIR, NO_CONTROLLER
from plugins.module_utils._kube import nodes
from plugins.module_utils._kube.client import Kube
from tests.integration import scaffold
from tests.lab import programs

PODS = "/api/v1/namespaces/default/pods"
TEMPLATE = {"containers": [{"name": "main", "image": "pause"}]}
SCRATCH = [{"name": "scratch", "emptyDir": {}}]
MEMBER = {"type": "InternalIP", "address": "192.0.2.7"}
KUBERNETES = "1.33.4"


@pytest.fixture(scope="module")
def server(tls, tmp_path_factory):
    with scaffold.bare_apiserver(KUBERNETES, tls, tmp_path_factory.mktemp("apiserver")) as kube:
        yield kube


@pytest.fixture
def kube(server, monkeypatch):
    monkeypatch.setattr(Kube, "local", lambda: server)
    for name, labels in (("cp", {nodes.CONTROL_PLANE_ROLE: ""}), ("worker", {})):
        server.call("POST", "/api/v1/nodes", {"metadata": {"name": name, "labels": labels}})
    yield server
    server.call("DELETE", f"{PODS}?gracePeriodSeconds=0")
    server.call("DELETE", "/api/v1/nodes")


def pod(kube, name, owner="", *, node="cp", controller=True, volumes=(), phase="Running", **metadata):
    reference = {
        "apiVersion": "apps/v1",
        "kind": owner,
        "name": "owner",
        "uid": "1",
        "controller": controller,
    }
    metadata = {"name": name, "ownerReferences": [reference] * bool(owner), **metadata}
    kube.call(
        "POST", PODS, {"metadata": metadata, "spec": {**TEMPLATE, "nodeName": node, "volumes": volumes}}
    )
    kube.call("PATCH", f"{PODS}/{name}/status", {"status": {"phase": phase}})


def evicted(kube):
    return {
        each["metadata"]["name"] for each in kube.items(PODS) if each["metadata"].get("deletionTimestamp")
    }


def is_cordoned(kube):
    return kube.get("/api/v1/nodes/cp")["spec"].get("unschedulable", False)


def refused_by_kubectl(kube, directory, *options):
    access = {"server": kube.https.url, "certificate-authority": kube.tls.ca, "cache-dir": directory}
    access |= {"client-certificate": kube.tls.cert, "client-key": kube.tls.key, "kubeconfig": "/dev/null"}
    argv = [programs.kubernetes(KUBERNETES) / "kubectl", *(f"--{k}={v}" for k, v in access.items())]
    argv += ["drain", "cp", "--ignore-daemonsets", "--dry-run=client", *options]
    said = subprocess.run(argv, capture_output=True, text=True, timeout=120).stderr
    return sorted(set(re.findall(r"default/[\w-]+", "".join(re.findall(r"(?m)^cannot delete .*\n", said)))))


def test_the_pods_that_would_be_lost_are_those_that_kubectl_refuses(kube, tmp_path):
    labels = {"app": "owner"}
    spec = {
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": TEMPLATE},
    }
    kube.call(
        "POST", "/apis/apps/v1/namespaces/default/daemonsets", {"metadata": {"name": "owner"}, "spec": spec}
    )
    pod(kube, "bare")
    pod(kube, "bare-with-data", volumes=SCRATCH)
    pod(kube, "only-owned", "DaemonSet", controller=False)
    pod(kube, "replica", "ReplicaSet")
    pod(kube, "replica-with-data", "ReplicaSet", volumes=SCRATCH)
    pod(kube, "in-memory", "StatefulSet", volumes=[{"name": "fast", "emptyDir": {"medium": "Memory"}}])
    pod(kube, "daemon", "DaemonSet", volumes=SCRATCH)
    pod(kube, "static", volumes=SCRATCH, annotations={"kubernetes.io/config.mirror": "1"})
    pod(kube, "finished", volumes=SCRATCH, phase="Succeeded")
    pod(kube, "elsewhere", node="worker")
    pod(kube, "unscheduled", node="", phase="Pending")
    theirs = {
        NO_CONTROLLER: refused_by_kubectl(kube, tmp_path, "--delete-emptydir-data"),
        EMPTY_DIR: refused_by_kubectl(kube, tmp_path, "--force"),
    }
    assert list(map(len, theirs.values())) == [3, 3]
    assert nodes.losses_everywhere(kube) == {"cp": theirs, "worker": {NO_CONTROLLER: ["default/elsewhere"]}}
    assert nodes.losses_on_control_plane(kube, []) == {"cp": theirs}
    kube.call("PATCH", "/api/v1/nodes/worker/status", {"status": {"addresses": [MEMBER]}})
    assert set(nodes.losses_on_control_plane(kube, [f"https://{MEMBER['address']}:2379"])) == {"cp", "worker"}


@pytest.mark.parametrize(
    ("accepted", "phrase"),
    [
        ([EMPTY_DIR], "default/bare on cp.*quorate_drain_force=true"),
        ([NO_CONTROLLER], "default/cache on cp.*quorate_drain_delete_emptydir_data=true"),
    ],
)
def test_without_consent_no_pod_is_evicted_and_the_cordon_is_undone(kube, accepted, phrase):
    pod(kube, "a-replica", "ReplicaSet")
    pod(kube, "bare")
    pod(kube, "cache", "ReplicaSet", volumes=SCRATCH)
    with pytest.raises(Refused, match=phrase):
        nodes.drain(["cp"], 1, accepted)
    assert (evicted(kube), is_cordoned(kube)) == (set(), False)


def test_with_consent_they_are_evicted_and_then_need_none(kube):
    pod(kube, "bare", volumes=SCRATCH)
    pod(kube, "daemon", "DaemonSet")
    for accepted in ([NO_CONTROLLER, EMPTY_DIR], []):
        with pytest.raises(TimedOut, match="default/bare is stopping"):
            nodes.drain(["cp"], 1, accepted)
        assert evicted(kube) == {"bare"}
    kube.call("DELETE", f"{PODS}/bare?gracePeriodSeconds=0")
    assert nodes.drain(["cp"], 1, [])["changed"] and is_cordoned(kube)
