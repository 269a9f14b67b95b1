"""Data directories that a restore builds, judged by real etcd."""

import base64
import json
import resource
import shutil
import tracemalloc

import pytest

from plugins.module_utils._contract.errors import QuorateError, Refused
from plugins.module_utils._etcd import datadir, snapshot
from plugins.module_utils._etcd.storage import wal
from plugins.module_utils._etcd.storage.protobuf import encode
from plugins.module_utils._restore import restore
from plugins.module_utils._system import workspace
from plugins.module_utils._system.https import Https
from tests import etcd_files
from tests.integration.etcd_cluster import VERSIONS
from tests.lab import programs
from tests.lab.shell import LabError, run, wait_until

BUMP = 1_000_000_000
QUICK = {"heartbeat_interval": 30, "election_timeout": 300}
# The database is then written only when etcd starts or stops, so a kill leaves all else in the log.
UNFLUSHED = {"backend_batch_interval": "1h", **QUICK}
every_version = pytest.mark.parametrize("version", ["3.5.16", *VERSIONS])
one_version = pytest.mark.parametrize("version", ["3.5.30"])


def b64(text):
    return base64.b64encode(text.encode()).decode()


def call(node, path, **body):
    https = Https(node.url, node.cluster.tls)
    try:
        return https.request("POST", f"/v3/{path}", body, timeout=20).json()
    finally:
        https.close()


def put(key, value, **more):
    return {"request_put": {"key": b64(key), "value": b64(value), **more}}


def unchanged_since(key, revision):
    return [{"key": b64(key), "target": "MOD", "result": "EQUAL", "mod_revision": revision}]


def write(node, *operations, compare=()):
    reply = call(node, "kv/txn", compare=list(compare), success=list(operations))
    assert reply.get("succeeded"), reply
    return int(reply["header"]["revision"])


def everything(node):
    return call(node, "kv/range", key=b64("\0"), range_end=b64("\0")).get("kvs", [])


def values(node):
    return {
        base64.b64decode(kv["key"]).decode(): base64.b64decode(kv["value"]).decode()
        for kv in everything(node)
    }


def revision(node):
    return node.status()["header"]["revision"]


def kv_hash(node):
    reply = json.loads(node.ctl("endpoint", "hashkv", "-w", "json"))[0]["HashKV"]
    return reply["hash"], reply["compact_revision"], reply["header"]["revision"]


def tool_for(node):
    """The lab's etcd 3.4 is too old to bump a revision."""
    own = node.cluster.programs / "etcdutl"
    return str(own if own.exists() else programs.etcd("3.5.30") / "etcdutl")


def build(source, node, peer_url=None):
    restore.build(
        tool_for(node), str(source), node.data_dir, node.name, [peer_url or node.peer_url], BUMP, 120
    )


def start(node):
    node.start()
    node.await_serving()
    return node


def stop(node):
    node.process.terminate()
    node.process.wait(30)


def saved(node, directory):
    snapshot.save(node.url, node.cluster.tls, directory / "snapshot.db", 10)
    return directory / "snapshot.db"


@every_version
def test_a_snapshot_becomes_a_cluster_that_others_can_join(etcd, tmp_path):
    old = etcd(1, **QUICK)
    lease = call(old[0], "lease/grant", TTL=3600)["ID"]
    write(old[0], put("leased", "yes", lease=lease), put("large", "x" * 1_000_000))
    for batch in range(50):
        write(old[0], *(put(f"many/{batch % 40}/{n}", "v" * (n * 7 % 900 + 1)) for n in range(120)))
    old[0].ctl("del", "--prefix", "many/3")
    gone = old.add_learner(start=False)
    old[0].ctl("member", "remove", old[0].members()[gone.peer_url][0])
    old.add_learner(start=False)
    before, last = everything(old[0]), revision(old[0])
    call(old[0], "maintenance/alarm", action="ACTIVATE", memberID="7", alarm="NOSPACE")
    assert "NOSPACE" in old[0].ctl("alarm", "list")
    source = saved(old[0], tmp_path)
    old.close()

    new = etcd(0, **QUICK)
    node = new.node()
    build(source, node)
    built = datadir.identity(node.data_dir)
    start(node)
    assert len(before) > 3000 and everything(node) == before
    assert revision(node) == last + BUMP
    assert node.members() == {node.peer_url: (built["member_id"], False)}
    assert f"{node.status()['header']['cluster_id']:x}" == built["cluster_id"]
    assert built["cluster_id"] != datadir.identity(old[0].data_dir)["cluster_id"]
    assert node.ctl("alarm", "list") == ""
    assert call(node, "lease/timetolive", ID=lease, keys=True)["keys"] == [b64("leased")]
    with pytest.raises(LabError, match="has been compacted"):
        node.ctl("watch", "large", f"--rev={last}")

    learner = new.add_learner()
    wait_until("the promotion", lambda: node.ctl("member", "promote", learner.id), 30)
    node.ctl("lease", "revoke", f"{int(lease):x}")
    assert everything(learner) == everything(node) == [kv for kv in before if kv["key"] != b64("leased")]
    assert kv_hash(learner) == kv_hash(node)

    # Emptying the tree makes bbolt merge every page that the restore wrote.
    node.ctl("del", "--prefix", "many/")
    node.ctl("compact", "--physical", str(revision(node)))
    new.close()
    node.start()
    start(learner)
    assert list(values(node)) == list(values(learner)) == ["large"]
    assert revision(node) == last + BUMP + 2


@every_version
def test_a_killed_survivor_keeps_the_writes_that_only_its_log_holds(etcd):
    old = etcd(3, **UNFLUSHED)
    leader = old.leader()
    survivor, behind = old.followers()
    # etcd 3.5 flushes when an alarm ends, so this comes first.
    call(leader, "maintenance/alarm", action="ACTIVATE", memberID="7", alarm="NOSPACE")
    assert "space exceeded" in call(leader, "kv/put", key=b64("rejected"), value=b64("!"))["message"]
    call(leader, "maintenance/alarm", action="DEACTIVATE", memberID="7", alarm="NOSPACE")
    last = write(leader, put("counter", "0"))
    behind.kill()
    lease = call(leader, "lease/grant", TTL=3600)["ID"]
    write(leader, put("leased", "yes", lease=lease))
    for number in range(1, 4):
        last = write(leader, put("counter", str(number)), compare=unchanged_since("counter", last))
    nested = {"compare": unchanged_since("counter", last), "success": [put("nested", "yes")]}
    write(leader, {"request_txn": nested})
    stale = call(leader, "kv/txn", compare=unchanged_since("counter", last - 1), success=[put("stale", "!")])
    assert not stale.get("succeeded")
    last = write(leader, put("acknowledged", "last"))
    call(leader, "maintenance/alarm", action="ACTIVATE", memberID="7", alarm="NOSPACE")
    call(leader, "kv/put", key=b64("rejected"), value=b64("!"))
    old.close()

    ahead, lagging = (restore.progress(str(node.data_dir)) for node in (survivor, behind))
    assert ahead["revision"] < last
    assert (ahead["term"], ahead["index"]) > (lagging["term"], lagging["index"])
    node = etcd(0, **QUICK).node()
    run(
        *(tool_for(node), "snapshot", "restore", survivor.data_dir / "member/snap/db", "--skip-hash-check"),
        *(
            f"--data-dir={node.data_dir}",
            f"--name={node.name}",
            f"--initial-cluster={node.name}={node.peer_url}",
        ),
        f"--initial-advertise-peer-urls={node.peer_url}",
    )
    start(node).ctl("alarm", "disarm")
    assert "acknowledged" not in values(node), "etcdutl alone now keeps it, so the replay can go."
    node.kill()
    shutil.rmtree(node.data_dir)
    build(survivor.data_dir, node)
    for _ in ("start", "restart"):
        start(node)
        assert values(node) == {"counter": "3", "leased": "yes", "nested": "yes", "acknowledged": "last"}
        assert revision(node) == last + BUMP and node.ctl("alarm", "list") == ""
        assert call(node, "lease/timetolive", ID=lease, keys=True)["keys"] == [b64("leased")]
        assert list(node.members()) == [node.peer_url]
        node.kill()


def test_a_survivor_without_quorum_is_restored_once_stopped_and_can_be_restored_again(etcd):
    old = etcd(2, **QUICK)
    survivor = old[0]
    write(survivor, put("kept", "yes"), put("deleted", "yes"))
    survivor.ctl("del", "deleted")
    survivor.ctl("compact", "--physical", "3")
    old[1].kill()
    wait_until("a flush", lambda: restore.progress(str(survivor.data_dir))["revision"] == 3, 10)
    first, second = (etcd(0, **QUICK).node() for _ in range(2))
    with pytest.raises(Refused, match="in use by a running etcd"):
        build(survivor.data_dir, first)
    stop(survivor)

    build(survivor.data_dir, first)
    write(start(first), put("later", "yes"))
    stop(first)
    build(first.data_dir, second)
    assert values(start(second)) == {"kept": "yes", "later": "yes"}
    assert revision(second) == 4 + 2 * BUMP


@one_version
def test_a_log_of_several_files_is_restored_in_constant_memory(etcd):
    old = etcd(1, **QUICK)
    for number in range(70):
        write(old[0], put(f"bulk/{number}", "x" * 1_000_000))
    stop(old[0])
    old.flags["backend-batch-interval"] = "1h"
    last = write(start(old[0]), put("unflushed", "yes"))
    old.close()
    assert len(list(old[0].data_dir.glob("member/wal/*.wal"))) > 1

    node = etcd(0, **QUICK).node()
    tracemalloc.start()
    build(old[0].data_dir, node)
    assert tracemalloc.get_traced_memory()[1] < 24 << 20
    tracemalloc.stop()
    assert revision(start(node)) == last + BUMP
    assert node.ctl("get", "unflushed", "--print-value-only") == "yes\n"
    assert node.ctl("get", "bulk/0", "--print-value-only") == "x" * 1_000_000 + "\n"


@one_version
def test_bad_input_is_refused_with_nothing_touched(etcd, tmp_path, monkeypatch):
    old = etcd(1, **UNFLUSHED)[0]
    write(old, *(put(f"key/{n}", "flushed" * 100) for n in range(100)))
    source = saved(old, tmp_path)
    write(old, put("first", "only in the log"))
    write(old, put("second", "torn " * 1000))
    old.kill()
    node = etcd(0, **QUICK).node()
    database, (log,) = old.data_dir / "member/snap/db", old.data_dir.glob("member/wal/*.wal")

    def refused(source, pattern, kind=Refused, **more):
        with pytest.raises(kind, match=pattern):
            build(source, node, **more)
        assert not list(node.data_dir.parent.iterdir())

    def zero_page(whole):
        page = whole.rindex(b"key/50") // 4096 * 4096
        return whole[:page] + bytes(4096) + whole[page + 4096 :]

    for path, damage, pattern in [
        (source, lambda whole: whole[:-4096], "cut short"),
        (source, lambda whole: whole[:-32], "cut short"),
        (source, lambda whole: whole.replace(b"flushed", b"Flushed", 1), "altered"),
        (database, lambda whole: whole[:20480], "cut short"),
        (database, lambda whole: b"", "no bbolt database"),
        (database, zero_page, r"page \d+ is damaged"),
        (log, lambda whole: whole.replace(b"only in", b"Only in"), "record is damaged.*restore_from"),
        (log, lambda whole: whole[: whole.index(b"only in")], "cut short.*restore_from"),
        (log, lambda whole: b"", "before the database's entry.*restore_from"),
    ]:
        whole = path.read_bytes()
        path.write_bytes(damage(whole))
        refused(source if path == source else old.data_dir, pattern)
        path.write_bytes(whole)
    refused(tmp_path / "absent", "cannot be read")
    with monkeypatch.context() as patch:
        patch.setattr(workspace, "free_bytes", lambda path: 100 << 20)
        refused(source, "100 MiB free")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, limits[1]))
    try:
        refused(source, "snapshot restore .* failed", QuorateError)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    with pytest.raises(Refused, match="never overwritten"):
        build(source, old)
    refused(source, "snapshot restore .* failed", QuorateError, peer_url="10.0.0.1:2380")
    assert restore.progress(str(node.data_dir)) is None

    whole = log.read_bytes()
    log.write_bytes(whole[: whole.index(b"torn ") + 1000].ljust(len(whole), b"\0"))
    build(old.data_dir, node)
    assert {"first", "second"} & set(values(start(node))) == {"first"}

    log.unlink()
    assert restore.progress(str(old.data_dir))["index"] is None
    other = etcd(0, **QUICK).node()
    with pytest.raises(Refused, match=r"no files.*restore_from"):
        build(old.data_dir, other)


def test_entries_that_a_later_leader_replaced_are_not_replayed(tmp_path):
    def tail(*records):
        with (tmp_path / f"{0:016x}-{0:016x}.wal").open("wb") as file:
            log = etcd_files.LogWriter(file)
            for kind, term, index in records:
                entry = encode((2, term), (3, index), (4, b"%d/%d" % (term, index)))
                log.add(kind, entry if kind == wal.ENTRY else encode((1, index), (2, term)))
        found = wal.Tail(tmp_path, after=2)
        return list(found.requests()), found.last

    first = [(wal.ENTRY, 1, index) for index in range(1, 6)]
    assert tail(*first, (wal.SNAPSHOT, 1, 2)) == ([b"1/3", b"1/4", b"1/5"], (1, 5))
    assert tail(*first, (wal.ENTRY, 2, 4)) == ([b"1/3", b"2/4"], (2, 4))
    assert tail(*first, (wal.ENTRY, 2, 2)) == ([], (2, 2))
    assert tail(*first, (wal.SNAPSHOT, 2, 2)) == ([], (2, 2))
    with pytest.raises(ValueError, match="entries before 10 are missing"):
        tail(*first, (wal.SNAPSHOT, 2, 9), (wal.ENTRY, 2, 10))
