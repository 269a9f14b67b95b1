"""What etcd keeps in its database's buckets."""

from __future__ import annotations

from typing import BinaryIO, Iterator

from . import pages
from .protobuf import Message

# Revisions are signed numbers of 64 bits, and a restore needs room above them.
_MAX_REVISION = 1 << 62


class Database:
    """ValueError if the file is damaged, or none of etcd's."""

    def __init__(self, file: BinaryIO) -> None:
        self._reader = reader = pages.Reader(file)
        if not {b"key", b"meta"} <= set(reader.buckets):
            raise ValueError("it is no etcd database")
        meta = dict(reader.pairs(b"meta"))
        self.size = reader.size
        # The last raft entry whose effect the database holds.
        self.consistent_index = int.from_bytes(meta.get(b"consistent_index", b""), "big")
        # Compaction can drop the newest key, if it was a deletion.
        compacted = (meta.get(key, b"") for key in (b"finishedCompactRev", b"scheduledCompactRev"))
        self.last_key = int.from_bytes(reader.last_key(b"key")[:8], "big")
        self.revision = max(1, self.last_key, *(int.from_bytes(each[:8], "big") for each in compacted))
        if self.revision > _MAX_REVISION:
            raise ValueError("its revision is damaged")
        version = dict(reader.pairs(b"cluster")).get(b"clusterVersion", b"")
        if not version.isascii():
            raise ValueError("its cluster version is damaged")
        self.cluster_version = version.decode()
        # Each is a member's ID and a type.
        self.alarms = {(m.integer(1), m.integer(2)) for m in (Message(k) for k, _v in reader.pairs(b"alarm"))}

    def history(self) -> Iterator[tuple[bytes, bytes | None]]:
        """Each key and value that is not compacted away, oldest first. A deletion has no value."""
        for revision, stored in self._reader.pairs(b"key"):
            pair = Message(stored)
            yield pair.blob(1), None if revision[17:] == b"t" else pair.blob(5)
