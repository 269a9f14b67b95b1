"""The guards of etcd_learner_add and etcd_member_remove, and the move of leadership."""

import pytest

from plugins.module_utils._contract.errors import Refused, Unreachable
from plugins.module_utils._etcd import membership
from plugins.module_utils._etcd.client import Client
from plugins.module_utils._system.wait import Deadline
from tests.integration.etcd_cluster import unused_url
from tests.lab.shell import wait_until

one_version = pytest.mark.parametrize("version", ["3.5.30"])


def refused(result, text):
    assert result.get("failure") == "refused" and text in result["msg"] and not result["changed"], result


def test_a_fresh_cluster_takes_a_learner_and_gives_up_its_leader(etcd, module):
    cluster = etcd(3)
    access, newcomer = cluster.access(unused_url(), *cluster.nodes), unused_url()

    # For its first 5 s, the cluster answers "unhealthy cluster".
    added = module("etcd_learner_add", access, peer_urls=[newcomer])
    assert cluster[0].members()[newcomer] == (added["member_id"], True)
    assert f"{added['member_id']}={newcomer}" in added["initial_cluster"].split(",")
    refused(module("etcd_learner_add", access, peer_urls=[unused_url()]), f"holds the slot: {newcomer}")
    assert module("etcd_member_remove", access, peer_urls=[newcomer], only_learner=True)["changed"]

    leader, (other, preferred) = cluster.leader(), cluster.followers()
    refused(module("etcd_member_remove", access, name=leader.name, only_learner=True), "is a voter")
    assert cluster.leader() is leader
    removed = module(
        "etcd_member_remove", access, member_id="0x" + leader.id.upper(), prefer_leaders=[preferred.name]
    )
    assert removed["changed"] and removed["leader_moved"], removed
    assert set(preferred.members()) == {other.peer_url, preferred.peer_url}
    assert f"{preferred.status()['leader']:x}" == preferred.id


def test_with_one_of_three_down_only_that_one_may_go(etcd, module):
    cluster = etcd(3)
    leader, (dead, other) = cluster.leader(), cluster.followers()
    access, before = cluster.access(dead, other), leader.members()
    dead.kill()

    refused(module("etcd_learner_add", access, peer_urls=[unused_url()]), f"a voter is down: {dead.name}")
    for check in (True, False):
        refused(module("etcd_member_remove", access, check=check, name=leader.name), "no majority")
    assert leader.members() == before and cluster.leader() is leader

    removed = module("etcd_member_remove", access, peer_urls=[dead.peer_url])
    assert removed["changed"] and not removed["leader_moved"], removed
    assert set(leader.members()) == {leader.peer_url, other.peer_url}

    other.kill()
    wait_until("the leader to step down", lambda: not leader.status().get("leader"), 10)
    refused(module("etcd_member_remove", cluster.access(), name=other.name, timeout=1), "restore.yml")


@one_version
def test_a_live_voter_stays_while_another_is_down_even_if_only_its_peers_reach_it(etcd, module):
    cluster = etcd(0)
    nodes = [cluster.node() for _ in range(5)]
    hidden = nodes[4]
    hidden.advertised_url = unused_url()
    cluster.bootstrap()
    if cluster.leader() is not hidden:
        cluster.leader().ctl("move-leader", hidden.id)
    access = cluster.access(nodes[0])
    refused(module("etcd_member_remove", access, name=hidden.name), "Leadership cannot be moved")

    nodes[3].kill()
    refused(module("etcd_member_remove", access, name=hidden.name), "is alive")
    refused(module("etcd_member_remove", cluster.access(), name=nodes[0].name), "is alive")
    assert len(hidden.members()) == 5


@one_version
def test_requests_that_make_no_sense_are_refused(etcd, module):
    cluster, stranger = etcd(1), etcd(1)
    only, access = cluster[0], cluster.access()
    before = only.members()
    # In check mode and never started, so that nothing is sent to the address.
    refused(
        module("etcd_learner_add", access, check=True, peer_urls=["https://m2.invalid:2380"]), "is loopback"
    )
    refused(
        module("etcd_learner_add", access, check=True, peer_urls=["https://0.0.0.0:2380"]), "to listen on"
    )
    for options, text in [
        ({"peer_urls": [unused_url()], "name": only.name}, "is taken"),
        ({"peer_urls": [unused_url()], "name": "a=b"}, "cannot stand in"),
        ({"peer_urls": [only.peer_url, unused_url()]}, "only in part"),
        ({"peer_urls": ["https://127.0.0.77"]}, "https://HOST:PORT"),
        ({"peer_urls": [unused_url()], "endpoints": [only.url, stranger[0].url]}, "different etcd clusters"),
        ({"peer_urls": [unused_url()], "run_id": "ended"}, "lock is gone"),
    ]:
        refused(module("etcd_learner_add", access, **options), text)
    refused(module("etcd_promote", access, peer_urls=[unused_url()]), "No member has")
    refused(module("etcd_member_remove", access, name=only.name), "last voter")
    refused(module("etcd_member_remove", access, name=""), "not by an empty one")
    refused(module("etcd_member_remove", access, member_id=only.name), "no member ID")
    assert "mutually exclusive" in module("etcd_member_remove", access, name="a", member_id="b")["msg"]
    assert only.members() == before == cluster[0].members()
    assert not membership.move_leader_away([only.url], cluster.tls, only.id, Deadline(10))

    learner = cluster.add_learner(start=False)
    refused(module("etcd_member_remove", access, peer_urls=[only.peer_url, learner.peer_url]), "several")
    refused(module("etcd_member_remove", access, name=only.name), "last voter")


@one_version
def test_a_loopback_newcomer_is_refused_by_a_member_with_a_real_address(etcd, module):
    cluster = etcd(1)
    # A lone member never dials its own peer URL.
    cluster[0].ctl("member", "update", cluster[0].id, "--peer-urls=https://m1.invalid:2380")
    result = module("etcd_learner_add", cluster.access(), check=True, peer_urls=[unused_url()])
    refused(result, "new member's peer URL is loopback")


@one_version
def test_a_reply_lost_after_each_change_ends_as_success(etcd, monkeypatch):
    def losing(name):
        real = getattr(Client, name)

        def call(*arguments):
            real(*arguments)
            lost.append(name)
            raise Unreachable("the reply was lost")

        return call

    lost, calls = [], ["add_learner", "promote", "transfer_leadership", "remove"]
    for name in calls:
        monkeypatch.setattr(Client, name, losing(name))
    cluster = etcd(1)
    old, new = cluster[0], cluster.node()
    access = [old.url], cluster.tls

    added = membership.add_learner(*access, [new.peer_url], Deadline(30), name=new.name)
    assert added["changed"] and old.members()[new.peer_url] == (added["member_id"], True)
    new.start(added["initial_cluster"])
    assert membership.promote(*access, [new.peer_url], Deadline(30))["changed"]
    assert membership.remove(*access, Deadline(30), name=old.name)["changed"]
    assert new.members() == {new.peer_url: (added["member_id"], False)}
    assert lost == calls


def test_leadership_moves_only_from_the_leader_and_only_to_a_healthy_voter(etcd):
    cluster = etcd(3)
    leader, (second, third) = cluster.leader(), cluster.followers()

    def move(node, prefer=()):
        return membership.move_leader_away([second.url], cluster.tls, node.id, Deadline(20), prefer)

    assert not move(second) and cluster.leader() is leader
    assert move(leader, [third.id]) and cluster.leader() is third
    leader.kill()
    assert move(third, [leader.name]) and cluster.leader() is second
    third.kill()
    with pytest.raises(Refused, match="no quorum"):
        move(second)
