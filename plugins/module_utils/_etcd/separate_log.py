"""A log that lies apart from the data (--wal-dir), perhaps on another disk, while that data is moved.

The link `member/wal` keeps the two together, wherever the directory `member` goes.
"""

from __future__ import annotations

import shutil
from pathlib import Path

from .._system.files import move_aside, sync_directory, timestamp, unused_name
from .._system.workspace import publish, workspace
from . import local


def attach() -> None:
    """Before `member` is renamed."""
    etcd = local.configured()
    if etcd and etcd.log_dir != (link := etcd.data_dir / "member/wal"):
        log = etcd.log_dir
        aside = unused_name(log.with_name(f"{log.name}.quorate-aside-{timestamp()}"))
        if link.parent.is_dir():
            link.unlink() if link.is_symlink() else move_aside(link)
            link.symlink_to(aside)
            sync_directory(link.parent)
        log.rename(aside)
        sync_directory(log.parent)


def detach(etcd: local.LocalEtcd) -> None:
    """Before the member starts: a log that is attached, or that a restore has made, goes to its place."""
    within, apart = etcd.data_dir / "member/wal", Path(etcd.file("wal-dir"))
    if not etcd.file("wal-dir") or etcd.log_dir == apart or not within.exists():
        return
    if within.is_symlink():
        within.resolve().rename(apart)
        sync_directory(apart.parent)
        within.unlink()
        return
    with workspace(apart.parent) as scratch:
        publish(Path(shutil.copytree(within, scratch / "wal")), apart)
    move_aside(within)
