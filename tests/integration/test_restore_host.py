"""A host's part in a restore, with a real etcd and a host whose files lie in a temporary directory."""

import base64
import contextlib
import getpass
import json
import os
import pickle
import shutil
import time
from functools import partial
from pathlib import Path

import pytest
import yaml

from plugins.action._advance import _locate_files
from plugins.module_utils._backup import export
from plugins.module_utils._contract import markers
from plugins.module_utils._contract.errors import Refused
from plugins.module_utils._etcd.storage.protobuf import encode
from plugins.module_utils._kubelet import manifest
from plugins.module_utils._pki import sealing
from plugins.module_utils._pods import health, roll
from plugins.module_utils._restore import etcdutl, old_keys, recovery, restorable
from plugins.module_utils._restore.rehearsal import rehearse
from plugins.module_utils._system import process, progress
from plugins.plugin_utils._input.settings import Settings
from tests.integration import scaffold
from tests.integration.etcd_cluster import VERSIONS, make_pki
from tests.integration.test_backup import PASSWORD, Host
from tests.integration.test_restore import QUICK, b64, call, put, start, stop, tool_for, values, write
from tests.lab import programs
from tests.model.mending_stories import backed_up
from tests.model.stories import ALL, sets

SECRET = "/registry/secrets/default/word"


@pytest.fixture
def version():
    return "3.5.30"


@pytest.fixture
def host(etcd, tmp_path, monkeypatch):
    """The test stands for the kubelet, and the only processes of this host are those that it starts."""
    scaffold.move_host_files(monkeypatch, tmp_path)
    made = Host(tmp_path, etcd(1, **QUICK))
    node, asks, find = made.node, health.member_problem, process.find
    monkeypatch.setattr(etcdutl, "found", lambda: contextlib.nullcontext(tool_for(node)))

    def start_and_ask():
        if node.process.poll() is not None:
            start(node)
        return asks()

    monkeypatch.setattr(
        process, "find", lambda name: [each for each in find(name) if each.pid == node.process.pid]
    )
    monkeypatch.setattr(health, "member_problem", start_and_ask)
    shutil.copytree(Path(made.cluster.tls.ca).parent, tmp_path / "kubernetes/pki")
    (tmp_path / "data").symlink_to(node.data_dir)
    flags = {
        "name": node.name,
        "data-dir": "/data",
        "listen-client-urls": node.url,
        "advertise-client-urls": node.url,
        "initial-advertise-peer-urls": node.peer_url,
        "trusted-ca-file": "/kubernetes/pki/ca.crt",
        "cert-file": "/kubernetes/pki/member.crt",
        "key-file": "/kubernetes/pki/member.key",
    }
    made.pod("manifests", "etcd", flags, {"data": "data", "pki": "kubernetes/pki"})
    made.apiserver(node.url)
    write(node, put("/registry/namespaces/kube-system", "k8s"))
    return made


def encrypt(host, file, *providers):
    rules = [{"resources": ["secrets"], "providers": list(providers)}]
    host.write(f"keys/{file}", yaml.safe_dump({"kind": "EncryptionConfiguration", "resources": rules}))
    flags = {"encryption-provider-config": f"/keys/{file}"}
    host.apiserver(host.node.url, flags=flags, mounts={"keys": "keys"})


def key(name, secret):
    return {"aescbc": {"keys": [{"name": name, "secret": b64(secret * 32)}]}}


def described(path):
    return json.loads(json.dumps(restorable.describe(str(path))))


def refusals(path):
    """The planner's, if each host of a cluster answered as this one does."""
    return " ".join(backed_up().odd(ALL, sets(restore=described(path))).plan().refusals)


def adopts(path):
    return "adopt_keys" in [
        step.kind for step in backed_up().odd(ALL, sets(restore=described(path))).plan().steps
    ]


def park(host):
    roll.PARKED_DIR.mkdir(exist_ok=True)
    manifest.path_of("etcd").rename(manifest.path_of("etcd", roll.PARKED_DIR))
    stop(host.node)


def found(host, taken):
    digest = taken["files"]["snapshot.db"]["sha256"]
    recovery.bootstrap(taken["path"], digest, host.node.name, [host.node.peer_url], 0, 30)


def test_the_keys_are_compared_by_name_and_secret_wherever_their_file_lies(host):
    write(host.node, put(SECRET, "plain"), put(f"{SECRET}-gone", "k8s:enc:aescbc:v1:retired:..."))
    host.node.ctl("del", f"{SECRET}-gone")
    plain = host.take("plain")["path"]
    encrypt(host, "old.yaml", key("one", "a"))
    write(host.node, put(SECRET, "k8s:enc:aescbc:v1:one:..."))
    encrypted = host.take("encrypted")["path"]
    assert refusals(encrypted) == ""
    assert adopts(plain) and not adopts(encrypted)
    assert "secrets that are not encrypted" in refusals(f"{plain}/snapshot.db")

    encrypt(host, "new.yaml", key("two", "b"), key("one", "a"), {"identity": {}})
    assert refusals(encrypted) == refusals(plain) == ""
    assert b64("a" * 32) not in json.dumps(described(encrypted))
    encrypt(host, "new.yaml", key("one", "b"))
    assert adopts(encrypted)
    encrypt(host, "new.yaml", key("renamed", "a"))
    assert "need the aescbc key one" in refusals(f"{encrypted}/snapshot.db")
    assert adopts(encrypted)
    old_keys.adopt([old_keys.bundle(sealing.recipient(), encrypted)["sealed"]])
    assert not adopts(encrypted) and refusals(encrypted) == ""
    assert described(encrypted)["keys"]["secrets"][0].startswith("aescbc:v1:renamed")
    host.apiserver(host.node.url)
    assert "need the aescbc key one" in refusals(encrypted)
    encrypt(host, "new.yaml", {"aescbc": "nonsense"})
    assert "encryption configuration cannot be read" in refusals(encrypted)


def test_a_lone_snapshot_tells_its_date_its_versions_and_its_resources(host):
    lease = encode((1, 1_700_000_000))
    for field in (4, 2, 2):
        lease = encode((field, lease))
    value = base64.b64encode(b"k8s\0" + lease).decode()
    call(host.node, "kv/put", key=b64("/registry/leases/kube-node-lease/cp1"), value=value)
    names = ("minions/cp1", "services/specs/a/b", "deployments/a/b", "example.com/widgets/a", "novelties/a")
    write(host.node, *(put(f"/registry/{name}", "{}") for name in names), put("/calico/a", "{}"))
    write(host.node, put("/registry/configmaps/kube-system/kubeadm-config", "kubernetesVersion: v1.30.2\n"))
    path = host.take()["snapshot"]
    alone = described(path)["backup"]
    assert (alone["time"], alone["etcd_version"]) == (1_700_000_000, "3.5.0")
    assert set(alone["prefixes"]) == {
        *("configmaps", "namespaces", "nodes", "services", "novelties.?"),
        *("deployments.apps", "leases.coordination.k8s.io", "widgets.example.com"),
    }
    assert "The backup is of Kubernetes 1.30" in refusals(path)


def test_the_observation_tells_a_backup_that_cannot_be_used(host, tmp_path):
    taken = host.take()
    path, snapshot = taken["path"], Path(taken["snapshot"])
    assert described(path)["backup"]["time"] == taken["time"]
    assert abs(taken["time"] - time.time()) < 60
    whole, times = snapshot.read_bytes(), snapshot.stat()
    snapshot.write_bytes(whole.replace(b"kube-system", b"kube-sistem"))
    os.utime(snapshot, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert "altered or cut short" in refusals(path)
    snapshot.write_bytes(whole)
    assert refusals(path) == ""
    with pytest.raises(Refused, match="no longer the backup that the plan names"):
        recovery.check_backup(path, "0" * 64)

    os.mkfifo(tmp_path / "pipe")
    assert "no regular file" in refusals(tmp_path / "pipe")
    host.node.ctl("del", "--prefix", "/registry")
    host.node.ctl("compact", "--physical", str(write(host.node, put("other", "data"))))
    assert "holds no Kubernetes cluster" in refusals(host.take("empty")["path"])
    (tmp_path / "other").mkdir()
    shutil.copy(make_pki(tmp_path / "other").ca, tmp_path / "kubernetes/pki/ca.crt")
    assert "another CA" in refusals(path)
    park(host)
    assert "another CA" in refusals(path)


def test_the_controller_opens_a_fetched_backup_before_any_host_is_asked(host, tmp_path):
    taken = host.take()
    file = Path(export.export(taken["path"], PASSWORD, getpass.getuser(), str(tmp_path))["path"])

    def read(password):
        problems = []
        settings = _locate_files(Settings(restore_from=str(file), backup_password=password), {}, problems)
        return pickle.loads(pickle.dumps(settings)).restore_from, " ".join(problems)

    fetched, problem = read(PASSWORD)
    assert not problem and os.listdir(file.parent) == [file.name]
    assert all(
        fetched.outline[name] == described(taken["path"])["backup"][name] for name in ("sha256", "time")
    )
    assert "The password does not open" in read("wrong")[1]
    file.write_bytes(file.read_bytes()[:-100])
    assert "altered or cut short" in read(PASSWORD)[1]


@pytest.mark.parametrize("version", VERSIONS[1:])
def test_a_second_backup_replaces_the_first_and_the_old_data_comes_back(host):
    taken = {}
    for word in ("first", "second", "today"):
        write(host.node, put(SECRET, word))
        taken[word] = host.take(word)
    for guarded in (recovery.forget_data, partial(found, host, taken["first"])):
        with pytest.raises(Refused, match="etcd runs on this host"):
            guarded()
    for word in ("first", "second"):
        progress.drop(markers.BOOTSTRAPPING, markers.BOOTSTRAPPED, markers.BUILT)
        park(host)
        found(host, taken[word])
        assert values(host.node)[SECRET] == word
        assert described("")["previous"] == host.cluster_id

    with pytest.raises(Refused, match="etcd runs on this host"):
        recovery.put_data_back()
    park(host)
    with pytest.raises(Refused, match="does not have its old data back"):
        recovery.start_member()
    assert [recovery.put_data_back()["changed"] for _ in range(2)] == [True, False]
    assert [recovery.start_member()["changed"] for _ in range(2)] == [True, False]
    assert values(start(host.node))[SECRET] == "today"
    assert f"{host.node.status()['header']['cluster_id']:x}" == host.cluster_id
    assert len(list(host.node.data_dir.glob("member.quorate-aside-*/snap/db"))) == 2


def test_only_the_planned_backup_is_restored_and_the_end_keeps_the_old_data(host):
    planned = host.take("planned")
    write(host.node, put(SECRET, "later"))
    other = host.take("other")
    park(host)
    with pytest.raises(Refused, match="no longer the backup that the plan names"):
        found(host, {**planned, "path": other["path"]})
    assert os.listdir(host.node.data_dir) == ["member"] and not progress.ages()
    found(host, planned)
    recovery.finish([markers.BOOTSTRAPPING, markers.BOOTSTRAPPED])
    assert SECRET not in values(host.node)
    assert "previous" not in described("") and not progress.ages()
    assert len(list(host.node.data_dir.glob("member.quorate-aside-*/snap/db"))) == 1


@pytest.mark.parametrize("version", VERSIONS[1:])
def test_a_restore_is_rehearsed_on_the_controller(host, tmp_path, version):
    file = export.export(host.take()["path"], PASSWORD, getpass.getuser(), str(tmp_path))["path"]
    offered, before = str(programs.etcd(version).parent), set(os.listdir("/dev/shm"))
    assert "etcd has started on" in rehearse(file, PASSWORD, "/dev/shm", offered, 60)
    assert set(os.listdir("/dev/shm")) == before
    with pytest.raises(Refused, match="The controller has no etcd"):
        rehearse(file, PASSWORD, "/dev/shm", str(tmp_path), 60)
