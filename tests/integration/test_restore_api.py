"""What a restore reads from and writes to a real API server. No kubelet or controller runs."""

import json
import threading
import time

import pytest

from plugins.module_utils._contract import encryption
from plugins.module_utils._contract.errors import TimedOut
from plugins.module_utils._etcd import snapshot
from plugins.module_utils._etcd.storage import registry
from plugins.module_utils._etcd.storage.database import Database
from plugins.module_utils._kube import nodes
from plugins.module_utils._kube.client import Kube
from plugins.module_utils._restore import restored_nodes
from tests.integration import scaffold
from tests.integration.etcd_cluster import EtcdCluster
from tests.integration.test_restore import b64
from tests.lab import programs
from tests.lab.shell import wait_until
from tests.model.mending_stories import with_backup
from tests.model.stories import ALL

NODES = "/api/v1/nodes"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
# Each rule has a key of its own, so a resource that is taken for another shows.
PROVIDERS = {
    resource: {"secretbox": {"keys": [{"name": f"key{number}", "secret": b64(str(number) * 32)}]}}
    for number, resource in enumerate(("nodes", "services", "*.", "*.rbac.authorization.k8s.io", "*.*"))
}
RULES = [{"resources": ["leases.coordination.k8s.io"], "providers": [{"identity": {}}]}]
RULES += [{"resources": [resource], "providers": [provider]} for resource, provider in PROVIDERS.items()]
KEYS = json.dumps(
    {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": RULES}
)


@pytest.fixture(scope="module")
def member(tls, tmp_path_factory):
    etcd = EtcdCluster(programs.etcd("3.5.30"), tmp_path_factory.mktemp("etcd"), tls, {})
    node = etcd.node(False)
    try:
        etcd.bootstrap()
        yield node
    finally:
        etcd.close()


@pytest.fixture(scope="module")
def server(member, tls, tmp_path_factory):
    directory = tmp_path_factory.mktemp("apiserver")
    (directory / "keys.json").write_text(KEYS)
    flags = {"authorization-mode": "RBAC,AlwaysAllow", "encryption-provider-config": directory / "keys.json"}
    with scaffold.apiserver(
        "1.33.4", member, tls, directory, flags, namespace="kube-node-lease", patience=120
    ) as kube:
        yield kube


@pytest.fixture
def kube(server, monkeypatch):
    monkeypatch.setattr(Kube, "local", lambda: server.at(server.https.url))
    monkeypatch.setattr(restored_nodes, "runtime_endpoint", lambda: "unix:///run/cri.sock")
    yield server
    server.call("DELETE", NODES)


def register(kube, name, **spec):
    kube.call("POST", NODES, {"metadata": {"name": name}, "spec": spec})


def test_a_snapshot_needs_the_keys_that_the_api_server_wrote_it_with(kube, member, tls, tmp_path):
    register(kube, "cp1")
    # The server is ready before it has written this.
    wait_until("the Service kubernetes", lambda: kube.get("/api/v1/namespaces/default/services/kubernetes"))
    snapshot.save(member.url, tls, tmp_path / "snapshot.db", 30)
    with (tmp_path / "snapshot.db").open("rb") as file:
        stored = registry.summary(Database(file))
    assert abs(stored["time"] - time.time()) < 60
    rules, prefixes = encryption.rules_of(KEYS, "keys"), stored["prefixes"]
    assert len({prefix for each in prefixes.values() for prefix in each}) == len(RULES)
    asked = with_backup(prefixes=prefixes, keys=rules).odd(
        ALL, lambda host: host.restore.update({"keys": rules})
    )
    assert list(asked.plan().refusals) == []
    del rules["nodes"]
    assert "The backup's nodes need the secretbox key key0" in asked.plan().refusals[0]


@pytest.mark.parametrize("tainted", [True, False])
def test_a_node_that_registered_anew_is_marked_as_kubeadm_does(kube, tainted):
    with pytest.raises(TimedOut, match="no such Node"):
        restored_nodes.label("cp1", tainted, 0.5)
    register(kube, "cp1", taints=[{"key": "own", "effect": "NoSchedule"}])
    assert [restored_nodes.label("cp1", tainted, 10)["changed"] for _ in range(2)] == [True, False]
    node = kube.get(f"{NODES}/cp1")
    assert (nodes.summary(node).control_plane, nodes.summary(node).tainted) == (True, tainted)
    assert "node.kubernetes.io/exclude-from-external-load-balancers" in node["metadata"]["labels"]
    assert "own" in [taint["key"] for taint in node["spec"]["taints"]]


def test_only_a_node_whose_lease_is_not_renewed_is_deleted(kube):
    for name in ("gone", "alive"):
        register(kube, name)
        kube.call("POST", LEASES, {"metadata": {"name": name}, "spec": {"leaseDurationSeconds": 4}})
    ended = threading.Event()

    def renew():
        while not ended.wait(0.5):
            now = time.strftime("%Y-%m-%dT%H:%M:%S.000000Z", time.gmtime())
            kube.call("PATCH", f"{LEASES}/alive", {"spec": {"renewTime": now}})

    kubelet = threading.Thread(target=renew)
    kubelet.start()
    try:
        assert restored_nodes.delete_silent(["gone", "alive"])["changed"]
    finally:
        ended.set()
        kubelet.join()
    assert [node.name for node in nodes.summaries(kube)] == ["alive"]
