from pathlib import Path

import pytest

from tests import checks
from tests.lab.ansible import play
from tests.lab.node import Node

PLAYS = Path(__file__).parents[1]
POLICY = "/etc/kubernetes/audit/policy.yaml"
SERVERS, MEMBERS = ("cp1", "cp2"), ("etcd2", "etcd3")
ALL_AT_ONCE = "100%"


def succeeded(outcome):
    assert outcome.status == 0, outcome
    return outcome.output


def stop_and_wipe(*names):
    for name in names:
        Node(name).run("sh", "-c", "systemctl stop etcd && rm -rf /var/lib/etcd/member")


def test_the_servers_have_the_flags_the_mount_and_the_file():
    for name in SERVERS:
        assert checks.flags(name)["audit-policy-file"] == POLICY
        assert (
            "deletecollection"
            in checks.host(name).file(f"/proc/{checks.pid(name)}/root{POLICY}").content_string
        )
        assert "deletecollection" not in Node(name).run("journalctl", "--grep=Invoked with")


@pytest.mark.parametrize("batch", [ALL_AT_ONCE, 1])
def test_a_bad_file_is_rolled_back_and_the_other_server_is_not_touched(batch):
    before = {name: checks.pid(name) for name in SERVERS}
    with checks.load(f"roles-bad-file-{batch == 1}"):
        outcome = play(
            PLAYS / "apiserver.yml", batch=batch, apiserver_files={POLICY: "no policy"}, apiserver_settle=5
        )
    assert outcome.status == 2 and "rolled back" in outcome.output, outcome
    assert sum(checks.pid(name) == pid for name, pid in before.items()) == 1
    assert all("deletecollection" in checks.host(name).file(POLICY).content_string for name in SERVERS)


def test_bad_variables_are_named_before_any_change():
    assert (
        "etcd_member_state must be one of"
        in play(PLAYS / "members.yml", batch=1, etcd_member_state="gone").output
    )
    outcome = play(PLAYS / "apiserver.yml", batch=1, apiserver_mounts={"logs": {"path": "/logs"}})
    assert "cp1: In the mounts, give the mount logs a hostPath" in outcome.output, outcome


@pytest.mark.parametrize("batch", [ALL_AT_ONCE, 1])
def test_two_members_leave_and_join_again(batch):
    succeeded(play(PLAYS / "members.yml", "--check", batch=batch, etcd_member_state="absent"))
    checks.assert_voters("etcd1", *MEMBERS)
    succeeded(play(PLAYS / "members.yml", batch=batch, etcd_member_state="absent"))
    checks.assert_voters("etcd1")
    stop_and_wipe(*MEMBERS)
    if batch == ALL_AT_ONCE:
        outcome = play(PLAYS / "members.yml", batch=batch, forget_to_start=True, etcd_member_timeout=3)
        for phrase in ("its learner is removed again", "never started", "was not touched"):
            assert phrase in outcome.output, outcome
        checks.assert_voters("etcd1")
    succeeded(play(PLAYS / "members.yml", batch=batch))
    checks.assert_voters("etcd1", *MEMBERS)
    assert succeeded(play(PLAYS / "members.yml", batch=batch)).count("changed=0") == 2
    checks.await_serving(*SERVERS)
