"""Reading bbolt, etcd's database format, as named buckets of sorted pairs, in constant memory.

The file is an array of pages. The first two are meta pages, of which the newer intact one names the
root of a B+ tree of buckets. Each bucket is a B+ tree too.
"""

from __future__ import annotations

import os
import struct
from typing import BinaryIO, Iterator, NamedTuple, Tuple

Pair = Tuple[bytes, bytes]

# Number, kind, count of elements, count of further pages that the content runs into.
_PAGE = struct.Struct("<QHHI")
# Magic, version, page size, flags, root page, sequence, free list's page, count of pages, transaction.
_META = struct.Struct("<IIIIQQQQQ")
# Flags, the key's distance from this element, key size, value size.
_LEAF_ELEMENT = struct.Struct("<IIII")
# The key's distance from this element, key size, child page.
_BRANCH_ELEMENT = struct.Struct("<IIQ")
# Root page, sequence. With root 0, the bucket's only page follows.
_BUCKET = struct.Struct("<QQ")
_ELEMENT_BYTES = 16
_MAGIC, _VERSION = 0xED0CDAED, 2
_BRANCH, _LEAF = 1, 2
_PAGE_SIZES = (4096, 8192, 16384, 32768, 65536)
_MAX_DEPTH = 32
_MAX_NODE_BYTES = 256 << 20


class _Element(NamedTuple):
    key: bytes
    value: bytes = b""
    flags: int = 0
    child: int = 0


class Reader:
    """Damage raises ValueError. Only meta pages have checksums, so a changed value goes unnoticed."""

    def __init__(self, file: BinaryIO) -> None:
        self._handle = file.fileno()
        metas = [meta for meta in map(self._meta, (0, *_PAGE_SIZES)) if meta]
        if not metas:
            raise ValueError("it is no bbolt database")
        _magic, _version, self.page_size, _flags, root, _sequence, _free, pages, _txid = max(
            metas, key=lambda meta: meta[-1]
        )
        self.size: int = pages * self.page_size
        if os.fstat(self._handle).st_size < self.size:
            raise ValueError("it is cut short")
        self._buckets = {element.key: element.value for element in self._walk(self._node(root))}

    @property
    def buckets(self) -> list[bytes]:
        return list(self._buckets)

    def pairs(self, bucket: bytes) -> Iterator[Pair]:
        """In the order of their keys. A bucket that does not exist is empty."""
        previous = b""
        for element in self._elements(bucket):
            if element.flags or element.key <= previous:
                raise ValueError(f"its bucket {bucket.decode(errors='replace')} is in disorder")
            previous = element.key
            yield element.key, element.value

    def last_key(self, bucket: bytes) -> bytes:
        """Reads no value, since a leaf may hold several of a megabyte or more."""
        number = int.from_bytes(self._buckets.get(bucket, b"")[:8], "little")
        if not number:
            return max((element.key for element in self._elements(bucket)), default=b"")
        for _depth in range(_MAX_DEPTH):
            start = number * self.page_size
            found, kind, count, _further = _PAGE.unpack(self._read(start, _PAGE.size))
            if found != number or kind not in (_BRANCH, _LEAF):
                raise ValueError(f"its page {number} is damaged")
            if not count:
                return b""
            position = start + _PAGE.size + (count - 1) * _ELEMENT_BYTES
            if kind == _LEAF:
                _flags, distance, key_size, _value_size = _LEAF_ELEMENT.unpack(
                    self._read(position, _ELEMENT_BYTES)
                )
                return self._read(position + distance, key_size)
            number = _BRANCH_ELEMENT.unpack(self._read(position, _ELEMENT_BYTES))[2]
        raise ValueError("its pages form a loop")

    def _read(self, position: int, size: int) -> bytes:
        if position + size > self.size or size > _MAX_NODE_BYTES:
            raise ValueError("a page points past its end")
        return os.pread(self._handle, size, position)

    def _meta(self, position: int) -> tuple[int, ...] | None:
        data = os.pread(self._handle, _META.size + 8, position + _PAGE.size)
        if data[_META.size :] != _checksum(data[: _META.size]):
            return None
        meta = _META.unpack_from(data)
        return meta if meta[:2] == (_MAGIC, _VERSION) and position in (0, meta[2]) else None

    def _elements(self, bucket: bytes) -> Iterator[_Element]:
        if bucket in self._buckets:
            header = self._buckets[bucket]
            root = int.from_bytes(header[:8], "little")
            yield from self._walk(self._node(root) if root else header[_BUCKET.size :])

    def _walk(self, root: bytes) -> Iterator[_Element]:
        # A tree holds each page once at most. Branches that share children could be walked for years.
        unread = self.size

        def below(node: bytes, depth: int) -> Iterator[_Element]:
            nonlocal unread
            unread -= len(node)
            if depth > _MAX_DEPTH or unread < 0:
                raise ValueError("its pages form a loop")
            kind, elements = _parse(node)
            for element in elements:
                if kind == _BRANCH:
                    yield from below(self._node(element.child), depth + 1)
                else:
                    yield element

        return below(root, 0)

    def _node(self, number: int) -> bytes:
        position = number * self.page_size
        if position < self.size:
            node = os.pread(self._handle, self.page_size, position)
            found, _kind, _count, further = _PAGE.unpack_from(node.ljust(_PAGE.size, b"\0"))
            size = (1 + further) * self.page_size
            if found == number and size <= min(self.size - position, _MAX_NODE_BYTES):
                return os.pread(self._handle, size, position) if further else node
        raise ValueError(f"its page {number} is damaged")


def _parse(node: bytes) -> tuple[int, list[_Element]]:
    number, kind, count, _further = _PAGE.unpack_from(node.ljust(_PAGE.size, b"\0"))
    table_end = _PAGE.size + count * _ELEMENT_BYTES
    if kind not in (_BRANCH, _LEAF) or table_end > len(node):
        raise ValueError(f"its page {number} is damaged")
    elements, room = [], len(node) - table_end
    for position in range(_PAGE.size, table_end, _ELEMENT_BYTES):
        flags = value_size = child = 0
        if kind == _BRANCH:
            distance, key_size, child = _BRANCH_ELEMENT.unpack_from(node, position)
        else:
            flags, distance, key_size, value_size = _LEAF_ELEMENT.unpack_from(node, position)
        start = position + distance
        middle = start + key_size
        room -= key_size + value_size
        if start < table_end or middle + value_size > len(node) or room < 0:
            raise ValueError(f"its page {number} is damaged")
        elements.append(_Element(node[start:middle], node[middle : middle + value_size], flags, child))
    return kind, elements


def _checksum(data: bytes) -> bytes:
    """FNV-1a, of 64 bits."""
    value = 0xCBF29CE484222325
    for byte in data:
        value = (value ^ byte) * 0x100000001B3 % (1 << 64)
    return value.to_bytes(8, "little")
