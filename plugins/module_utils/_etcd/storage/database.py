"""What etcd keeps in its database's buckets, and how a restore changes that."""

from __future__ import annotations

import itertools
import json
from typing import BinaryIO, Iterable, Iterator

from . import pages
from .founder import INDEX, TERM, Founder
from .protobuf import Message

# Revisions are signed numbers of 64 bits, and a restore needs room above them.
_MAX_REVISION = 1 << 62


class Database:
    """ValueError if the file is damaged, or none of etcd's."""

    def __init__(self, file: BinaryIO) -> None:
        self._reader = reader = pages.Reader(file)
        if not {b"key", b"meta"} <= set(reader.buckets):
            raise ValueError("it is no etcd database")
        self._meta = meta = dict(reader.pairs(b"meta"))
        self.size = reader.size
        # The last raft entry whose effect the database holds.
        self.consistent_index = int.from_bytes(meta.get(b"consistent_index", b""), "big")
        # Compaction can drop the newest key, if it was a deletion.
        compacted = (meta.get(key, b"") for key in (b"finishedCompactRev", b"scheduledCompactRev"))
        self.revision = max(1, *(int.from_bytes(r[:8], "big") for r in (reader.last_key(b"key"), *compacted)))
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

    def write_restored(self, file: BinaryIO, founder: Founder, bump: int) -> None:
        """A copy with one member and no alarms. etcd compacts it at the bumped revision as it starts."""
        meta = {**self._meta, b"consistent_index": INDEX.to_bytes(8, "big")}
        # etcd 3.4 has neither of these, and would never bring them up to date.
        if meta.keys() & {b"term", b"confState"}:
            meta[b"term"] = TERM.to_bytes(8, "big")
            meta[b"confState"] = json.dumps({"voters": [founder.member_id], "auto_leave": False}).encode()
        buckets: dict[bytes, Iterable[pages.Pair]] = {n: self._reader.pairs(n) for n in self._reader.buckets}
        if bump:
            # etcd takes its revision from the last key, so that key needs no content.
            bumped = (self.revision + bump).to_bytes(8, "big") + b"_" + bytes(8)
            buckets[b"key"] = itertools.chain(buckets[b"key"], [(bumped, b"")])
            meta[b"scheduledCompactRev"] = bumped
        buckets[b"meta"] = sorted(meta.items())
        buckets[b"members"] = [(f"{founder.member_id:x}".encode(), founder.record)]
        buckets[b"members_removed"] = buckets[b"alarm"] = []
        pages.write(file, self._reader.page_size, buckets)
