"""Backups on this host (invariant 8). Each is a directory, which gets its name only when it is whole.

snapshot.db     etcd's data, as `etcdutl snapshot restore` takes it
files.tar.gz    this host's keys and configuration, under their paths from /
backup.json     the description, with the size and SHA-256 of the other two
"""

from __future__ import annotations

import contextlib
import math
import os
import re
import socket
import time
from pathlib import Path
from typing import Any, Iterator

from .._contract import flags as _flags, markers, operations as ops
from .._contract.errors import QuorateError, Refused, TimedOut
from .._contract.names import APISERVER, HEADROOM
from .._contract.observation import Backup, Outline
from .._etcd import local, snapshot
from .._etcd.client import Client, Status
from .._kubelet.manifest import Manifest
from .._system import lock as _lock, progress
from .._system.files import free_bytes, read_record, sha256_of, timestamp, write_record
from .._system.https import Tls
from .._system.stalls import unless_stalled
from .._system.wait import Deadline, NotYet, wait_for
from .._system.workspace import publish, require_space, workspace
from . import archive, retention

SNAPSHOT, ARCHIVE, DESCRIPTION = "snapshot.db", "files.tar.gz", "backup.json"
_FORMAT = 1
_FIELDS = {"time": float, "cluster_id": str, "members": list, "reason": str, "revision": int, "files": dict}
# Not every description has these.
_OPTIONAL = {"name": str, "run": str, "boot": str, "uptime": float, "begun": list}
_DESCRIPTION_BYTES = 1 << 20
_LISTED = 20
_PATIENCE = 5.0
_DISK_PATIENCE = 15.0
_BOOT = Path("/proc/sys/kernel/random/boot_id")


@ops.handles(ops.TakeBackup)
def take(
    directory: str,
    cluster_id: str,
    members: list[str],
    reason: str,
    timeout: float,
    keep: int = 0,
    begun: list[str] | None = None,
    name: str = "",
) -> ops.Result:
    """Make a backup. `timeout` bounds the search for a healthy voter, and each silence in its stream.

    With `keep`, older ones expire. `begun` makes it an automatic snapshot. See retention.py for both.
    """
    target = new_path(directory, name or timestamp())
    endpoint, tls, status = _healthy_voter(cluster_id, Deadline(timeout))
    apiserver = Manifest.configured(APISERVER)
    with workspace(target.parent) as partial:
        needed = status.db_size + archive.size(without=target.parent)
        require_space(target.parent, needed, "the backup", "Make room there, or change quorate_backup_dir")
        started = {"time": time.time(), "boot": _BOOT.read_text().strip(), "uptime": _uptime()}
        archive.write(partial / ARCHIVE, without=target.parent)
        saved = snapshot.save(endpoint, tls, partial / SNAPSHOT, timeout)
        description = {
            **started,
            "name": target.name,
            "run": (_lock.current() or {}).get("run", ""),
            "host": socket.gethostname(),
            "cluster_id": cluster_id,
            "members": members,
            "reason": reason,
            **({} if begun is None else {"begun": begun}),
            "revision": saved.pop("revision"),
            "etcd_version": status.version,
            "kubernetes_version": apiserver.tag.lstrip("v") if apiserver else "",
            "files": {SNAPSHOT: saved, ARCHIVE: _measure(partial / ARCHIVE)},
        }
        write_record(partial / DESCRIPTION, _FORMAT, description)
        publish(partial, target)
    expired = _expire(target, description, keep) if keep > 0 and not is_restoring() else []
    return {"changed": True, **_located(target, {"version": _FORMAT, **description}), "expired": expired}


def listing(directory: str) -> list[Backup]:
    """The newest backups first, by their descriptions alone. Those dated in the future come last."""
    return [
        Backup(
            str(path),
            max(0, int(time.time() - description["time"])),
            elapsed=_elapsed(description),
            **{field: description.get(field, "") for field in ("cluster_id", "members", "reason", "run")},
        )
        for path, description in unless_stalled(
            lambda: _described(Path(directory))[:_LISTED], directory, _DISK_PATIENCE
        )
    ]


def room(directory: str) -> int | None:
    """The size of the largest database that a backup here could hold, or None if that cannot be told."""

    def measure() -> int:
        path = Path(directory)
        nearest = next(each for each in (path, *path.parents) if os.path.lexists(each))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            return 0
        return max(0, free_bytes(path) - HEADROOM - archive.size(without=path))

    try:
        return unless_stalled(measure, directory, _DISK_PATIENCE)
    except (OSError, Refused, TimedOut):
        return None


def taken_by(run: str, directory: str) -> Path:
    """The backup that a run made here, whatever the dates of the others say."""
    for path, description in _described(Path(directory)):
        if run and (description.get("run"), description.get("name")) == (run, path.name):
            return path
    raise Refused(f"The backup that this run took is no longer whole in {directory}. Run again.")


def is_restoring() -> bool:
    """Until a restore has ended, it may need any backup on this host again."""
    return markers.RESTORING in progress.ages()


def is_untouched(path: Path) -> bool:
    """Whether it is a directory with a backup's files and nothing of anybody else's."""
    if path.is_symlink() or not path.is_dir():
        return False
    files = {entry.name: entry.is_file() and not entry.is_symlink() for entry in path.iterdir()}
    return files == dict.fromkeys((DESCRIPTION, SNAPSHOT, ARCHIVE), True)


def discard(path: Path) -> None:
    """It loses its name at once. What a crash leaves of it is swept with the next workspace."""
    with workspace(path.parent) as doomed:
        path.rename(doomed / path.name)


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
            "Neither etcd.service nor a manifest says how to reach etcd from this host. "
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
    own, apiserver = local.find(), Manifest.configured(APISERVER)
    if own:
        yield from ((url, own.tls) for url in own.client_urls)
    if apiserver:
        tls = local.apiserver_tls(apiserver)
        yield from ((url, tls) for url in _flags.items(apiserver.flags, "etcd-servers"))


def _measure(path: Path) -> dict[str, Any]:
    return {"size": path.stat().st_size, "sha256": sha256_of(path)}


def _uptime() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def _elapsed(description: dict[str, Any]) -> float | None:
    """The most seconds that can have passed since the backup, or None if that cannot be proved.

    Its date alone proves nothing, since the clock may have been wrong.
    """
    if description.get("boot") != _BOOT.read_text().strip() or "uptime" not in description:
        return None
    ages: list[float] = [time.time() - description["time"], _uptime() - description["uptime"]]
    return max(ages) if min(ages) >= 0 else None


def _read(path: Path) -> dict[str, Any]:
    description = read_record(path / DESCRIPTION, _FORMAT, _DESCRIPTION_BYTES)
    if description is None:
        raise Refused(f"{path} has no {DESCRIPTION}, so it is no whole backup. Use another one.")
    if not _is_sound(description):
        raise Refused(f"{path / DESCRIPTION} is damaged. Use another backup, or its {SNAPSHOT} alone.")
    return description


def _is_sound(description: dict[str, Any]) -> bool:
    kinds = {**_FIELDS, **{field: kind for field, kind in _OPTIONAL.items() if field in description}}
    return (
        all(isinstance(description.get(field), kind) for field, kind in kinds.items())
        and all(math.isfinite(description.get(field, 0)) for field in ("time", "uptime"))
        and all(isinstance(each, str) for each in (*description["members"], *description.get("begun", ())))
        and set(description["files"]) == {SNAPSHOT, ARCHIVE}
    )


def _described(directory: Path) -> list[tuple[Path, dict[str, Any]]]:
    """In the order of `listing`. A backup whose files are missing or of another size is left out."""
    found = []
    for path in directory.glob("[!.]*"):
        with contextlib.suppress(OSError, Refused, KeyError, TypeError):
            description = _read(path)
            if all((path / n).stat().st_size == file["size"] for n, file in description["files"].items()):
                found.append((path, description))
    now = time.time()
    return sorted(found, key=lambda each: (each[1]["time"] <= now, each[1]["time"]), reverse=True)


def _expire(newest: Path, description: dict[str, Any], keep: int) -> list[str]:
    """What somebody has renamed, copied, added to or made themselves neither counts nor expires."""
    ours = {
        path: other
        for path, other in _described(newest.parent)
        if path != newest
        and (path.name == other["name"] if "name" in other else re.fullmatch(r"\d{8}T\d{6}Z", path.name))
        and path.stat().st_uid == newest.stat().st_uid
        and is_untouched(path)
    }
    expired = retention.expired(description, ours, keep)
    for path in expired:
        discard(path)
    return list(map(str, expired))


def outline(description: dict[str, Any]) -> Outline:
    """What a backup's description alone tells."""
    snapshot = description["files"].get(SNAPSHOT) or next(iter(description["files"].values()))
    return {
        "sha256": snapshot["sha256"],
        "size": snapshot["size"],
        "time": description.get("time", 0),
        "etcd_version": description.get("etcd_version", ""),
        "kubernetes_version": description.get("kubernetes_version", ""),
    }
