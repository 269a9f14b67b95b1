"""Backups of a real etcd, from a host whose files lie in a temporary directory."""

import getpass
import json
import os
import resource
import secrets
import shutil
import stat
import subprocess
import tarfile
import time
import tracemalloc
from pathlib import Path

import pytest
import yaml

from plugins.module_utils._backup import backup, export
from plugins.module_utils._contract import markers
from plugins.module_utils._contract.errors import QuorateError, Refused, TimedOut
from plugins.module_utils._system import files as _files, lock as _lock, progress
from tests.integration import scaffold
from tests.integration.etcd_cluster import VERSIONS, unused_url, url_of

PASSWORD = "correct horse: bättery $taple"
DAY = 86400
# The fields that the first release did not write.
ADDED = ("name", "run", "boot", "uptime", "begun")
OWNER = "nobody" if os.geteuid() == 0 else getpass.getuser()


@pytest.fixture
def version():
    return "3.5.30"


class Host:
    def __init__(self, root, cluster):
        self.root, self.cluster, self.node = root, cluster, cluster[0]
        self.backups = root / "backups"
        self.cluster_id = f"{self.node.status()['header']['cluster_id']:x}"

    def write(self, name, content="x"):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        return path

    def pod(self, directory, component, flags, mounts):
        container = {
            "name": component,
            "image": f"registry.k8s.io/{component}:v1.33.4",
            "command": [component, *(f"--{name}={value}" for name, value in flags.items())],
            "volumeMounts": [{"name": name, "mountPath": f"/{path}"} for name, path in mounts.items()],
        }
        volumes = [{"name": n, "hostPath": {"path": str(self.root / path)}} for n, path in mounts.items()]
        pod = {"spec": {"containers": [container], "volumes": volumes}}
        self.write(f"kubernetes/{directory}/{component}.yaml", yaml.safe_dump(pod))

    def apiserver(self, *servers, directory="manifests", flags=None, mounts=None):
        tls = self.cluster.tls
        access = {"etcd-cafile": tls.ca, "etcd-certfile": tls.cert, "etcd-keyfile": tls.key}
        flags = {"etcd-servers": ",".join(servers), **access, **(flags or {})}
        self.pod(directory, "kube-apiserver", flags, mounts or {})

    def systemd_member(self):
        ssl = shutil.copytree(Path(self.cluster.tls.ca).parent, self.root / "ssl")
        self.write("ssl/ca.key")
        settings = {
            "DATA_DIR": self.node.data_dir,
            "ADVERTISE_CLIENT_URLS": self.node.url,
            "TRUSTED_CA_FILE": ssl / "ca.crt",
            "CERT_FILE": ssl / "member.crt",
            "KEY_FILE": ssl / "member.key",
        }
        self.write("etcd.env", "".join(f"ETCD_{key}={value}\n" for key, value in settings.items()))

    def take(self, name="one", reason="manual", timeout=10, **more):
        more = {"cluster_id": self.cluster_id, "members": ["a1", "b2"], **more}
        return backup.take(directory=str(self.backups), name=name, reason=reason, timeout=timeout, **more)

    def take_in(self, run, name, **more):
        _lock.take(run, "a test", 60)
        try:
            return self.take(name, **more)
        finally:
            _lock.release(run)

    def amend(self, backup_name, without=(), **fields):
        path = self.backups / backup_name / "backup.json"
        description = {**json.loads(path.read_text()), **fields}
        path.write_text(json.dumps({key: value for key, value in description.items() if key not in without}))

    @property
    def kept(self):
        return {path.name for path in self.backups.iterdir()}

    def archived(self, taken):
        with tarfile.open(Path(taken["path"], "files.tar.gz")) as archive:
            return {str(Path("/", e.name).relative_to(self.root)) for e in archive if not e.isdir()}


@pytest.fixture
def host(etcd, tmp_path, monkeypatch):
    scaffold.move_host_files(monkeypatch, tmp_path)
    return Host(tmp_path, etcd(1, heartbeat_interval=20, election_timeout=200))


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.parametrize("version", VERSIONS[1:])
def test_a_backup_holds_the_data_and_the_keys_but_no_logs(host, version):
    wanted = {
        "kubernetes/pki/ca.key",
        "kubernetes/admin.conf",
        "enc/keys.yaml",
        "audit/policy.yaml",
        "vault/sa",
    }
    unwanted = {"audit/current", "enc/plugin.log", "certs/bundle.pem", "data/db", "kubernetes/tmp/old/db"}
    for name in wanted | unwanted:
        host.write(name)
    (host.root / "kubernetes/pki/sa.key").symlink_to("../../vault/sa")
    host.apiserver(
        unused_url(),
        host.node.url,
        directory="parked",
        flags={"audit-log-path": "/audit/current", "audit-policy-file": "/audit/policy.yaml"},
        mounts={"keys": "enc", "audit": "audit", "ca-certs": "certs", "all": "kubernetes"},
    )
    host.pod("manifests", "etcd", {"data-dir": "/data"}, {"renamed-data": "data"})
    host.node.ctl("put", "key", "value")

    taken = host.take()
    assert host.archived(taken) == wanted | {
        "kubernetes/pki/sa.key",
        "kubernetes/parked/kube-apiserver.yaml",
        "kubernetes/manifests/etcd.yaml",
    }
    assert (taken["revision"], taken["etcd_version"], taken["kubernetes_version"]) == (2, version, "1.33.4")
    assert mode(taken["path"]) == 0o700
    assert [mode(path) for path in Path(taken["path"]).iterdir()] == [0o600] * 3
    assert {**backup.check(taken["path"]), "changed": True, "expired": []} == taken
    assert backup.check(taken["snapshot"])["revision"] == 2
    (listed,) = backup.listing(str(host.backups))
    listed = vars(listed)
    assert listed.pop("age") <= listed.pop("elapsed") < 30
    fields = ("path", "cluster_id", "members", "reason", "run")
    assert listed == {key: taken[key] for key in fields}


def test_a_member_under_systemd_brings_its_certificate_directory(host):
    host.systemd_member()
    assert host.archived(host.take()) == {
        "etcd.env",
        "ssl/ca.crt",
        "ssl/ca.key",
        "ssl/member.crt",
        "ssl/member.key",
    }


def test_a_backup_that_fails_leaves_nothing(host):
    with pytest.raises(Refused, match="how to reach etcd"):
        host.take()
    host.apiserver(host.node.url)
    with pytest.raises(TimedOut, match=f"belongs to cluster {host.cluster_id}, not 1"):
        host.take(cluster_id="1", timeout=0.3)
    with pytest.raises(Refused, match="no name for a backup"):
        host.take("../up")

    host.cluster.fill(2)
    host.write("backups/.quorate-partial-of-a-killed-run/snapshot.db")
    relay = host.cluster.relay(host.node.client_port)
    relay.cut_after = 1_000_000
    host.apiserver(url_of(relay.port))
    with pytest.raises(QuorateError, match="was not saved"):
        host.take()
    assert not list(host.backups.iterdir())

    host.apiserver(host.cluster.add_learner().url)
    with pytest.raises(TimedOut, match="is a learner"):
        host.take(timeout=0.3)


def test_a_damaged_backup_is_refused(host):
    host.apiserver(host.node.url)
    path = Path(host.take()["path"])
    with pytest.raises(Refused, match="never overwritten"):
        host.take()
    description = json.loads((path / "backup.json").read_text())
    for name, damage, pattern, listed in [
        ("snapshot.db", lambda whole: whole[:-4096], "cut short", 0),
        ("snapshot.db", lambda whole: whole[:9000] + b"?" + whole[9001:], "altered", 1),
        ("files.tar.gz", lambda whole: whole[:-1], "cut short", 0),
        ("backup.json", lambda whole: whole[:-20], "damaged", 0),
        ("backup.json", lambda _: b'{"version": 1}', "damaged", 0),
        ("backup.json", lambda _: json.dumps({**description, "time": 1e999}).encode(), "damaged", 0),
        ("backup.json", lambda _: json.dumps({**description, "members": [1, ""]}).encode(), "damaged", 0),
        ("backup.json", lambda whole: whole + b" " * (1 << 20), "larger than 1 MiB", 0),
        ("backup.json", lambda _: json.dumps({**description, "version": 2}).encode(), "Upgrade", 0),
        ("backup.json", lambda _: json.dumps({**description, "revision": 9}).encode(), "another snapshot", 1),
    ]:
        whole = (path / name).read_bytes()
        (path / name).write_bytes(damage(whole))
        with pytest.raises(Refused, match=pattern):
            backup.check(str(path))
        assert len(backup.listing(str(host.backups))) == listed
        (path / name).write_bytes(whole)
    (path / "backup.json").unlink()
    with pytest.raises(Refused, match="no whole backup"):
        backup.check(str(path))
    assert backup.listing(str(host.backups)) == backup.listing(str(host.root / "absent")) == []


def test_retention_removes_only_older_whole_backups_of_the_same_reason(host):
    host.apiserver(host.node.url)
    host.take("upgrade", reason="upgrade")
    for name in ("damaged", "annotated", "c", "b", "a"):
        host.take(name)
    host.write("backups/damaged/snapshot.db")
    host.write("backups/annotated/notes")
    assert host.take("new", keep=2)["expired"] == [str(host.backups / name) for name in "bc"]
    assert {path.name for path in host.backups.iterdir()} == {"upgrade", "damaged", "annotated", "a", "new"}
    listed = [Path(each.path).name for each in backup.listing(str(host.backups))]
    assert listed == ["new", "a", "annotated", "upgrade"]


def test_a_large_file_is_stored_whole(host):
    policy = host.write("audit/policy.yaml", secrets.token_hex(5 << 20))
    host.apiserver(host.node.url, flags={"audit-policy-file": "/audit/policy.yaml"}, mounts={"a": "audit"})
    with tarfile.open(Path(host.take()["path"], "files.tar.gz")) as stored:
        assert stored.extractfile(str(policy).lstrip("/")).read() == policy.read_bytes()


def test_the_files_count_against_the_room(host):
    host.apiserver(host.node.url)
    assert 0 < backup.room(str(host.backups)) < _files.free_bytes(host.root)
    assert backup.room(str(host.write("file") / "backups")) == 0
    # A sparse file takes no room here, but the archive is not counted on to compress.
    os.truncate(host.write("kubernetes/pki/huge"), 2 * _files.free_bytes(host.root))
    assert backup.room(str(host.backups)) == 0
    with pytest.raises(Refused, match="the backup needs"):
        host.take()
    assert host.kept == set()
    host.write("kubernetes/manifests/etcd.yaml", "{")
    assert backup.room(str(host.backups)) is None


def test_a_file_that_cannot_be_stored_fails_the_backup(host):
    host.apiserver(host.node.url)
    # It is shorter than its size says.
    (host.root / "kubernetes/short.conf").symlink_to("/sys/kernel/uevent_seqnum")
    with pytest.raises(QuorateError, match="uevent_seqnum was not stored, so no backup was made"):
        host.take()
    assert host.kept == set()


def test_only_a_backup_whose_age_is_certain_can_be_fresh(host):
    host.apiserver(host.node.url)
    for name in ("fresh", "tomorrow", "overtaken", "rebooted", "released"):
        host.take(name)
    host.amend("tomorrow", time=time.time() + DAY)
    # It was dated a day ahead, and that day has come.
    host.amend("overtaken", uptime=time.clock_gettime(time.CLOCK_BOOTTIME) - DAY)
    host.amend("rebooted", boot="another")
    host.amend("released", without=ADDED)
    elapsed = {Path(each.path).name: each.elapsed for each in backup.listing(str(host.backups))}
    assert list(elapsed)[-1] == "tomorrow"
    assert elapsed.pop("fresh") < 600 < DAY <= elapsed.pop("overtaken")
    assert elapsed == dict.fromkeys(("tomorrow", "rebooted", "released"))


def test_a_run_exports_its_own_backup_and_sweeps_abandoned_exports(host, monkeypatch):
    host.apiserver(host.node.url)
    for name in ("before", "own", "after"):
        host.take_in(f"run {name}", name)
    host.amend("before", time=time.time() + DAY)
    shutil.copytree(host.backups / "own", host.backups / "copy")
    abandoned, foreign = (
        host.write("tmp/quorate-export-a/1.quorate"),
        host.write("tmp/quorate-export-b/notes"),
    )
    monkeypatch.setattr(export, "_SCRATCH", str(host.root / "tmp"))
    sealed = export.seal_taken(str(host.backups), "run own", PASSWORD)
    assert Path(sealed["path"]).name == "own.quorate"
    assert foreign.exists() and not abandoned.parent.exists()
    shutil.rmtree(host.backups / "own")
    with pytest.raises(Refused, match="this run took is no longer whole"):
        export.seal_taken(str(host.backups), "run own", PASSWORD)


@pytest.mark.parametrize(
    "wrong",
    [
        {"time": time.time() + 365 * DAY},
        # Its date was ahead, and has passed since.
        {"time": None},
        # etcd was set back by hand since, and kept its cluster ID.
        {"revision": 1000},
    ],
)
def test_the_oldest_backup_expires_whatever_it_claims(host, wrong):
    host.apiserver(host.node.url)
    for name in ("oldest", "middle"):
        host.take(name)
        host.node.ctl("put", "key", name)
    host.amend("oldest", **{field: value or time.time() for field, value in wrong.items()})
    host.take("new", keep=2)
    assert host.kept == {"middle", "new"}


def test_automatic_snapshots_are_bounded_but_not_those_that_are_relied_on(host):
    host.apiserver(host.node.url)

    def take(name, *begun, reason="removal", run=None):
        host.take_in(run or name, name, reason=reason, keep=3, begun=list(begun))

    take("stale")
    take("before-upgrade", reason="upgrade")
    take("before-removal", "upgrade")
    for number in range(8):
        take(f"retry{number}", "upgrade", "stopped:cp3")
    assert host.kept == {"before-upgrade", "before-removal", "retry5", "retry6", "retry7"}
    for number in range(4):
        take(f"together{number}", run="one run")
    assert host.kept == {f"together{number}" for number in range(4)}


def test_what_is_not_ours_to_expire_stays(host):
    host.apiserver(host.node.url)
    automatic = {"reason": "removal", "begun": []}
    for name in ("20200101T000000Z", "ours", "renamed", "foreign", "linked"):
        host.take(name, **automatic)
    for name in ("20200102T000000Z", "named-by-hand"):
        host.take(name, reason="backup")
    # Snapshots of the first release were promised never to expire. Its backups were not.
    for name in ("20200101T000000Z", "20200102T000000Z", "named-by-hand"):
        host.amend(name, without=ADDED)
    host.amend("foreign", cluster_id="1")
    (host.backups / "renamed").rename(host.backups / "precious")
    (host.backups / "linked").rename(host.root / "elsewhere")
    (host.backups / "linked").symlink_to(host.root / "elsewhere")
    assert host.take("new", keep=1, **automatic)["expired"] == [str(host.backups / "ours")]
    assert host.take("backup", reason="backup", keep=1)["expired"] == [str(host.backups / "20200102T000000Z")]


def test_nothing_expires_during_a_restore(host):
    host.apiserver(host.node.url)
    host.take("chosen")
    progress.put(markers.RESTORING)
    host.take("nightly", keep=1)
    assert host.kept == {"chosen", "nightly"}


def test_imports_do_not_pile_up(host):
    host.apiserver(host.node.url)
    place, sealed = host.backups / "imported", {}
    for name in "ab":
        host.node.ctl("put", "key", name)
        sealed[name] = export.export(host.take(name)["path"], PASSWORD, OWNER, str(host.root))["path"]

    def unseal(name, password=PASSWORD):
        upload = Path(shutil.copy(sealed[name], host.root / "upload"))
        try:
            export.unseal(str(upload), str(place), password)
        finally:
            assert not upload.exists()

    def imported():
        assert host.kept == {"a", "b", "imported"}
        return {path.name: backup.check(str(path))["name"] for path in place.iterdir()}

    unseal("a")
    unseal("b")
    assert imported() == {"backup": "b"}
    with pytest.raises(Refused, match="password does not open"):
        unseal("a", "wrong")
    assert imported() == {"backup": "b"}

    progress.put(markers.RESTORING)
    unseal("a")
    unseal("a")
    assert imported() == {"backup": "a", "quorate-superseded": "b"}
    progress.drop(markers.RESTORING)
    (place / "backup/notes").touch()
    unseal("b")
    (notes,) = place.glob("*/notes")
    assert imported() == {"backup": "b", notes.parent.name: "a"}


@pytest.fixture
def exported(host):
    host.apiserver(host.node.url)
    for number in range(8):
        host.node.ctl("put", f"noise/{number}", stdin=secrets.token_hex(500_000))
    taken = host.take()
    (host.root / "tmp").mkdir()
    tracemalloc.start()
    result = export.export(taken["path"], PASSWORD, OWNER, str(host.root / "tmp"))
    assert tracemalloc.get_traced_memory()[1] < 3 << 20 < 4_000_000 < result["size"]
    tracemalloc.stop()
    return taken, Path(result["path"])


def contents(directory):
    return {path.name: (mode(path), path.read_bytes()) for path in Path(directory).iterdir()}


def test_an_export_is_imported_and_opens_by_hand(exported, tmp_path):
    taken, file = exported
    assert (file.owner(), file.parent.owner(), mode(file), mode(file.parent)) == (OWNER, OWNER, 0o600, 0o700)
    assert b"noise/" not in file.read_bytes()

    tracemalloc.start()
    imported = export.import_backup(str(file), PASSWORD, tmp_path / "other")
    assert tracemalloc.get_traced_memory()[1] < 3 << 20
    tracemalloc.stop()
    assert imported["path"] == str(tmp_path / "other")
    assert contents(imported["path"]) == contents(taken["path"]) and mode(imported["path"]) == 0o700

    commands = "\n".join(line for line in export.__doc__.splitlines() if line.startswith("    "))
    commands = commands.replace("FILE", str(file)).replace("enc -d", "enc -d -pass env:PASSWORD")
    env = {**os.environ, "PASSWORD": PASSWORD}
    computed, stored = subprocess.check_output(["bash", "-ec", commands], cwd=tmp_path, env=env).split()
    assert computed == stored and len(stored) == 64
    assert contents(tmp_path / "one") == contents(taken["path"])


def test_a_wrong_password_or_a_damaged_export_leaves_nothing(exported, tmp_path):
    taken, file = exported
    whole = file.read_bytes()
    for content, password, pattern in [
        (whole, "wrong", "password does not open"),
        (whole, "two\nlines", "one line"),
        (whole, "", "one line"),
        (whole[:-1], PASSWORD, "cut short"),
        (whole[:30], PASSWORD, "cut short"),
        (whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:], PASSWORD, "altered"),
        (whole.replace(b"backup 1", b"backup 2", 1), PASSWORD, "Upgrade"),
        (b"", PASSWORD, "no exported backup"),
    ]:
        file.write_bytes(content)
        with pytest.raises(Refused, match=pattern):
            export.import_backup(str(file), password, tmp_path / "other")
        assert not (tmp_path / "other").exists()

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
    try:
        with pytest.raises(QuorateError, match="openssl enc` failed"):
            export.export(taken["path"], PASSWORD, OWNER, str(tmp_path / "tmp"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    with pytest.raises(Refused, match="no user"):
        export.export(taken["path"], PASSWORD, "no such user", str(tmp_path / "tmp"))
    assert list((tmp_path / "tmp").iterdir()) == [file.parent]
