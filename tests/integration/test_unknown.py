"""Real members and API servers that work, but cannot be asked (invariant 12)."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from plugins.module_utils._contract.errors import Refused
from plugins.module_utils._contract.observation import Host
from plugins.module_utils._kube.nodes import CONTROL_PLANE_ROLE
from plugins.module_utils._observe import observer
from plugins.module_utils._pods import apiserver
from plugins.module_utils._pods.gate import Gate
from plugins.module_utils._services import restart
from tests.integration import scaffold
from tests.integration.etcd_cluster import HOST, EtcdCluster, Relay, unused_url, url_of
from tests.integration.scaffold import be_on
from tests.lab.shell import run, wait_until
from tests.model.situation import cluster as modelled
from tests.model.stories import ALL

MakeEtcd = Callable[..., EtcdCluster]


@pytest.fixture
def version() -> str:
    return "3.5.30"


def behind_relays(etcd: MakeEtcd) -> tuple[EtcdCluster, list[Relay]]:
    cluster = etcd(0)
    relays = [cluster.relay(cluster.node().client_port) for _ in range(3)]
    for node, relay in zip(cluster.nodes, relays, strict=True):
        node.advertised_url = url_of(relay.port)
    cluster.bootstrap()
    for node in cluster.nodes:
        database = node.data_dir / "member/snap/db"
        urls = [each.advertised_url.encode() for each in cluster.nodes]
        wait_until("the list on disk", lambda: all(url in database.read_bytes() for url in urls), 30)  # noqa: B023
    return cluster, relays


def stop_is_let_through() -> bool:
    with restart.member_out_of_service(Gate(10), False, park=False):
        return True


def test_a_silent_voter_is_not_stopped_while_another_is_dead(
    etcd: MakeEtcd, monkeypatch: pytest.MonkeyPatch
) -> None:
    cluster, relays = behind_relays(etcd)
    be_on(cluster[1], monkeypatch)
    relays[1].block()
    assert stop_is_let_through()
    cluster[2].kill()
    wait_until("a write, which needs the silent one's vote", lambda: cluster[0].ctl("put", "a", "b"), 30)
    with pytest.raises(Refused, match="Only 1 other of 3 voters are healthy, and this one may be voting"):
        stop_is_let_through()


def test_no_member_is_stopped_while_none_can_be_asked(
    etcd: MakeEtcd, monkeypatch: pytest.MonkeyPatch
) -> None:
    cluster, relays = behind_relays(etcd)
    be_on(cluster[0], monkeypatch)
    for relay in relays:
        relay.close()
    with pytest.raises(Refused, match="Only 0 other of 3 voters"):
        stop_is_let_through()
    monkeypatch.setattr(cluster[0], "data_dir", cluster.directory / "elsewhere")
    be_on(cluster[0], monkeypatch)
    with pytest.raises(Refused, match="gives the member list"):
        stop_is_let_through()


def test_a_member_that_has_lost_its_quorum_may_restart(
    etcd: MakeEtcd, monkeypatch: pytest.MonkeyPatch
) -> None:
    cluster = etcd(3)
    be_on(cluster[0], monkeypatch)
    cluster[1].kill()
    cluster[2].kill()
    wait_until("the leader's loss", lambda: not cluster[0].status().get("leader"), 30)
    assert stop_is_let_through()


def test_a_certificate_for_servers_only_is_no_lost_quorum(
    etcd: MakeEtcd, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    cluster = etcd(0)
    cert, key, tls = str(tmp_path / "server.crt"), str(tmp_path / "server.key"), cluster.tls
    signer = ["-config", os.devnull, "-CA", tls.ca, "-CAkey", tls.ca.replace(".crt", ".key")]
    extensions = ["extendedKeyUsage=serverAuth", f"subjectAltName=IP:{HOST}", "basicConstraints=CA:FALSE"]
    added = [word for each in extensions for word in ("-addext", each)]
    run(
        "openssl",
        "req",
        "-x509",
        "-noenc",
        "-subj",
        "/CN=etcd",
        *signer,
        *added,
        "-out",
        cert,
        "-keyout",
        key,
    )
    cluster.overrides = {"cert-file": cert, "key-file": key}
    for _ in range(3):
        cluster.node()
    cluster.bootstrap()[0].ctl("put", "Kubernetes", "is served")
    be_on(cluster[0], monkeypatch)
    seen = Host("any")
    observer._survey(seen)

    def as_seen(host: Host) -> None:
        host.survey, host.survey_error = seen.survey, seen.survey_error

    asked = modelled("stacked", 3).odd(ALL, as_seen)
    said = " ".join(map(str, asked.play("health").plan().conditions))
    assert "restore.yml" not in said and "allows clientAuth" in said
    (refusal,) = (
        asked.play("restore", restore_from="survivor", restore_confirm="kubernetes-ca").plan().refusals
    )
    assert "neither could a restored one" in refusal
    conditions = asked.machine("cp3", broken=frozenset({"etcd"})).play("health").plan().conditions
    members = {each.host: each.reason for each in conditions if each.type == "EtcdMemberHealthy"}
    assert members == {"cp1": "MemberInspectionFailed", "cp2": "MemberInspectionFailed", "cp3": "MemberDown"}


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory: pytest.TempPathFactory) -> Any:
    return scaffold.in_own_namespaces("tests.integration.unasked_host", tmp_path_factory.mktemp("host"))


@pytest.mark.parametrize(("case", "cause"), [("401", "answered 401"), ("time-out", "")])
def test_an_api_server_that_cannot_be_asked_stays_up(verdicts: Any, case: str, cause: str) -> None:
    assert verdicts[case].startswith("refused: This API server could not be asked")
    assert cause in verdicts[case]


def test_an_api_server_behind_nat_is_asked_where_it_listens(verdicts: Any) -> None:
    assert verdicts["behind NAT"] == {"here": "", "as advertised": True}


def test_an_api_server_that_is_proved_down_or_is_the_only_one_may_stop(verdicts: Any) -> None:
    assert verdicts["lease lapsed"] == verdicts["no process"] == "may stop"
    assert verdicts["alone"].startswith("This is the only API server")


def test_behind_nat_a_nodes_own_address_is_no_other_api_server(tls: Any, tmp_path: Path) -> None:
    with scaffold.bare_apiserver("1.33.4", tls, tmp_path) as kube:
        for name, address in (("own", "127.0.0.1"), ("other", "127.0.0.9")):
            metadata = {"name": name, "labels": {CONTROL_PLANE_ROLE: ""}}
            status = {"addresses": [{"type": "InternalIP", "address": address}]}
            kube.call("POST", "/api/v1/nodes", {"metadata": metadata, "status": status})
        assert apiserver._others(kube, "https://127.0.0.99:6443") == {"https://127.0.0.9:6443"}


def test_http_at_a_port_of_its_own_is_named_and_is_no_lost_quorum(etcd, monkeypatch):
    cluster = etcd(0)
    node = cluster.node()
    cluster.overrides = {"listen-client-http-urls": unused_url()}
    node.start(cluster.initial_cluster(), "new")
    wait_until("a write", lambda: node.ctl("put", "Kubernetes", "is served"), 30)
    be_on(node, monkeypatch)
    seen = Host("any")
    observer._survey(seen)

    def as_seen(host):
        host.survey, host.survey_error = seen.survey, seen.survey_error
        host.etcd.settings.update(cluster.overrides)

    asked = modelled("stacked", 3).odd(ALL, as_seen)
    assert "restore.yml" not in " ".join(map(str, asked.play("health").plan().conditions))
    for each in (
        asked.add(4),
        asked.play("restore", restore_from="survivor", restore_confirm="kubernetes-ca"),
    ):
        assert "with --listen-client-http-urls" in each.plan().refusals[0]
