"""A member's whole life, through the four modules."""

from plugins.module_utils._etcd.datadir import identity


def test_grow_from_one_member_and_shrink_to_the_newcomer(etcd, module):
    cluster = etcd(1)
    old, new = cluster[0], cluster.node()
    old.ctl("put", "kept", "yes")
    alone = old.members()
    joining = {"peer_urls": [new.peer_url]}

    planned = module("etcd_learner_add", cluster.access(old), check=True, name=new.name, **joining)
    assert planned["changed"], planned
    assert old.members() == alone

    added = module("etcd_learner_add", cluster.access(old), name=new.name, **joining)
    assert added["changed"] and added["is_learner"], added
    assert old.members()[new.peer_url] == (added["member_id"], True)
    assert added["initial_cluster"] == planned["initial_cluster"] == cluster.initial_cluster()
    assert new.peer_url in added["diff"]["after"] and new.peer_url not in added["diff"]["before"]

    again = module("etcd_learner_add", cluster.access(old), name=new.name, peer_urls=[new.peer_url + "/"])
    assert not again["changed"] and again["initial_cluster"] == added["initial_cluster"], again

    new.start(added["initial_cluster"])
    new.await_serving()
    learner_first = cluster.access(new, old)
    info = module("etcd_info", learner_first)
    assert [(m["name"], m["is_learner"], m["healthy"], m["member_ids"] is None) for m in info["members"]] == [
        ("m1", False, True, False),
        ("m2", True, True, True),
    ]
    assert "is a learner" in module("etcd_info", cluster.access(new))["msg"]
    assert identity(new.data_dir) == {"cluster_id": info["cluster_id"], "member_id": added["member_id"]}

    assert module("etcd_promote", learner_first, check=True, **joining)["changed"]
    assert old.members()[new.peer_url] == (added["member_id"], True)
    promoted = module("etcd_promote", learner_first, **joining)
    assert promoted["changed"], promoted
    assert old.members()[new.peer_url] == (added["member_id"], False)
    for name in ("etcd_promote", "etcd_learner_add"):
        again = module(name, learner_first, **joining)
        assert not again["changed"] and not again["failed"], again
    assert again["is_learner"] is False

    planned = module("etcd_member_remove", cluster.access(old), check=True, name=old.name)
    assert planned["changed"] and planned["leader_moved"], planned
    assert cluster.leader() is old and len(old.members()) == 2

    removed = module("etcd_member_remove", cluster.access(old), name=old.name)
    assert removed["changed"] and removed["leader_moved"], removed
    assert list(new.members()) == [new.peer_url]
    assert new.ctl("get", "kept", "--print-value-only") == "yes\n"

    again = module("etcd_member_remove", cluster.access(old, new), name=old.name)
    assert not again["changed"] and not again["failed"], again


def test_a_voter_that_sends_nothing_is_not_taken_for_connected(etcd, module):
    """Its connections stay open, so etcd's own gauge goes on counting it."""
    cluster = etcd(3)
    silent = cluster.followers()[0]
    access, silent_id = cluster.access(cluster.leader()), silent.id
    silent.freeze()
    members = module("etcd_info", access)["members"]
    assert [silent_id in member["active_peers"] for member in members if member["healthy"]] == [False, False]
