"""Small databases and logs in etcd's formats, for the readers' tests to damage."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import BinaryIO

from plugins.module_utils._etcd.storage.pages import (
    _BRANCH,
    _BRANCH_ELEMENT,
    _BUCKET,
    _ELEMENT_BYTES,
    _LEAF,
    _LEAF_ELEMENT,
    _MAGIC,
    _META,
    _PAGE,
    _VERSION,
    Pair,
    _checksum,
    _Element,
)
from plugins.module_utils._etcd.storage.protobuf import encode
from plugins.module_utils._etcd.storage.wal import CHECKSUM, _header, crc32c

LOG_NAME = f"{0:016x}-{0:016x}.wal"
_META_PAGE, _FREE_LIST, _IS_BUCKET = 4, 16, 1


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
            if len(group) > 1 and size > -used % self._page_size:
                if full:
                    yield full
                full, group, used = group, [], _PAGE.size
            group.append(element)
            used += size
        yield from (full, group) if full and len(group) > 1 else (full + group,)


class LogWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._checksum = 0
        self.add(CHECKSUM, b"")

    def add(self, kind: int, data: bytes) -> None:
        self._checksum = crc32c(data, self._checksum)
        record = encode((1, kind), (2, self._checksum), (3, data))
        self._file.write(_header(len(record)) + record + bytes(-len(record) % 8))
