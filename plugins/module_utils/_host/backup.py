"""Backups on this host (invariant 8). Each is a directory, which gets its name only when it is whole.

snapshot.db     etcd's data, as `etcdutl snapshot restore` takes it
files.tar.gz    this host's keys and configuration, under their paths from /
backup.json     the description, with the size and SHA-256 of the other two
"""

from __future__ import annotations

import contextlib
import os
import re
import socket
import time
from pathlib import Path
from typing import Any, Iterator

from .. import _flags
from .._errors import QuorateError, Refused
from .._etcd import local, snapshot
from .._etcd.client import Client, Status
from .._files import read_record, sha256_of, write_record
from .._https import Tls
from .._pods import manifest, roll
from .._pods.manifest import APISERVER
from .._wait import Deadline, NotYet, wait_for
from .._workspace import publish, workspace
from . import archive

SNAPSHOT, ARCHIVE, DESCRIPTION = "snapshot.db", "files.tar.gz", "backup.json"
_FORMAT = 1
_FIELDS = {"time": float, "cluster_id": str, "members": list, "reason": str, "revision": int, "files": dict}
_LISTED = 20
_PATIENCE = 5.0


def take(
    directory: str, name: str, cluster_id: str, members: list[str], reason: str, timeout: float, keep: int = 0
) -> dict[str, Any]:
    """Make a backup. `timeout` bounds the search for a healthy voter, and each silence in its stream.

    With `keep`, only that many backups of this cluster with this reason remain.
    """
    target = new_path(directory, name)
    endpoint, tls, status = _healthy_voter(cluster_id, Deadline(timeout))
    apiserver = roll.configured(APISERVER)
    with workspace(target.parent) as partial:
        started = time.time()
        too_large = archive.write(partial / ARCHIVE, without=target.parent)
        saved = snapshot.save(endpoint, tls, partial / SNAPSHOT, timeout)
        description = {
            "time": started,
            "host": socket.gethostname(),
            "cluster_id": cluster_id,
            "members": members,
            "reason": reason,
            "revision": saved.pop("revision"),
            "etcd_version": status.version,
            "kubernetes_version": apiserver.tag.lstrip("v") if apiserver else "",
            "files": {SNAPSHOT: saved, ARCHIVE: _measure(partial / ARCHIVE)},
            "too_large": too_large,
        }
        write_record(partial / DESCRIPTION, _FORMAT, description)
        publish(partial, target)
    expired = _expire(target, description, keep) if keep > 0 else []
    return {"changed": True, **_located(target, {"version": _FORMAT, **description}), "expired": expired}


def listing(directory: str) -> list[dict[str, Any]]:
    """The newest backups first, by their descriptions alone."""
    return [
        {
            "path": str(path),
            "age": max(0, int(time.time() - description["time"])),
            **{field: description[field] for field in ("cluster_id", "members", "reason", "revision")},
        }
        for path, description in _described(Path(directory))[:_LISTED]
    ]


def check(path: str) -> dict[str, Any]:
    """Verify every byte of a backup, or of a lone snapshot, which names no cluster and no members."""
    location = Path(path)
    if not location.is_dir():
        found = snapshot.verify(location)
        alone = {"cluster_id": "", "members": [], "reason": "", "revision": found.pop("revision")}
        return {"changed": False, **alone, "files": {location.name: found}, "path": path, "snapshot": path}
    description = _read(location)
    for name, expected in description["files"].items():
        try:
            intact = _measure(location / name) == expected
        except OSError as error:
            raise Refused(
                f"{location / name} cannot be read: {error.strerror}. Use another backup."
            ) from None
        if not intact:
            raise Refused(
                f"{location / name} does not have the size and hash that {DESCRIPTION} records, "
                "so it is altered or cut short. Use another backup."
            )
    if snapshot.verify(location / SNAPSHOT)["revision"] != description["revision"]:
        raise Refused(f"{location / DESCRIPTION} describes another snapshot. Use another backup.")
    return {"changed": False, **_located(location, description)}


def new_path(directory: str, name: str) -> Path:
    if not os.path.isabs(directory):
        raise Refused(f"The backup directory {directory!r} is no absolute path. Give it from /.")
    if not re.fullmatch(r"\w[\w.:+@-]*", name):
        raise Refused(f"{name!r} is no name for a backup. Use letters, digits, dots and dashes.")
    target = Path(directory, name)
    if os.path.lexists(target):
        raise Refused(f"{target} exists, and a backup is never overwritten. Choose another name.")
    return target


def _located(path: Path, description: dict[str, Any]) -> dict[str, Any]:
    return {**description, "path": str(path), "snapshot": str(path / SNAPSHOT)}


def _healthy_voter(cluster_id: str, deadline: Deadline) -> tuple[str, Tls, Status]:
    sources = list(_sources())
    if not sources:
        raise Refused(
            f"Neither {local.ENV_FILE} nor a manifest says how to reach etcd from this host. "
            "Take the backup on an etcd or control-plane node."
        )

    def first() -> tuple[str, Tls, Status]:
        seen = []
        for url, tls in sources:
            try:
                return url, tls, _vouch(url, tls, cluster_id, deadline.within(_PATIENCE))
            except QuorateError as error:
                seen.append(str(error))
        raise NotYet(f"{'; '.join(seen)}. Run health.yml, or take the backup on another host.")

    return wait_for("a healthy voter to back up", first, deadline)


def _vouch(url: str, tls: Tls, cluster_id: str, timeout: float) -> Status:
    with Client(url, tls) as client:
        status = client.status(timeout)
        if status.cluster_id != cluster_id:
            raise Refused(f"{url} belongs to cluster {status.cluster_id}, not {cluster_id}")
        if status.is_learner or not status.leader:
            raise Refused(f"{url} {'is a learner' if status.is_learner else 'has no leader'}")
        # After this read, the member holds every write that the cluster has acknowledged.
        client.read_revision(timeout)
        return status


def _sources() -> Iterator[tuple[str, Tls]]:
    own, apiserver = local.find(manifest.MANIFEST_DIR, local.ENV_FILE), roll.configured(APISERVER)
    if own:
        yield from ((url, own.tls) for url in own.client_urls)
    if apiserver:
        tls = local.apiserver_tls(apiserver)
        yield from ((url, tls) for url in _flags.items(apiserver.flags, "etcd-servers"))


def _measure(path: Path) -> dict[str, Any]:
    return {"size": path.stat().st_size, "sha256": sha256_of(path)}


def _read(path: Path) -> dict[str, Any]:
    description = read_record(path / DESCRIPTION, _FORMAT)
    if description is None:
        raise Refused(f"{path} has no {DESCRIPTION}, so it is no whole backup. Use another one.")
    typed = all(isinstance(description.get(field), kind) for field, kind in _FIELDS.items())
    if not typed or set(description["files"]) != {SNAPSHOT, ARCHIVE}:
        raise Refused(f"{path / DESCRIPTION} is damaged. Use another backup, or its {SNAPSHOT} alone.")
    return description


def _described(directory: Path) -> list[tuple[Path, dict[str, Any]]]:
    """Newest first. A backup whose files are missing or of another size is left out."""
    found = []
    for path in directory.glob("[!.]*"):
        with contextlib.suppress(OSError, Refused, KeyError, TypeError):
            description = _read(path)
            if all((path / n).stat().st_size == file["size"] for n, file in description["files"].items()):
                found.append((path, description))
    return sorted(found, key=lambda each: each[1]["time"], reverse=True)


def _expire(newest: Path, description: dict[str, Any], keep: int) -> list[str]:
    """The new backup stays even if the clock went back. So does one that holds files of somebody else's."""
    names = (DESCRIPTION, SNAPSHOT, ARCHIVE)
    older = [
        path
        for path, other in _described(newest.parent)
        if path != newest
        and all(other[field] == description[field] for field in ("reason", "cluster_id"))
        and not path.is_symlink()
        and set(os.listdir(path)) == set(names)
    ]
    for path in older[keep - 1 :]:
        for name in names:
            (path / name).unlink()
        path.rmdir()
    return [str(path) for path in older[keep - 1 :]]
