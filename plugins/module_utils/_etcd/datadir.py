"""Whose data an etcd data directory holds, read from its write-ahead log while etcd is up or down."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Iterator

from .._system.files import open_regular
from .storage import wal
from .storage.protobuf import Message

# Each log file opens with the checksum so far, then the metadata.
_HEAD_BYTES = 4096


def identity(data_dir: Path, name: str = "member", log: Path | None = None) -> dict[str, str] | None:
    """The cluster and member ID; both empty if the data cannot be read; None if there is no data."""
    member = data_dir / name
    if not member.exists() or all(entry.is_dir() and not entry.is_symlink() for entry in member.rglob("*")):
        return None
    for path in sorted((log or member / "wal").glob("*.wal"), reverse=True):
        with contextlib.suppress(OSError, ValueError), open_regular(path) as file:
            return _identity(file.read(_HEAD_BYTES))
    return {"cluster_id": "", "member_id": ""}


def _identity(head: bytes) -> dict[str, str]:
    previous = 0
    for record in map(Message, _records(head)):
        kind, checksum, data = record.integer(1), record.integer(2), record.blob(3)
        if kind == wal.CHECKSUM:
            previous = checksum
        elif kind == wal.METADATA and checksum == wal.crc32c(data, previous):
            member, cluster = map(Message(data).integer, (1, 2))
            if member and cluster:
                return {"cluster_id": f"{cluster:x}", "member_id": f"{member:x}"}
    raise ValueError("no intact metadata record")


def _records(head: bytes) -> Iterator[bytes]:
    """A frame is seven bytes of length, one byte for the padding, the record, and the padding."""
    while len(head) > 8:
        length, padding = int.from_bytes(head[:7], "little"), head[7] & 7
        yield head[8 : 8 + length]
        head = head[8 + length + padding :]
