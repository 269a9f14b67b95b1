"""Snapshots as etcdutl restores them: a member's database, followed by its SHA-256."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import Any, BinaryIO

from .._contract.errors import QuorateError, Refused
from .._system.files import open_regular
from .._system.https import Tls
from .._system.pacing import Paced
from .client import Client
from .storage.database import Database

_HASH_BYTES = 32


def save(endpoint: str, tls: Tls, target: Path, stall_timeout: float) -> dict[str, Any]:
    """Store one member's database, which needs no quorum, in a workspace. Returns what `verify` does."""
    try:
        target.touch(mode=0o600, exist_ok=False)
        with Client(endpoint, tls) as client, target.open("w+b") as file:
            paced = Paced(file)
            for piece in client.snapshot(stall_timeout):
                paced.write(piece)
            file.flush()
            return _examine(file)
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
