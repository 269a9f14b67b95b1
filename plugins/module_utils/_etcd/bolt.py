"""Just enough of bbolt, etcd's database format, to read a snapshot's revision without etcdutl."""

from __future__ import annotations

import struct
from typing import BinaryIO

_MAGIC = 0xED0CDAED
_BRANCH = 1
_HEADER = _ELEMENT = 16
_MAX_DEPTH = 32


def revision(file: BinaryIO) -> int:
    """The revision at which a member would start from this database. ValueError if it is none of etcd's."""
    try:
        database = _Database(file)
        newest = [key for key, _ in database.last_leaf(database.bucket(b"key"))[-1:]]
        # Compaction can drop the newest key, if it was a deletion.
        compacted = dict(database.last_leaf(database.bucket(b"meta"))).get(b"finishedCompactRev", b"")
    except (struct.error, KeyError):
        raise ValueError("no etcd database") from None
    return max(1, *(int.from_bytes(each[:8], "big") for each in (*newest, compacted)))


class _Database:
    """Pages are named by their position in the file. Keys and values are cut to what is needed here."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        magic, _, self._page_size, _, root = self._unpack("<IIIIQ", _HEADER)
        if magic != _MAGIC:
            raise ValueError("no bbolt database")
        self._root = root * self._page_size

    def bucket(self, name: bytes) -> int:
        pending = [self._root]
        for _ in range(_MAX_DEPTH):
            for page in pending:
                for key, position, _size in self._entries(page):
                    if key == name:
                        (root,) = self._unpack("<Q", position)
                        # A small bucket's only page follows its header.
                        return root * self._page_size or position + _HEADER
            pending = [child for page in pending for child in self._children(page)]
        raise KeyError(name)

    def last_leaf(self, page: int) -> list[tuple[bytes, bytes]]:
        for _ in range(_MAX_DEPTH):
            page = (self._children(page) or [page])[-1]
        return [(key, self._read(position, size)) for key, position, size in self._entries(page)]

    def _children(self, page: int) -> list[int]:
        return [self._unpack("<8xQ", element)[0] * self._page_size for element in self._elements(page, True)]

    def _entries(self, page: int) -> list[tuple[bytes, int, int]]:
        """Each key of a leaf, with its value's position and size."""
        entries = []
        for element in self._elements(page, False):
            offset, key_size, value_size = self._unpack("<4xIII", element)
            entries.append((self._read(element + offset, key_size), element + offset + key_size, value_size))
        return entries

    def _elements(self, page: int, of_branch: bool) -> range:
        flags, count = self._unpack("<8xHH", page)
        if bool(flags & _BRANCH) != of_branch:
            count = 0
        return range(page + _HEADER, page + _HEADER + count * _ELEMENT, _ELEMENT)

    def _unpack(self, layout: str, position: int) -> tuple[int, ...]:
        return struct.unpack(layout, self._read(position, struct.calcsize(layout)))

    def _read(self, position: int, size: int) -> bytes:
        self._file.seek(position)
        return self._file.read(min(size, 64))
