"""Files sealed on one node and placed on another, with real openssl. Needs root, for owners."""

import base64
import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from plugins.module_utils._contract.errors import QuorateError, Refused
from plugins.module_utils._pki import sealing
from plugins.module_utils._pki.sealing import Entry
from plugins.module_utils._system import files as _files, lock as _lock

SECRET = b"a key\r\nwith\nline ends and \x00\xff bytes"


@pytest.fixture(autouse=True)
def node(tmp_path, monkeypatch):
    monkeypatch.setattr(_lock, "DIRECTORY", tmp_path / "run")
    monkeypatch.setattr(_files, "STATE_DIR", tmp_path / "state")


@pytest.fixture
def etc(tmp_path):
    """Kubespray's shape: pki is a link to ssl, which belongs to a system user."""
    etc = tmp_path / "etc"
    (etc / "ssl/etcd").mkdir(parents=True)
    (etc / "pki").symlink_to("ssl")
    (etc / "ssl/ca.key").write_bytes(SECRET)
    (etc / "ssl/etcd/node-a.pem").write_text("a")
    (etc / "ssl/etcd/node-b.pem").symlink_to("node-a.pem")
    for name, mode in (("ssl", 0o700), ("ssl/ca.key", 0o640)):
        shutil.chown(etc / name, "daemon", "bin")
        (etc / name).chmod(mode)
    return etc


def access(path):
    return stat.S_IMODE(path.stat().st_mode), path.owner(), path.group()


def observation(root):
    return {
        path: os.readlink(path) if path.is_symlink() else (access(path), path.is_file() and path.read_bytes())
        for path in root.rglob("*")
    }


def travel(etc, *names):
    """Seal on the source node, then turn the host into an empty receiver."""
    sealed = sealing.seal(sealing.collect(str(etc / name) for name in names), sealing.recipient())
    shutil.rmtree(etc)
    return sealing.unseal(sealed)


@pytest.mark.parametrize("names", [["."], ["pki"], ["pki/ca.key", "pki/etcd"], ["pki/ca.key", "pki", "ssl"]])
def test_a_tree_arrives_as_it_was_and_a_second_time_changes_nothing(etc, names):
    before = observation(etc)
    entries = travel(etc, *names)
    assert str(etc / "pki") in sealing.place(entries)
    assert observation(etc) == before
    assert sealing.place(entries) == []
    assert not _files.STATE_DIR.exists()


def test_a_file_brings_its_parents_but_not_its_neighbours(etc):
    sealing.place(travel(etc, "pki/ca.key"))
    assert os.readlink(etc / "pki") == "ssl"
    assert access(etc / "ssl") == (0o700, "daemon", "bin")
    assert os.listdir(etc / "ssl") == ["ca.key"]


def test_a_named_link_brings_its_file(etc):
    sealing.place(travel(etc, "ssl/etcd/node-b.pem"))
    assert (etc / "ssl/etcd/node-b.pem").is_symlink()
    assert (etc / "ssl/etcd/node-b.pem").read_text() == "a"


def test_parents_that_exist_are_left_alone(etc):
    entries = travel(etc, "pki/ca.key")
    (etc / "pki").mkdir(mode=0o711, parents=True)
    sealing.place(entries)
    assert not (etc / "pki").is_symlink()
    assert access(etc / "pki") == (0o711, "root", "root")
    assert (etc / "pki/ca.key").read_bytes() == SECRET


def test_a_made_file_may_come_before_the_parents_that_it_needs(etc):
    sealing.place([Entry.file(str(etc / "pki/new.key"), b"new"), *travel(etc, "pki/ca.key")])
    assert (etc / "ssl/new.key").read_bytes() == b"new"
    assert access(etc / "ssl/new.key") == (0o600, "root", "root")


def test_what_is_in_the_way_is_kept(etc):
    names = ["ssl/ca.key", "ssl/etcd", "pki"]
    assert len(sealing.place(Entry.file(str(etc / name), b"new") for name in names)) == 3
    assert [(etc / name).read_bytes() for name in names] == [b"new"] * 3
    (aside,) = (_files.STATE_DIR / "replaced").iterdir()
    kept = aside / etc.relative_to("/")
    assert access(aside)[0] == 0o700
    assert (kept / "pki/ca.key").read_bytes() == SECRET
    assert access(kept / "ssl/ca.key") == (0o640, "daemon", "bin")
    assert (kept / "ssl/etcd/node-b.pem").read_text() == "a"


def test_access_is_mended_and_an_unknown_owner_becomes_root(etc):
    key = etc / "ssl/ca.key"
    assert sealing.place([Entry.file(str(key), SECRET, 0o400, "no-such-user")]) == [str(key)]
    assert access(key) == (0o400, "root", "root")


def test_a_file_where_a_parent_belongs_is_named(etc):
    entries = travel(etc, "ssl/ca.key")
    etc.write_text("mine")
    with pytest.raises(QuorateError, match="etc must be a directory"):
        sealing.place(entries)
    assert etc.read_text() == "mine"


def test_the_controller_sees_nothing_and_only_the_key_stays_in_memory(etc):
    entries = sealing.collect([str(etc)])
    certificate = sealing.recipient()
    ciphertext = base64.b64decode(sealing.seal(entries, certificate))
    assert SECRET not in ciphertext and b"ca.key" not in ciphertext
    assert "PRIVATE" not in certificate and "line ends" not in repr(entries)
    assert [access(path)[0] for path in _lock.DIRECTORY.iterdir()] == [0o600]
    sealing.forget()
    sealing.forget()
    assert list(_lock.DIRECTORY.iterdir()) == []


def test_callers_at_once_get_one_recipient():
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(lambda _: sealing.recipient(), range(3)))) == 1


def test_a_large_file_survives():
    entries = [Entry.file("/big", os.urandom(8 << 20))]
    assert sealing.unseal(sealing.seal(entries, sealing.recipient())) == entries


def test_another_recipient_cannot_read():
    sealed = sealing.seal([Entry.file("/key", SECRET)], sealing.recipient())
    sealing.forget()
    with pytest.raises(Refused, match="has no key"):
        sealing.unseal(sealed)
    sealing.recipient()
    with pytest.raises(Refused, match="another recipient"):
        sealing.unseal(sealed)


def test_damage_is_noticed():
    sealed = sealing.seal([Entry.file("/key", os.urandom(2000))], sealing.recipient())
    flipped = bytearray(base64.b64decode(sealed))
    flipped[-500] ^= 1
    for damaged in (base64.b64encode(flipped).decode(), sealed[:-40], sealed[:101], "", "é"):
        with pytest.raises(Refused, match="damaged"):
            sealing.unseal(damaged)
    with pytest.raises(Refused, match="recipient's certificate is damaged"):
        sealing.seal([], "not a certificate")


def test_too_much_is_refused_by_its_largest_file(etc):
    for name, size in (("small.log", 10 << 20), ("audit.log", 30 << 20)):
        with (etc / name).open("w") as file:
            file.truncate(size)
    with pytest.raises(Refused, match=r"32 MiB\. The largest is .*/audit\.log \(30\.0 MiB"):
        sealing.collect([str(etc)])


def test_special_files_are_left_out_of_trees_and_refused_by_name(etc):
    os.mkfifo(etc / "pipe")
    assert str(etc / "pipe") not in [entry.path for entry in sealing.collect([str(etc)])]
    with pytest.raises(Refused, match="socket, pipe or device"):
        sealing.collect([str(etc / "pipe")])


def test_missing_and_unclear_paths_are_refused(etc):
    (etc / "loop").symlink_to("loop")
    for name in ("absent", "loop"):
        with pytest.raises(Refused, match=f"{name} is missing"):
            sealing.collect([str(etc / name)])
    with pytest.raises(Refused, match="absolute"):
        sealing.collect(["etc"])
    with pytest.raises(Refused, match="absolute"):
        sealing.place([Entry.file(f"{etc}/first", b""), Entry.file(f"{etc}/../second", b"")])
    assert not (etc / "first").exists()
