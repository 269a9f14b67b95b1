"""Snapshots, maintenance and data directories."""

import hashlib
import json
import resource
import stat
import tracemalloc

import pytest

from plugins.module_utils._contract.errors import QuorateError, Refused
from plugins.module_utils._etcd import maintenance, snapshot
from plugins.module_utils._etcd.datadir import identity
from plugins.module_utils._system import workspace
from plugins.module_utils._system.wait import Deadline
from tests.integration.etcd_cluster import unused_url, url_of
from tests.lab.shell import run

one_version = pytest.mark.parametrize("version", ["3.5.30"])


def test_a_snapshot_is_streamed_and_restores(etcd, tmp_path):
    cluster = etcd(1)
    source = cluster[0]
    assert snapshot.save(source.url, cluster.tls, tmp_path / "empty.db", 10)["revision"] == 1
    cluster.fill(16)
    source.ctl("put", "kept", "yes")
    target = tmp_path / "snapshot.db"

    tracemalloc.start()
    saved = snapshot.save(source.url, cluster.tls, target, 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 << 20 < 16_000_000 < saved["size"]
    content = target.read_bytes()
    assert saved == {"size": len(content), "sha256": hashlib.sha256(content).hexdigest(), "revision": 18}
    assert snapshot.verify(target) == saved
    assert stat.S_IMODE(target.stat().st_mode) == 0o600

    copy = etcd(0).node()
    tool = next(p for p in (cluster.programs / "etcdutl", cluster.programs / "etcdctl") if p.exists())
    flags = [f"--name={copy.name}", f"--initial-cluster={copy.name}={copy.peer_url}"]
    flags += [f"--initial-advertise-peer-urls={copy.peer_url}", f"--data-dir={copy.data_dir}"]
    run(tool, "snapshot", "restore", target, *flags)
    restored = identity(copy.data_dir)
    copy.start()
    copy.await_serving()
    assert copy.ctl("get", "kept", "--print-value-only") == "yes\n"
    header = copy.status()["header"]
    assert header["revision"] == saved["revision"]
    assert restored == {"cluster_id": f"{header['cluster_id']:x}", "member_id": copy.id}


@one_version
def test_a_failed_snapshot_leaves_nothing_and_a_damaged_one_is_refused(etcd, tmp_path):
    cluster = etcd(1)
    cluster.fill(3)
    target = tmp_path / "snapshot.db"

    def fails(url, pattern):
        with pytest.raises(QuorateError, match=pattern), workspace.workspace(tmp_path) as partial:
            snapshot.save(url, cluster.tls, partial / target.name, 2)
        assert not list(tmp_path.iterdir())

    (tmp_path / ".quorate-partial-of-a-killed-run").mkdir()
    relay = cluster.relay(cluster[0].client_port)
    relay.cut_after = 1_000_000
    fails(url_of(relay.port), "was not saved")

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
    try:
        fails(cluster[0].url, "was not saved.*File too large")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    snapshot.save(cluster[0].url, cluster.tls, target, 10)
    whole = target.read_bytes()
    with pytest.raises(QuorateError, match="File exists"):
        snapshot.save(cluster[0].url, cluster.tls, target, 10)
    for damaged, pattern in [
        (b"", "cut short"),
        (whole[:-1], "cut short"),
        (whole[:-32], "bare database"),
        (whole[:-4096], "does not match"),
        (whole[:50_000] + bytes([whole[50_000] ^ 1]) + whole[50_001:], "does not match"),
        (bytes(4096) + hashlib.sha256(bytes(4096)).digest(), "no etcd database"),
    ]:
        target.write_bytes(damaged)
        with pytest.raises(Refused, match=pattern):
            snapshot.verify(target)
    with pytest.raises(Refused, match="cannot be read"):
        snapshot.verify(tmp_path / "absent")


def test_recovery_from_nospace(etcd, module, tmp_path):
    cluster = etcd(3, quota_backend_bytes=4 << 20)
    access = [unused_url(), cluster[1].url], cluster.tls
    cluster.exhaust_quota()

    info = module("etcd_info", cluster.access())
    assert {alarm["type"] for alarm in info["alarms"]} == {"NOSPACE"}
    assert {alarm["member"] for alarm in info["alarms"]} <= {node.id for node in cluster.nodes}
    assert all(member["healthy"] and member["quota"] == 4 << 20 for member in info["members"])
    result = module("etcd_learner_add", cluster.access(), peer_urls=[unused_url()])
    assert result["failure"] == "refused" and "NOSPACE on m" in result["msg"], result

    revision = json.loads(cluster[0].ctl("get", "none", "-w", "json"))["header"]["revision"]
    assert maintenance.compact(*access, Deadline(30)) == {"changed": True, "revision": revision}
    assert not maintenance.compact(*access, Deadline(30))["changed"]
    for node in cluster.nodes:
        sizes = maintenance.defragment(node.url, cluster.tls, Deadline(30))
        assert sizes["db_size"] == node.status()["dbSize"] < sizes["db_size_before"] / 2
    assert maintenance.disarm(*access, Deadline(30))["changed"]
    assert not maintenance.disarm(*access, Deadline(30))["changed"]
    assert cluster[0].ctl("alarm", "list") == ""
    assert cluster[0].ctl("put", "writable", "again") == "OK\n"

    cluster[0].ctl("del", "writable")
    maintenance.compact(*access, Deadline(30))
    assert (
        snapshot.save(cluster[0].url, cluster.tls, tmp_path / "snapshot.db", 10)["revision"] == revision + 2
    )


@one_version
def test_maintenance_that_cannot_help_is_refused(etcd):
    cluster = etcd(1)
    node = cluster[0]
    cluster.fill(3)
    with pytest.raises(Refused, match="is a learner"):
        maintenance.defragment(cluster.add_learner().url, cluster.tls, Deadline(10))
    cluster[1].kill()

    node.kill()
    cluster.flags["quota-backend-bytes"] = 1 << 20
    node.start()
    node.await_serving()
    cluster.exhaust_quota()
    with pytest.raises(Refused, match="would raise NOSPACE again"):
        maintenance.disarm([node.url], cluster.tls, Deadline(10))
    assert "NOSPACE" in node.ctl("alarm", "list")


def test_a_data_directory_is_identified_while_etcd_is_down(etcd, tmp_path):
    node = etcd(1)[0]
    expected = {"cluster_id": f"{node.status()['header']['cluster_id']:x}", "member_id": node.id}
    node.kill()
    assert identity(node.data_dir) == expected

    (log,) = node.data_dir.glob("member/wal/*.wal")
    with log.open("rb") as file:
        head = file.read(4096)
    flipped = head[:40] + bytes([head[40] ^ 1]) + head[41:]
    for damaged in (flipped, head[:30], b"", bytes(4096), b"\xff" * 4096):
        log.write_bytes(damaged)
        assert identity(node.data_dir) == {"cluster_id": "", "member_id": ""}
    log.unlink()
    assert identity(node.data_dir) == {"cluster_id": "", "member_id": ""}

    assert identity(tmp_path / "absent") is None
    (tmp_path / "member/snap").mkdir(parents=True)
    (tmp_path / "lost+found").mkdir()
    assert identity(tmp_path) is None
