"""Snapshots as etcdutl restores them: a member's database, followed by its SHA-256."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import tempfile
from pathlib import Path
from typing import Any, BinaryIO, Iterable

from .._contract.errors import QuorateError, Refused
from .._system.files import open_regular, sync_directory
from .._system.https import Tls
from .._system.pacing import Paced
from .._system.workspace import require_space
from .client import Client
from .storage.database import Database

_HASH_BYTES = 32
_PARTIAL = ".quorate-snapshot-"


def save(endpoint: str, tls: Tls, target: Path, stall_timeout: float) -> dict[str, Any]:
    """Store one member's database, which needs no quorum, as a new file. Returns what `verify` does."""
    if os.path.lexists(target):
        raise Refused(f"{target} exists, and a snapshot is never overwritten. Choose another name.")
    with Client(endpoint, tls) as client:
        size = client.status(stall_timeout).db_size
        _remove_abandoned(target.parent)
        require_space(target.parent, size, "the snapshot", "Make room, or choose another directory")
        try:
            return _store(client.snapshot(stall_timeout), target)
        except (OSError, QuorateError) as error:
            cause = error.strerror if isinstance(error, OSError) else str(error).rstrip(".")
            raise QuorateError(f"The snapshot from {endpoint} was not saved as {target}: {cause}.") from None


def verify(path: Path) -> dict[str, Any]:
    """The size and SHA-256 of the whole file, and its revision. A cut or altered file is refused."""
    try:
        with open_regular(path) as file:
            return _examine(file)
    except OSError as error:
        raise Refused(f"The snapshot {path} cannot be read: {error.strerror}.") from None
    except Refused as error:
        raise Refused(f"{path} is no usable snapshot: {error}. Use another one.") from None


def _store(pieces: Iterable[bytes], target: Path) -> dict[str, Any]:
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    handle, partial = tempfile.mkstemp(prefix=_PARTIAL, dir=target.parent)
    try:
        with os.fdopen(handle, "w+b") as file:
            fcntl.flock(handle, fcntl.LOCK_EX)
            paced = Paced(file)
            for piece in pieces:
                paced.write(piece)
            file.flush()
            os.fsync(handle)
            description = _examine(file)
            os.rename(partial, target)
    finally:
        Path(partial).unlink(missing_ok=True)
    sync_directory(target.parent)
    return description


def _remove_abandoned(directory: Path) -> None:
    """A killed process leaves its partial file, but not its lock on it."""
    for partial in directory.glob(f"{_PARTIAL}*"):
        with contextlib.suppress(OSError), partial.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            partial.unlink()


def _examine(file: BinaryIO) -> dict[str, Any]:
    size = file.seek(0, os.SEEK_END)
    if size % 512 != _HASH_BYTES:
        raise Refused(f"its {size} bytes do not end in a hash, so it is cut short or a bare database file")
    file.seek(0)
    digest = hashlib.sha256()
    end = size - _HASH_BYTES
    for position in range(0, end, 1 << 20):
        digest.update(file.read(min(1 << 20, end - position)))
    trailer = file.read()
    if digest.digest() != trailer:
        raise Refused("its content does not match the hash at its end, so it is altered or cut short")
    digest.update(trailer)
    try:
        return {"size": size, "sha256": digest.hexdigest(), "revision": Database(file).revision}
    except ValueError:
        raise Refused("it holds no etcd database") from None
