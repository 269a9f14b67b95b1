"""The only member of a new cluster, and the raft state that it starts from."""

from __future__ import annotations

import hashlib
import json
from typing import Any, BinaryIO, Iterable

from . import wal
from .protobuf import encode

# The log begins behind a snapshot, so a member that joins is sent the database, not just the log.
INDEX = TERM = 1
LOG_NAME = f"{0:016x}-{0:016x}.wal"
SNAPSHOT_NAME = f"{TERM:016x}-{INDEX:016x}.snap"
_ADD_NODE = 0
_LOG_BYTES = 64_000_000


class Founder:
    """The IDs are those that etcd derives from the same peer URLs and token."""

    def __init__(self, name: str, peer_urls: Iterable[str], token: str) -> None:
        self._name, self._peer_urls = name, sorted(peer_urls)
        self.member_id = _derive(("".join(self._peer_urls) + token).encode())
        self.cluster_id = _derive(self.member_id.to_bytes(8, "big"))
        self.record = json.dumps({"id": self.member_id, "peerURLs": self._peer_urls, "name": name}).encode()
        self._voters = encode((1, self.member_id))

    def write_log(self, file: BinaryIO, requests: Iterable[bytes]) -> None:
        """The requests follow the snapshot as committed entries, which etcd applies before it serves."""
        log = wal.Writer(file)
        log.add(wal.METADATA, encode((1, self.member_id), (2, self.cluster_id)))
        log.add(wal.SNAPSHOT, encode((1, 0), (2, 0)))
        joining = encode((2, _ADD_NODE), (3, self.member_id), (4, self.record))
        log.add(wal.ENTRY, encode((1, wal.CHANGE_OF_MEMBERS), (2, TERM), (3, INDEX), (4, joining)))
        log.add(wal.SNAPSHOT, encode((1, INDEX), (2, TERM), (3, self._voters)))
        index = INDEX
        for index, request in enumerate(requests, INDEX + 1):
            log.add(wal.ENTRY, encode((1, wal.NORMAL), (2, TERM), (3, index), (4, request)))
        log.add(wal.STATE, encode((1, TERM), (2, self.member_id), (3, index)))
        # After a crash, etcd tells a torn write by the zeros that follow it.
        file.truncate(max(file.tell(), _LOG_BYTES))

    def snapshot(self) -> bytes:
        """The raft snapshot. Its content is the v2 store, from which etcd before 3.6 reads its members."""
        member = {
            "raftAttributes": json.dumps({"peerURLs": self._peer_urls}),
            "attributes": json.dumps({"name": self._name}),
        }
        root = _v2_node("/", {"0": {"members": {f"{self.member_id:x}": member}}, "1": {}})
        store = json.dumps({"Root": root, "CurrentIndex": 1, "CurrentVersion": 2}).encode()
        content = encode((1, store), (2, encode((1, self._voters), (2, INDEX), (3, TERM))))
        return encode((1, wal.crc32c(content)), (2, content))


def _derive(data: bytes) -> int:
    return int.from_bytes(hashlib.sha1(data).digest()[:8], "big")


def _v2_node(path: str, content: str | dict[str, Any]) -> dict[str, Any]:
    if isinstance(content, str):
        return {"Path": path, "Value": content}
    children = {name: _v2_node(f"{path.rstrip('/')}/{name}", child) for name, child in content.items()}
    return {"Path": path, "Children": children}
