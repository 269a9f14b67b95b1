"""A host's part in a restore: one host founds the cluster anew, and the others join it as learners."""

from __future__ import annotations

import os
import re
import secrets
import tarfile
from pathlib import Path
from typing import Any

from .._command import run
from .._errors import QuorateError, Refused
from .._etcd import local, restore, service
from .._files import move_aside, read_text, sync_directory
from .._pods import health, process, roll
from .._pods.gate import Gate
from .._pods.manifest import APISERVER, CONTROL_PLANE
from .._wait import Deadline, NotYet, wait_for
from . import backup, marks

_BUMP = 1_000_000_000
_BUILT = "restore built"
_KEY = re.compile(r"""secret["']?\s*:\s*["']?([\w+/=]+)""")


def check_backup(path: str) -> dict[str, Any]:
    """Whole, of this cluster, and readable with today's encryption keys."""
    description, apiserver, etcd = backup.check(path), roll.configured(APISERVER), local.find()
    if not os.path.isdir(path):
        return {"changed": False, "revision": description["revision"]}
    keys = apiserver.file_of("encryption-provider-config") if apiserver else ""
    with tarfile.open(Path(path, backup.ARCHIVE)) as archive:
        then_ca, then_keys = (_archived(archive, name) for name in (etcd.tls.ca if etcd else "", keys))
    if etcd and then_ca and then_ca.split() != read_text(Path(etcd.tls.ca)).split():
        raise Refused(f"{path} is of a cluster with another CA. Choose a backup of this one.")
    if then_keys and not set(_KEY.findall(then_keys)) <= set(_KEY.findall(read_text(Path(keys)))):
        raise Refused(
            f"The Secrets in {path} need a key that {keys} no longer has. Take it from the backup's "
            f"{backup.ARCHIVE}, and add it to that file on every control-plane node."
        )
    return {"changed": False, "revision": description["revision"]}


def stop(component: str, timeout: float) -> dict[str, Any]:
    """Stop `control plane` or `etcd`, so that not even a boot starts it."""
    marks.put(marks.RESTORING)
    gate = Gate(timeout)
    if component != "etcd":
        for each in reversed(CONTROL_PLANE):
            roll.park(each, gate)
    elif roll.configured("etcd"):
        roll.park("etcd", gate)
    elif local.ENV_FILE.exists():
        run("systemctl", "disable", "--now", "etcd", timeout=timeout)
        local.ENV_FILE.rename(service.PARKED_ENV)
    return {"changed": True}


def found(source: str, name: str, peer_urls: list[str], floor: int, timeout: float) -> dict[str, Any]:
    """Start a cluster of one from a backup or (with no `source`) from this member's own data.

    `floor` is the highest revision that any client may have seen.
    """
    directory = service.data_dir()
    fresh = directory / "quorate-restored"
    marks.put(marks.FOUNDER)
    if _BUILT not in marks.ages():
        move_aside(fresh)
        checked = backup.check(source) if source else None
        bump = _BUMP + max(0, floor - checked["revision"] if checked else 0)
        origin = checked["snapshot"] if checked else str(directory)
        try:
            restore.build(origin, str(fresh), name, peer_urls, secrets.token_hex(8), bump)
        except QuorateError:
            # Nothing has changed here, so the next run may choose another source.
            marks.drop(marks.FOUNDER)
            raise
        marks.put(_BUILT)
    if (fresh / "member").exists():
        move_aside(directory / "member")
        (fresh / "member").rename(directory / "member")
        fresh.rmdir()
        sync_directory(directory)
    if not local.find():
        service.start(",".join(f"{name}={url}" for url in peer_urls))

    def leads() -> None:
        problem = health.member_problem()
        if problem:
            raise NotYet("\n".join([problem, *process.last_end("etcd").get("last_lines", ())]))

    wait_for("the restored member", leads, Deadline(timeout))
    marks.update(put=[marks.FOUNDED], drop=[_BUILT])
    return {"changed": True}


def forget_data() -> dict[str, Any]:
    if process.find("etcd"):
        raise Refused("etcd runs on this host, so its data stays where it is. Run again.")
    return {"changed": bool(move_aside(service.data_dir()))}


def _archived(archive: tarfile.TarFile, path: str) -> str:
    for name in (path, os.path.realpath(path)) if path else ():
        try:
            file = archive.extractfile(name.lstrip("/"))
        except KeyError:
            continue
        return file.read().decode(errors="replace") if file else ""
    return ""
