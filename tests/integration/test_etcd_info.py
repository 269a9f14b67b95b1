import pytest

from plugins.module_utils._etcd.survey import survey
from tests.integration.etcd_cluster import make_pki, unused_url
from tests.lab.shell import wait_until

one_version = pytest.mark.parametrize("version", ["3.5.30"])


def test_three_members_then_one_silent_then_no_quorum(etcd, module, version, monkeypatch):
    cluster = etcd(3)
    ids = [node.id for node in cluster.nodes]
    cluster[0].ctl("put", "key", "value")
    wait_until("all links", lambda: all(len(m["active_peers"]) == 2 for m in seen(cluster)["members"]), 10)

    monkeypatch.setenv("HTTPS_PROXY", unused_url())
    info = module("etcd_info", cluster.access(unused_url(), cluster[2]), check=True)
    monkeypatch.delenv("HTTPS_PROXY")
    assert (info["changed"], info["leader"], info["alarms"]) == (False, cluster.leader().id, [])
    for node, member in zip(cluster.nodes, info["members"], strict=True):
        status = node.status()
        assert 0 < member.pop("db_size_in_use") <= member.pop("db_size")
        assert 0 < member.pop("applied_index") <= member.pop("raft_index") <= status["raftIndex"]
        assert member.pop("revision") in (1, 2)
        assert member == {
            "id": node.id,
            "name": node.name,
            "peer_urls": [node.peer_url],
            "client_urls": [node.url],
            "is_learner": False,
            "is_leader": node.id == info["leader"],
            "started": True,
            "reachable": True,
            "healthy": True,
            "error": "",
            "version": version,
            "cluster_id": f"{status['header']['cluster_id']:x}",
            "member_ids": sorted(ids),
            "quota": 2 << 30,
            "active_peers": sorted(set(ids) - {node.id}),
        }

    leader, (silent, other) = cluster.leader(), cluster.followers()
    silent.freeze()
    members = {member["name"]: member for member in seen(cluster, silent, other)["members"]}
    assert [members[node.name]["healthy"] for node in (leader, other, silent)] == [True, True, False]
    assert "timed out" in members[silent.name]["error"]
    assert [members[silent.name][key] for key in ("db_size", "member_ids", "active_peers")] == [None] * 3

    silent.kill()
    other.kill()
    assert not any(member["healthy"] for member in seen(cluster)["members"])
    wait_until("the leader to step down", lambda: not leader.status().get("leader"), 10)
    info = module("etcd_info", cluster.access())
    assert info["leader"] is None
    assert [(m["name"], m["error"]) for m in info["members"] if m["reachable"]] == [
        (leader.name, f"{leader.url} has no leader")
    ]


def seen(cluster, *first):
    return survey(cluster.access(*first)["endpoints"], cluster.tls, 10)


@one_version
def test_another_member_at_the_advertised_address_is_not_taken_for_it(etcd, module):
    cluster = etcd(0)
    first, second = cluster.node(), cluster.node()
    second.advertised_url = first.url
    cluster.bootstrap()
    member = module("etcd_info", cluster.access(first))["members"][1]
    assert not member["reachable"] and f"answers as member {first.id}" in member["error"]
    assert module("etcd_info", cluster.access(first, second))["members"][1]["healthy"]


@one_version
def test_wrong_access_is_explained(etcd, module, tmp_path):
    cluster = etcd(1)
    foreign = make_pki(tmp_path)
    for options, failure, text in [
        ({"ca_cert": foreign.ca}, "unreachable", "certificate verify failed"),
        ({"client_cert": foreign.cert, "client_key": foreign.key}, "unreachable", cluster[0].url),
        ({"endpoints": [unused_url()]}, "unreachable", "Connection refused"),
        ({"endpoints": [cluster[0].url.replace("https", "http")]}, "unreachable", "no https:// URL"),
        ({"endpoints": [cluster[0].peer_url]}, "unreachable", "etcd's client port"),
        ({"endpoints": []}, "refused", "endpoints is empty"),
        ({"endpoints": [cluster[0].url.removeprefix("https://")]}, "refused", "https://HOST:PORT"),
        ({"ca_cert": str(tmp_path / "absent")}, "refused", "no file that this user can read"),
        ({"client_key": "-----BEGIN PRIVATE KEY-----"}, "refused", "not its content"),
        ({"timeout": 0}, "refused", "above zero"),
    ]:
        result = module("etcd_info", cluster.access(), **options)
        assert result["failure"] == failure and text in result["msg"], result


def test_gateway_off_and_authentication_on_are_named(etcd, module):
    result = module("etcd_info", etcd(1, enable_grpc_gateway="false").access())
    assert result["failed"] and "--enable-grpc-gateway=true" in result["msg"]

    cluster = etcd(1)
    for command in ("user add root:test-only", "user grant-role root root", "auth enable"):
        cluster[0].ctl(*command.split())
    result = module("etcd_info", cluster.access())
    assert result["failed"] and "own authentication" in result["msg"]


@one_version
def test_a_ca_that_is_an_intermediate_of_a_company_root(etcd, module, tmp_path):
    cluster = etcd(0)
    cluster.tls = make_pki(tmp_path, intermediate=True)
    cluster.node()
    info = module("etcd_info", cluster.bootstrap().access())
    assert [member["healthy"] for member in info.get("members", ())] == [True], info["msg"]
