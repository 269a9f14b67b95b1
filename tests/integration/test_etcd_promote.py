"""etcd_promote against learners that etcd itself would promote."""

import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from tests.integration.etcd_cluster import unused_url
from tests.lab.shell import wait_until

one_version = pytest.mark.parametrize("version", ["3.5.30"])


def await_probes(cluster):
    """Until each of two members reports that it has reached the other's peer URL."""

    def reached(node):
        with requests.Session() as session:
            session.trust_env = False
            tls = cluster.tls
            page = session.get(f"{node.url}/metrics", verify=tls.ca, cert=(tls.cert, tls.key), timeout=5).text
        return any(map(float, re.findall(r"peer_round_trip_time_seconds_sum\S+ (\S+)", page)))

    wait_until("the members' probes", lambda: all(map(reached, cluster.nodes)), 30)


def times_out(module, cluster, pattern, **options):
    voter, learner = cluster.nodes
    result = module(
        "etcd_promote", cluster.access(), peer_urls=[learner.peer_url], **{"timeout": 0.5, **options}
    )
    assert result.get("failure") == "timeout" and re.search(pattern, result["msg"]), result
    assert voter.members()[learner.peer_url][1], "it is no longer a learner"
    assert voter.ctl("put", "still", "serving") == "OK\n"


def test_each_unfit_learner_is_named_and_stays_a_learner(etcd, module):
    cluster = etcd(1, relayed=True)
    voter, learner = cluster[0], cluster.add_learner(relayed=True, start=False)
    times_out(module, cluster, "never started", follow_progress=True)

    learner.start(cluster.initial_cluster())
    learner.await_serving()
    await_probes(cluster)

    # It has synced, and still gets every entry, but nothing that it sends arrives.
    voter.relay.drop_inbound = learner.relay.drop_outbound = True
    times_out(module, cluster, "hears nothing from the learner", follow_progress=True)

    voter.relay.block()
    learner.relay.block()
    times_out(
        module, cluster, r"behind by [1-9]\d* entries \(it has applied \d+ of \d+\)", follow_progress=True
    )

    learner.kill()
    times_out(module, cluster, "learner is unreachable.*Connection refused")


@one_version
def test_a_learner_that_syncs_but_cannot_be_reached_at_its_peer_url_is_not_promoted(etcd, module):
    # With Kubespray's timing, etcd takes longest to notice a connection that hangs.
    cluster = etcd(1, heartbeat_interval=250, election_timeout=5000)
    learner = cluster.add_learner(relayed=True, start=False)
    learner.relay.block()
    learner.start(cluster.initial_cluster())
    learner.await_serving()
    times_out(module, cluster, f"m1 .* has no proven raft link to {learner.peer_url}", timeout=11)
    wait_until("the learner to sync", lambda: "serving" in learner.ctl("get", "still", "--consistency=s"), 10)


@one_version
def test_no_promotion_while_a_voter_is_down(etcd, module):
    cluster = etcd(3)
    leader, (dead, _) = cluster.leader(), cluster.followers()
    learner = cluster.add_learner()
    dead.kill()
    result = module("etcd_promote", cluster.access(), peer_urls=[learner.peer_url])
    assert result["failure"] == "refused" and f"a voter is down: {dead.name}" in result["msg"], result
    assert leader.members()[learner.peer_url][1]


def receiving_learner(cluster, megabytes, bytes_per_second):
    voter = cluster[0]
    cluster.fill(megabytes)
    # A restart drops the log, so that the learner needs the whole database.
    voter.kill()
    voter.start()
    voter.await_serving()
    learner = cluster.add_learner(relayed=True, start=False)
    learner.relay.bytes_per_second = bytes_per_second
    learner.start(cluster.initial_cluster())
    return learner


@one_version
def test_follow_progress_gives_up_on_a_learner_that_hangs_while_the_database_arrives(etcd, module):
    cluster = etcd(1, snapshot_count=5)
    learner = receiving_learner(cluster, 6, 50_000)
    wait_until("the database to begin to arrive", lambda: list(learner.data_dir.glob("member/snap/tmp*")), 60)
    learner.freeze()
    times_out(
        module, cluster, "being sent the database, but has gone silent", timeout=4, follow_progress=True
    )


@one_version
def test_follow_progress_outlasts_the_timeout_while_the_database_arrives(etcd, module):
    cluster = etcd(1, snapshot_count=5)
    voter, learner = cluster[0], receiving_learner(cluster, 12, 1_200_000)
    times_out(module, cluster, "still receiving the database", timeout=2)

    start = time.monotonic()
    result = module(
        "etcd_promote", cluster.access(), peer_urls=[learner.peer_url], timeout=4, follow_progress=True
    )
    assert result["changed"] and time.monotonic() - start > 4, result
    assert voter.members()[learner.peer_url] == (learner.id, False)


@one_version
def test_follow_progress_outlasts_the_timeout_while_the_log_is_replayed(etcd, module):
    cluster = etcd(1, relayed=True)
    voter = cluster[0]
    cluster.fill(80)
    learner = cluster.add_learner(relayed=True, start=False)
    # What the sockets buffer shows as no progress, so it must drain well within the time-out.
    voter.relay.bytes_per_second = learner.relay.bytes_per_second = 4_000_000
    learner.start(cluster.initial_cluster())

    start = time.monotonic()
    result = module(
        "etcd_promote", cluster.access(), peer_urls=[learner.peer_url], timeout=15, follow_progress=True
    )
    assert result.get("changed") and time.monotonic() - start > 15, result


@one_version
def test_new_writes_are_no_progress_for_a_learner_that_cannot_be_asked(etcd, module):
    cluster = etcd(1)
    learner = cluster.add_learner(start=False)
    learner.advertised_url = unused_url()
    learner.start(cluster.initial_cluster())
    learner.await_serving()
    done = threading.Event()

    def write():
        """Returns whether the module gave up while writes still came."""
        for _ in range(300):
            cluster[0].ctl("put", "busy", stdin="x" * 200_000)
            if done.wait(0.05):
                return True
        return False

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        options = {"endpoints": [cluster[0].url], "timeout": 3, "follow_progress": True}
        times_out(module, cluster, "learner is unreachable", **options)
        done.set()
    assert writing.result()
