"""Unusual set-ups, with real etcd, kubeadm and kube-apiserver."""

from __future__ import annotations

import socket
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from plugins.module_utils._contract.errors import Unreachable
from plugins.module_utils._contract.observation import Host, System
from plugins.module_utils._etcd import survey
from plugins.module_utils._pki import pki
from plugins.module_utils._system.https import Tls
from plugins.plugin_utils._cluster.cluster import Cluster
from plugins.plugin_utils._cluster.merging import Observation
from plugins.plugin_utils._engine.decoding import decode
from plugins.plugin_utils._goals import endpoint
from plugins.plugin_utils._goals.scale import clients, setups, source_nodes
from plugins.plugin_utils._input.inventory import Inventory
from plugins.plugin_utils._input.settings import Settings
from plugins.plugin_utils._plan.steps import Refusal
from tests.integration import etcd_cluster, scaffold
from tests.integration.kubespray_host import FLOATING, NEW, OLD, PKI, SSL
from tests.lab import programs
from tests.lab.shell import wait_until
from tests.model.situation import cluster as modelled
from tests.model.stories import sets

MakeEtcd = Callable[..., etcd_cluster.EtcdCluster]


@pytest.fixture
def version() -> str:
    return "3.5.30"


@pytest.fixture(scope="module")
def found(tmp_path_factory: pytest.TempPathFactory) -> Any:
    return scaffold.in_own_namespaces(
        "tests.integration.kubespray_host", tmp_path_factory.mktemp("kubespray")
    )


def growing(seen: dict[str, Any]) -> Cluster:
    """The observed host and a blank one, in an inventory with no group etcd."""
    blank = System(hostname="ubuntu", addresses=["10.0.0.9"], default_address="10.0.0.9")
    hosts = {"node1": replace(decode(Host, seen), name="node1"), "node2": Host("node2", system=blank)}
    return Cluster(Observation.of(hosts), Inventory(control_plane=("node1", "node2")), Settings())


def test_a_real_observation_is_read_as_kubesprays_and_can_be_copied(found: Any) -> None:
    cluster = growing(found["seen"])
    assert cluster.host("node1").errors == []
    assert (cluster.is_kubespray, cluster.stacked, cluster.client_port) == (True, False, 12379)
    assert cluster.etcd_hosts == ("node1", "node2") and cluster.voting() == ["node1"]
    assert cluster.node_name("node2") == "node2"
    assert source_nodes.control_plane(cluster) == source_nodes.member(cluster) == "node1"
    assert [*setups.refusals(cluster), *clients.refusals(cluster)] == []


def test_an_address_beside_the_hosts_own_is_seen_to_float(found: Any) -> None:
    cluster = growing(found["seen"])
    assert endpoint.is_served_only_by(cluster, "node1") and not endpoint.floats_on(cluster, "node1")
    cluster.api.endpoint_addresses = [FLOATING]
    assert endpoint.floats_on(cluster, "node1")


def test_keys_in_ssl_make_a_new_control_plane(found: Any) -> None:
    own = {Path(path).name for path in found["plane_files"] if Path(path).parent == PKI}
    assert own == {"ca.crt", "ca.key", "front-proxy-ca.crt", "front-proxy-ca.key", "sa.key", "sa.pub"}
    assert {"node2", NEW, "localhost"} <= set(found["plane"]["names"])


def test_a_missing_key_that_would_stop_kubeadm_is_refused_first(found: Any) -> None:
    assert "front-proxy" in found["plane_without_key"]["error"]
    with pytest.raises(Refusal, match=f"lacks {PKI}/front-proxy-ca.key"):
        source_nodes.control_plane(growing(found["seen_without_key"]))


def test_the_records_forget_the_first_node(found: Any) -> None:
    assert found["seen"]["api"]["published_servers"] == {"cluster-info": f"https://{OLD}:7443"}
    assert found["followed"] == {
        "changed": [True, False],
        "servers": {"cluster-info": f"https://{FLOATING}:7443"},
        "names": ["localhost"],
    }


def test_a_new_member_has_the_files_that_kubespray_looks_for(found: Any) -> None:
    stems = ("ca", "member-node2.example.org", "admin-node2.example.org")
    expected = {f"{SSL}/{stem}{ending}" for stem in stems for ending in (".pem", "-key.pem")}
    assert set(found["member_files"]) == {*expected, "/etc/etcd.env.quorate-parked", "/member.json"}
    settings = found["member"]["settings"]
    assert {value for value in settings.values() if value.endswith(".pem")} == expected - {
        f"{SSL}/ca-key.pem"
    }
    assert settings["ETCD_DATA_DIR"] == "/var/lib/elsewhere"
    assert settings["ETCD_ADVERTISE_CLIENT_URLS"] == f"https://{NEW}:12379"


def test_a_new_member_joins_and_stays_the_same_member_under_a_name_by_position(found: Any) -> None:
    assert found["member"]["names"] == ["node2", "etcd2"]


@pytest.mark.parametrize(
    ("closed", "cause"), [("gateway", "no JSON gateway"), ("auth", "own authentication")]
)
def test_no_restore_takes_a_closed_etcd_for_a_dead_one(
    etcd: MakeEtcd, tls: Tls, closed: str, cause: str
) -> None:
    member = etcd(1, enable_grpc_gateway=str(closed != "gateway").lower())[0]
    for command in ("user add root:test-only", "user grant-role root root", "auth enable") * (
        closed == "auth"
    ):
        member.ctl(*command.split())

    def refusals(*dead: str) -> str:
        with pytest.raises(Unreachable) as error:
            survey.survey([member.url], tls, 10)
        asked = modelled("stacked", 1).odd(["cp1"], sets(survey=None, survey_error=str(error.value)))
        asked.machine("cp1", broken=frozenset(dead))
        asked.play("restore", restore_from="survivor", restore_confirm="kubernetes-ca")
        return " ".join(asked.plan().refusals)

    assert cause in refusals()
    member.kill()
    assert refusals("etcd") == ""


def _has_ipv6() -> bool:
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.mark.parametrize(
    "host", [pytest.param("[::1]", marks=pytest.mark.skipif(not _has_ipv6(), reason="no IPv6")), "localhost"]
)
def test_the_modules_replace_a_member(
    host: str, version: str, tls: Tls, module: Any, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr("plugins.module_utils._system.lock.DIRECTORY", tmp_path / "lock")
    monkeypatch.setattr(etcd_cluster, "url_of", lambda port: f"https://{host}:{port}")
    own = Tls(tls.ca, str(tmp_path / "own.crt"), str(tmp_path / "own.key"))
    pair = pki.issue(tls.ca, tls.ca.replace(".crt", ".key"), "member", ["localhost", "::1", "127.0.0.1"])
    for path, content in zip((own.cert, own.key), pair, strict=True):
        Path(path).write_bytes(content)
    cluster = etcd_cluster.EtcdCluster(programs.etcd(version), tmp_path, own, {})
    old, new = cluster.node(), cluster.node()
    try:
        old.start(state="new")
        wait_until("the first member", lambda: old.ctl("put", "kept", "yes"), 30)
        added = module("etcd_learner_add", cluster.access(old), name=new.name, peer_urls=[new.peer_url])
        new.start(added["initial_cluster"])
        promoted = module("etcd_promote", cluster.access(old), peer_urls=[new.peer_url])
        assert promoted["changed"], promoted
        removed = module("etcd_member_remove", cluster.access(old), name=old.name)
        assert removed["changed"], removed
        assert list(new.members()) == [new.peer_url] and host in new.peer_url
        assert new.ctl("get", "kept", "--print-value-only") == "yes\n"
    finally:
        cluster.close()
