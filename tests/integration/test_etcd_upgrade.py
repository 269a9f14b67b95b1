"""What the table of releases says of etcd, against the real programs."""

import contextlib
import re

import pytest

from plugins.module_utils._contract import releases
from plugins.module_utils._contract.errors import Refused, TimedOut
from plugins.module_utils._etcd import stored, v2_log, v2_store
from plugins.module_utils._etcd.client import Member
from plugins.module_utils._system import lock as _lock
from plugins.module_utils._system.https import Https
from plugins.plugin_utils._goals.upgrade import etcd_flags
from plugins.plugin_utils._input.versions import Version
from tests.integration.etcd_cluster import VERSIONS
from tests.integration.scaffold import be_on
from tests.lab import programs
from tests.lab.shell import run, wait_until

LAST_3_5 = str(Version(*releases.ETCD[6].hop))
NEWER = VERSIONS[2:]
on_3_5 = pytest.mark.parametrize("version", [LAST_3_5])


def flags_of(version):
    text = run("sh", "-c", '"$0" --help 2>&1', programs.etcd(version) / "etcd")
    return dict(re.findall(r"(?m)^ +--([\w-]+)(?: '([^'\n]*)')?", text))


def hops_to(version):
    return [each for each in NEWER if Version.parse(each) <= Version.parse(version)]


@pytest.mark.parametrize("version", NEWER)
def test_each_flag_that_goes_is_in_the_table_or_has_a_successor(version):
    before, after = flags_of([LAST_3_5, *hops_to(version)][-2]), flags_of(version)
    gone = {flag for flag in before if flag not in after and not flag.startswith("experimental-")}
    assert gone <= set(releases.etcd(version)[-1].removed_flags)
    for flag in (each for each in before if each.startswith("experimental-")):
        moved = etcd_flags.changes({flag: ["false"]}, Version.parse(version))
        assert moved[flag] == [] and set(moved) - {flag} <= set(after)


@pytest.mark.parametrize("version", NEWER)
def test_members_go_there_one_by_one_with_their_flags(etcd, version, monkeypatch):
    kubeadms = {
        "experimental_initial_corrupt_check": "true",
        "experimental_watch_progress_notify_interval": "5s",
    }
    gates = dict.fromkeys(releases.ETCD_GATES, "true")
    cluster = etcd(0, snapshot_count=2000, enable_v2="false", v2_deprecation="not-yet", **kubeadms, **gates)
    cluster.programs = programs.etcd(LAST_3_5)
    nodes = [cluster.node() for _ in range(3)]
    cluster.bootstrap()[0].ctl("put", "kept", "since 3.5")
    for hop in hops_to(version):
        flags = {name: [value] for name, value in cluster.flags.items()}
        flags |= etcd_flags.changes(flags, Version.parse(hop))
        cluster.programs, cluster.flags = programs.etcd(hop), {k: v[0] for k, v in flags.items() if v}
        for node in nodes:
            if releases.etcd(hop)[-1].leaves_v2_log:
                own, revision = be_on(node, monkeypatch), node.status()["header"]["revision"]
                v2_log.leave_behind(240)
                assert (v2_log.last_request(own), node.status()["header"]["revision"]) == (0, revision)
            node.kill()
            node.start(cluster.initial_cluster())
            wait_until(f"a write at {hop}", lambda: node.ctl("put", hop, node.name))  # noqa: B023
        wait_until("the cluster's version", lambda: f'"etcdcluster":"{hop[:3]}' in get(nodes[0], "/version"))  # noqa: B023
    assert "since 3.5" in nodes[0].ctl("get", "kept")
    enabled = re.findall(r'etcd_server_feature_enabled\{name="(\w+)".*\} 1', get(nodes[0], "/metrics"))
    assert set(releases.ETCD_GATES.values()) <= set(enabled)


def get(node, path, method="GET"):
    with contextlib.closing(Https(node.url, node.cluster.tls)) as https:
        return https.request(method, path, None, timeout=10).text


@on_3_5
@pytest.mark.parametrize(("count", "timeout"), [(500, 60), (10**8, 1)])
def test_the_v2_requests_in_the_log_are_left_behind_or_named(etcd, monkeypatch, count, timeout):
    own = be_on(etcd(1, snapshot_count=count)[0], monkeypatch)
    assert v2_log.last_request(own)
    if count == 500:
        assert [v2_log.leave_behind(timeout) for _ in "12"] == [{"changed": True}, {"changed": False}]
    else:
        with pytest.raises(TimedOut, match="would not start here, for a v2 request"):
            v2_log.leave_behind(timeout)


@pytest.fixture
def check(monkeypatch, tmp_path):
    def on(node, etcdutl=LAST_3_5):
        be_on(node, monkeypatch)
        monkeypatch.setattr(v2_store, "_etcdutl", lambda: str(programs.etcd(etcdutl) / "etcdutl"))
        return v2_store.require_ready(3)

    monkeypatch.setattr(_lock, "DIRECTORY", tmp_path)
    return on


def restart(node, **flags):
    node.kill()
    node.cluster.overrides = flags
    node.start()
    wait_until("a write", lambda: node.ctl("put", "a", "b"))


@on_3_5
def test_v2_data_is_found_in_the_log_and_in_the_store_until_it_is_cleared(etcd, check):
    node = etcd(1, enable_v2="true")[0]
    orphan = node.data_dir / "member/snap/db.tmp.1"
    orphan.write_text("a defragmentation is under way")
    assert check(node) == {"changed": False}
    get(node, "/v2/keys/old?value=1", "PUT")
    with pytest.raises(Refused, match=r"in WAL records\. To clear the log"):
        check(node)
    assert orphan.exists()
    restart(node, **{"snapshot-count": "1"})
    with pytest.raises(Refused, match=r"in v2store\. Migrate or delete"):
        check(node)
    get(node, "/v2/keys/old", "DELETE")
    restart(node, **{"snapshot-count": "1", "enable-v2": "false"})
    assert check(node) == {"changed": False}
    node.cluster.programs, node.cluster.flags = programs.etcd(NEWER[0]), {}
    restart(node)


@on_3_5
def test_an_etcdutl_that_does_not_read_the_log_is_refused(etcd, check):
    with pytest.raises(Refused, match="too old to check etcd's log"):
        check(etcd(1)[0], etcdutl="3.5.16")


@on_3_5
def test_a_member_that_only_the_database_lists_is_named(etcd, check, monkeypatch):
    listed = stored.members
    monkeypatch.setattr(stored, "members", lambda path: [*listed(path), Member("dead", "", [], [], False)])
    with pytest.raises(TimedOut, match="it differs in dead"):
        check(etcd(1)[0])
