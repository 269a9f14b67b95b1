"""Whose data an etcd data directory holds, read from its write-ahead log while etcd is up or down."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Iterator

# Each log file opens with the checksum so far, then the metadata.
_HEAD_BYTES = 4096
_METADATA_RECORD, _CHECKSUM_RECORD = 1, 4


def identity(data_dir: Path) -> dict[str, str] | None:
    """The cluster and member ID; both empty if the data cannot be read; None if there is no data."""
    member = data_dir / "member"
    if not member.exists() or all(entry.is_dir() and not entry.is_symlink() for entry in member.rglob("*")):
        return None
    for log in sorted(member.glob("wal/*.wal"), reverse=True):
        with contextlib.suppress(OSError, ValueError), log.open("rb") as file:
            return _identity(file.read(_HEAD_BYTES))
    return {"cluster_id": "", "member_id": ""}


def _identity(head: bytes) -> dict[str, str]:
    previous = 0
    for record in _records(head):
        numbers, blobs = _decode(record)
        kind, checksum, data = numbers.get(1), numbers.get(2, 0), blobs.get(3, b"")
        if kind == _CHECKSUM_RECORD:
            previous = checksum
        elif kind == _METADATA_RECORD and checksum == _crc32c(data, previous):
            ids, _ = _decode(data)
            if 1 in ids and 2 in ids:
                return {"cluster_id": f"{ids[2]:x}", "member_id": f"{ids[1]:x}"}
    raise ValueError("no intact metadata record")


def _records(head: bytes) -> Iterator[bytes]:
    """A frame is seven bytes of length, one byte for the padding, the record, and the padding."""
    while len(head) > 8:
        length, padding = int.from_bytes(head[:7], "little"), head[7] & 7
        yield head[8 : 8 + length]
        head = head[8 + length + padding :]


def _decode(message: bytes) -> tuple[dict[int, int], dict[int, bytes]]:
    """A protocol buffer's integer fields and its byte fields, by number."""
    numbers, blobs = {}, {}
    while message:
        tag, message = _varint(message)
        value, message = _varint(message)
        if tag & 7 == 0:
            numbers[tag >> 3] = value
        elif tag & 7 == 2:
            blobs[tag >> 3], message = message[:value], message[value:]
        else:
            raise ValueError("unexpected field type")
    return numbers, blobs


def _varint(data: bytes) -> tuple[int, bytes]:
    value = 0
    for position, byte in enumerate(data[:10]):
        value |= (byte & 0x7F) << (7 * position)
        if byte < 0x80:
            return value, data[position + 1 :]
    raise ValueError("unterminated number")


def _crc32c(data: bytes, previous: int) -> int:
    crc = previous ^ 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF
