"""Reading and writing bbolt, etcd's database format, as named buckets of sorted pairs, in constant memory.

The file is an array of pages. The first two are meta pages, of which the newer intact one names the
root of a B+ tree of buckets. Each bucket is a B+ tree too.
"""

from __future__ import annotations

import itertools
import os
import struct
from typing import BinaryIO, Iterable, Iterator, Mapping, NamedTuple, Tuple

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
_BRANCH, _LEAF, _META_PAGE, _FREE_LIST = 1, 2, 4, 16
_IS_BUCKET = 1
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


def write(file: BinaryIO, page_size: int, buckets: Mapping[bytes, Iterable[Pair]]) -> None:
    """Write a whole database without free pages. Each bucket's pairs must come sorted."""
    writer = _Writer(file, page_size)
    free_list = writer.node(_FREE_LIST, [])
    roots = {name: writer.tree(_Element(*pair) for pair in pairs) for name, pairs in buckets.items()}
    root = writer.tree(_Element(name, _BUCKET.pack(roots[name], 0), _IS_BUCKET) for name in sorted(roots))
    for number in (0, 1):
        meta = _META.pack(_MAGIC, _VERSION, page_size, 0, root, 0, free_list, writer.pages, number)
        file.seek(number * page_size)
        file.write(_PAGE.pack(number, _META_PAGE, 0, 0) + meta + _checksum(meta))


class _Writer:
    def __init__(self, file: BinaryIO, page_size: int) -> None:
        self._file, self._page_size = file, page_size
        self.pages = 2
        file.write(bytes(self.pages * page_size))

    def tree(self, elements: Iterable[_Element]) -> int:
        """Build from the leaves up, each level feeding the next, and return the root page."""
        level = self._level(_LEAF, elements)
        while True:
            first = list(itertools.islice(level, 2))
            if len(first) == 1:
                return first[0].child
            level = self._level(_BRANCH, itertools.chain(first, level))

    def node(self, kind: int, elements: list[_Element]) -> int:
        table, content = [], []
        distance = len(elements) * _ELEMENT_BYTES
        for key, value, flags, child in elements:
            table.append(
                _BRANCH_ELEMENT.pack(distance, len(key), child)
                if kind == _BRANCH
                else _LEAF_ELEMENT.pack(flags, distance, len(key), len(value))
            )
            content += [key, value]
            distance += len(key) + len(value) - _ELEMENT_BYTES
        body = b"".join(table + content)
        further, used = divmod(_PAGE.size + len(body) - 1, self._page_size)
        number, self.pages = self.pages, self.pages + 1 + further
        padding = bytes(self._page_size - used - 1)
        self._file.writelines([_PAGE.pack(number, kind, len(elements), further), body, padding])
        return number

    def _level(self, kind: int, elements: Iterable[_Element]) -> Iterator[_Element]:
        for group in self._groups(elements):
            yield _Element(group[0].key if group else b"", child=self.node(kind, group))

    def _groups(self, elements: Iterable[_Element]) -> Iterator[list[_Element]]:
        """A node's worth at a time. None is left with one element: bbolt panics at such a branch."""
        full: list[_Element] = []
        group: list[_Element] = []
        used = _PAGE.size
        for element in elements:
            size = _ELEMENT_BYTES + len(element.key) + len(element.value)
            # pylint: disable-next=invalid-unary-operand-type  # It does not know that Struct.size is an int.
            if len(group) > 1 and size > -used % self._page_size:
                if full:
                    yield full
                full, group, used = group, [], _PAGE.size
            group.append(element)
            used += size
        yield from (full, group) if full and len(group) > 1 else (full + group,)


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
