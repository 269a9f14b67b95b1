"""The data directory of a new one-member cluster, which etcdutl makes from a snapshot or a survivor."""

from __future__ import annotations

import collections
import contextlib
import fcntl
import os
import secrets
from pathlib import Path
from typing import BinaryIO, Iterator

from .._contract.errors import Refused
from .._contract.observation import Progress
from .._etcd import snapshot
from .._etcd.storage import wal
from .._etcd.storage.database import Database
from .._etcd.storage.replay import Replay
from .._system.command import run
from .._system.files import open_regular
from .._system.workspace import publish, require_space, workspace

_DATABASE, _LOG = Path("member/snap/db"), Path("member/wal")


def build(
    tool: str,
    source: str,
    target: Path,
    name: str,
    peer_urls: list[str],
    bump: int,
    timeout: float,
    log: Path | None = None,
) -> None:
    """Make `target`, whole or not at all, with new IDs. The source is only read.

    `source` is a snapshot with its hash, or a stopped member's data directory. etcdutl reads only that one's
    database, so the writes that had reached only its log are added to the new log, committed or not: it
    cannot know which of them a lost leader acknowledged.
    """
    survivor = os.path.isdir(source)
    path = Path(source, _DATABASE) if survivor else Path(source)
    if os.path.lexists(target):
        raise Refused(f"{target} exists, and is never overwritten. Move it aside first.")
    with _opened(path) as file:
        if not survivor:
            snapshot.verify(path)
        try:
            database = Database(file)
            # etcdutl would panic at a damaged page, or copy it.
            collections.deque(database.history(), maxlen=0)
            tail = _tail(log or Path(source, _LOG), database) if survivor else None
            require_space(target.parent, database.size + (tail.size if tail else 0), "the restored data")
            with workspace(target.parent) as scratch:
                # etcdutl counts from the last key, which compaction may have left behind the revision.
                made, bump = scratch / "data", bump + database.revision - database.last_key
                run(
                    *(tool, "snapshot", "restore", str(path), f"--data-dir={made}", f"--name={name}"),
                    f"--initial-cluster={','.join(f'{name}={url}' for url in peer_urls)}",
                    f"--initial-advertise-peer-urls={','.join(peer_urls)}",
                    f"--initial-cluster-token={secrets.token_hex(8)}",
                    *(f"--bump-revision={bump}", "--mark-compacted", f"--skip-hash-check={survivor}"),
                    timeout=timeout,
                    env={"ETCDCTL_API": "3"},
                )
                with open_regular(made / _DATABASE) as result:
                    restored = Database(result)
                replay = Replay(database.revision, restored.revision - database.revision, database.alarms)
                requests = replay.requests(tail.requests() if tail else (), restored.alarms)
                wal.append(made / _LOG, requests)
                publish(made, target)
        except ValueError as error:
            raise Refused(f"{path} cannot be restored: {error}. Use another member or a backup.") from None


def progress(data_dir: str, log: Path | None = None) -> Progress | None:
    """None if the database cannot be read. The revision leaves out what is only in the log."""
    try:
        with open_regular(Path(data_dir, _DATABASE)) as file:
            database = Database(file)
    except (OSError, ValueError):
        return None
    term = index = None
    size = database.size
    with contextlib.suppress(OSError, ValueError):
        tail = wal.Tail(log or Path(data_dir, _LOG), database.consistent_index)
        (term, index), size = tail.last, size + tail.size
    return {"revision": database.revision, "size": size, "term": term, "index": index}


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    """etcd locks its database while it runs, and waits for this lock before it starts."""
    with contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(open_regular(path))
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refused(f"{path} is in use by a running etcd. Stop it first.") from None
        except OSError as error:
            raise Refused(f"{path} cannot be read: {error.strerror}. Use another source.") from None
        yield file


def _tail(directory: Path, database: Database) -> wal.Tail:
    try:
        return wal.Tail(directory, database.consistent_index)
    except (OSError, ValueError) as error:
        raise Refused(
            f"The log in {directory} may hold writes after revision {database.revision}, but cannot be used: "
            f"{error}. Run again, which chooses among the members whose log can be read, or set "
            "quorate_restore_from to a backup."
        ) from None
