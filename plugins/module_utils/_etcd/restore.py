"""The data directory of a new one-member cluster, made from a snapshot or a survivor without etcdutl."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
from pathlib import Path
from typing import Any, BinaryIO, Iterator

from .._errors import QuorateError, Refused
from .._files import open_regular, sync_directory
from .._workspace import publish, require_space, workspace
from . import snapshot
from .storage import wal
from .storage.database import Database
from .storage.founder import LOG_NAME, SNAPSHOT_NAME, Founder
from .storage.replay import Replay

_DATABASE, _LOG = Path("member/snap/db"), Path("member/wal")
_MAX_BUMP = 1 << 56


def build(
    source: str,
    target: str,
    name: str,
    peer_urls: list[str],
    token: str,
    bump: int = 1_000_000_000,
) -> dict[str, Any]:
    """Make `target`/member, whole or not at all. The source is only read.

    `source` is a snapshot with its hash, or a stopped member's data directory or member/snap/db. Writes
    that reached only that member's log are carried over, committed or not: it cannot know which of them
    a lost leader acknowledged.

    `token` must be new, because the IDs follow from it and the peer URLs. The files belong to the owner
    of `target`, which may exist already and be a mount point.
    """
    founder, directory = _founder(name, peer_urls, token), Path(target)
    if not 0 <= bump <= _MAX_BUMP:
        raise Refused(f"The revision cannot be bumped by {bump}. Give a number from 0 to {_MAX_BUMP}.")
    _require_vacant(directory)
    ids = _ids(directory)
    path = Path(source, _DATABASE) if os.path.isdir(source) else Path(source)
    with _opened(path) as file:
        survivor = path.name == _DATABASE.name and path.parent.name == _DATABASE.parent.name
        if not survivor:
            snapshot.verify(path)
        try:
            database = Database(file)
            tail = _tail(path.parent.parent / _LOG.name, database) if survivor else None
            require_space(directory, database.size + (tail.size if tail else 0), "the restored data")
            replay = Replay(database.revision, bump, database.alarms)
            with _new_member(directory, ids) as member:
                with _create(member / "snap/db") as output:
                    database.write_restored(output, founder, bump)
                with _create(member / "snap" / SNAPSHOT_NAME) as output:
                    output.write(founder.snapshot())
                with _create(member / "wal" / LOG_NAME) as output:
                    founder.write_log(output, replay.requests(tail.requests() if tail else ()))
        except ValueError as error:
            raise Refused(f"{path} cannot be restored: {error}. Use another member or a backup.") from None
        except OSError as error:
            raise QuorateError(
                f"{path} was not restored to {directory}: {error.strerror}. Mend that and run again."
            ) from None
    return {
        "changed": True,
        **identity(peer_urls, token),
        "source_revision": database.revision,
        "revision": database.revision + bump,
        "replayed": replay.writes,
        "cluster_version": database.cluster_version,
    }


def identity(peer_urls: list[str], token: str) -> dict[str, str]:
    """What `datadir.identity` says of a directory that `build` made from these."""
    founder = Founder("", peer_urls, token)
    return {"cluster_id": f"{founder.cluster_id:x}", "member_id": f"{founder.member_id:x}"}


def progress(data_dir: str) -> dict[str, int | None] | None:
    """How far a member got, or None if its database cannot be read.

    The most advanced one has the greatest (term, index), where its log ends; the revision and the
    consistent index leave out what is only in the log. Both are None if the log cannot be read.
    """
    try:
        with open_regular(Path(data_dir, _DATABASE)) as file:
            database = Database(file)
    except (OSError, ValueError):
        return None
    term = index = None
    size = database.size
    with contextlib.suppress(OSError, ValueError):
        tail = wal.Tail(Path(data_dir, _LOG), database.consistent_index)
        (term, index), size = tail.last, size + tail.size
    stored = {"revision": database.revision, "consistent_index": database.consistent_index, "size": size}
    return {**stored, "term": term, "index": index}


def _founder(name: str, peer_urls: list[str], token: str) -> Founder:
    if not (name and token and peer_urls):
        raise Refused("The restored member needs a name, a peer URL and a cluster token. Give all three.")
    for url in peer_urls:
        if not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:.]+\]):\d+", url):
            raise Refused(f"{url!r} is no peer URL. Give it as https://host:port.")
    return Founder(name, peer_urls, token)


def _require_vacant(directory: Path) -> None:
    if not directory.is_absolute() or (os.path.lexists(directory) and not directory.is_dir()):
        raise Refused(f"{directory} cannot be a data directory. Give a directory's absolute path.")
    if os.path.lexists(directory / "member"):
        raise Refused(f"{directory} holds etcd data, which is never overwritten. Move it aside first.")


def _ids(directory: Path) -> tuple[int, int]:
    return (directory.stat().st_uid, directory.stat().st_gid) if directory.exists() else (-1, -1)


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


@contextlib.contextmanager
def _new_member(directory: Path, ids: tuple[int, int]) -> Iterator[Path]:
    existed = directory.exists()
    try:
        with workspace(directory) as partial:
            yield partial
            for path in (directory, partial, *partial.rglob("*")):
                os.chown(path, *ids)
            publish(partial, directory / "member")
    finally:
        if not existed:
            with contextlib.suppress(OSError):
                directory.rmdir()  # Only a failure leaves it empty.
    sync_directory(directory.parent)


def _create(path: Path) -> BinaryIO:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    path.touch(mode=0o600, exist_ok=False)
    return path.open("wb")
