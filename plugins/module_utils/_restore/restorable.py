"""What a restore must know of this host, and of a backup on it, before it stops anything."""

from __future__ import annotations

import contextlib
import hashlib
import os
import tarfile
from pathlib import Path, PurePosixPath
from typing import cast

from .._backup import backup
from .._contract import encryption, rotation
from .._contract.errors import Refused
from .._contract.names import APISERVER
from .._contract.observation import Outline, Restore
from .._etcd import datadir, local
from .._etcd.storage import registry
from .._etcd.storage.database import Database
from .._kubelet import manifest
from .._kubelet.manifest import Manifest, path_of
from .._pki import x509
from .._pods import encryption_keys
from .._services import service
from .._system import lock as _lock
from .._system.files import MAX_FILE_BYTES, free_bytes, read_record, read_text, write_record

_FORMAT = 1
_MOST_LINKS = 40


def describe(path: str) -> Restore:
    """An answer for the observation. The backup at `path` matters only on a host with a member."""
    answer: Restore = {}
    apiserver = Manifest.configured(APISERVER)
    if apiserver:
        try:
            answer["keys"] = encryption_keys.read(apiserver)
        except (Refused, OSError) as error:
            answer["keys_problem"] = str(error)
    if local.configured():
        previous = local.data_dir() / service.PREVIOUS
        answer["data_dir"], answer["free"] = str(previous.parent), free_bytes(previous.parent)
        if previous.exists():
            identity = datadir.identity(previous.parent, previous.name)
            answer["previous"] = identity["cluster_id"] if identity else ""
        try:
            answer["backup"] = examine(path, recall=True) if path and os.path.exists(path) else None
        except (Refused, OSError) as error:
            answer["backup_problem"] = str(error)
    return answer


def examine(path: str, *, recall: bool = False) -> Outline:
    """Whole, of this cluster, and what it needs.

    Every byte is read. With `recall`, not again for files that are as they were: each turn observes.
    """
    location, cache = Path(path), _lock.DIRECTORY / "examined.json"
    names = (backup.DESCRIPTION, backup.SNAPSHOT, backup.ARCHIVE)
    files = [each for each in [location / name for name in names] + [location] if each.exists()]
    for file in files:
        if not (file.is_file() or file.is_dir()):
            raise Refused(f"{file} is no regular file. Use another backup.")
    etcd = local.configured()
    authority = etcd.tls.ca if etcd else ""
    stamps = [[s.st_dev, s.st_ino, s.st_size, s.st_ctime_ns] for s in map(os.stat, files)]
    identity = [path, stamps, _digest(read_text(Path(authority))) if authority else ""]
    with contextlib.suppress(Refused):
        record = read_record(cache, _FORMAT)
        if recall and record and record["identity"] == identity:
            return cast(Outline, record["found"])
    cache.unlink(missing_ok=True)
    found = _read(location, authority)
    write_record(cache, _FORMAT, {"identity": identity, "found": found})
    return found


def _read(location: Path, authority: str) -> Outline:
    description = backup.check(str(location))
    try:
        with open(description["snapshot"], "rb") as file:
            database = Database(file)
            stored = registry.summary(database)
    except ValueError as error:
        raise Refused(f"{location} cannot be restored: {error}. Use another backup.") from None
    if not stored:
        raise Refused(f"{location} holds no Kubernetes cluster. Use another backup.")
    found = backup.outline(description)
    found["prefixes"] = stored["prefixes"]
    found["kubernetes_version"] = found["kubernetes_version"] or stored["kubernetes_version"]
    found["time"] = found["time"] or stored["time"] or location.stat().st_mtime
    found["etcd_version"] = database.cluster_version or found["etcd_version"]
    if location.is_dir():
        try:
            with tarfile.open(location / backup.ARCHIVE) as archive:
                then, found["keys"] = _archived(archive, authority), _archived_rules(archive)
        except (tarfile.TarError, EOFError):
            raise Refused(f"{location / backup.ARCHIVE} is no archive. Use its snapshot alone.") from None
        ours = [
            read_text(each) for each in (Path(authority), Path(rotation.RETIRED_ETCD_CAS)) if each.is_file()
        ]
        if then and not _share_a_key(then, "".join(ours)):
            raise Refused(
                f"{location} is of a cluster with another CA. Choose a backup of this one. If this host has "
                f"joined since etcd's CA was rotated, give the backup's {backup.SNAPSHOT} alone."
            )
    return found


def _share_a_key(one: str, other: str) -> bool:
    """A CA may have been extended since, or be in the middle of a rotation."""
    keys = [{each.public_key for each in x509.read_all(pem)} for pem in (one, other)]
    return bool(keys[0] & keys[1])


def _digest(pem: str) -> str:
    return hashlib.sha256("".join(pem.split()).encode()).hexdigest()


def _archived_rules(archive: tarfile.TarFile) -> encryption.Rules:
    text = encryption_configuration(archive)
    return encryption.rules_of(text, "") if text else {}


def encryption_configuration(archive: tarfile.TarFile) -> str:
    """By the backup's own manifest, since the file may have moved. Empty where the backup lacks it."""
    for directory in (manifest.MANIFEST_DIR, manifest.PARKED_DIR):
        text = _archived(archive, str(path_of(APISERVER, directory)))
        # What the API server could not read either is not what its data was written with.
        with contextlib.suppress(Refused):
            file = Manifest.parse(APISERVER, text).file_of(encryption.FLAG)
            if encryption.rules_of(_archived(archive, file), file):
                return _archived(archive, file)
    return ""


def _archived(archive: tarfile.TarFile, path: str) -> str:
    """Through the links as they were then, or else as they are now: not all are in the archive."""
    entries = {f"/{entry.name}": entry for entry in archive}
    for name in (path, os.path.realpath(path)) if path else ():
        entry = entries.get(_resolved(entries, name))
        file = archive.extractfile(entry) if entry and not entry.issym() else None
        if file:
            return file.read(MAX_FILE_BYTES).decode(errors="replace")
    return ""


def _resolved(entries: dict[str, tarfile.TarInfo], name: str) -> str:
    for _link in range(_MOST_LINKS):
        path = PurePosixPath(os.path.normpath(name))
        links = [
            each for each in (path, *path.parents) if str(each) in entries and entries[str(each)].issym()
        ]
        if not links:
            return str(path)
        name = str(links[-1].parent / entries[str(links[-1])].linkname / path.relative_to(links[-1]))
    return ""
