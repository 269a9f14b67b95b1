"""etcd's write-ahead log: finding the entries that the database does not hold yet, and adding to it.

A frame is seven bytes of length, one byte for the padding, the record, and the padding. A record is
a kind, the checksum of all data up to and including its own, and its data.
"""

from __future__ import annotations

import itertools
import os
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple

from ..._system.files import open_regular
from .protobuf import Message, decode, encode

METADATA, ENTRY, STATE, CHECKSUM, SNAPSHOT = 1, 2, 3, 4, 5
NORMAL = 0
_SECTOR = 512
_NAMES = "{0}-{0}.wal".format("[0-9a-f]" * 16)


class _Place(NamedTuple):
    path: Path
    position: int
    size: int


class Tail:
    """The entries after an index, committed or not. ValueError if one is damaged or missing.

    `last` is the term and index at which the log ends: raft's measure of who is most up to date.
    """

    def __init__(self, directory: Path, after: int) -> None:
        self._after = after
        self._places: list[_Place] = []
        # `end` is where the last record ends in its file.
        self.checksum = self._committed = self.end = 0
        self.last = (0, 0)
        paths = _files(directory, after)
        for path in paths:
            self._scan(path, newest=path == paths[-1])
        if self._committed > after + len(self._places):
            raise ValueError(f"its entries from {after + len(self._places) + 1} on are missing")
        if self.last[1] < after:
            raise ValueError(f"it ends at entry {self.last[1]}, before the database's entry {after}")

    @property
    def size(self) -> int:
        return sum(place.size for place in self._places)

    def requests(self) -> Iterator[bytes]:
        """The content of each entry that is neither empty nor a change of members."""
        for path, position, size in self._places:
            with open_regular(path) as file:
                entry = Message(Message(os.pread(file.fileno(), size, position)).blob(3))
            if entry.integer(1) == NORMAL and entry.blob(4):
                yield entry.blob(4)

    def _scan(self, path: Path, newest: bool) -> None:
        with open_regular(path) as file:
            end = os.fstat(file.fileno()).st_size
            while any(header := file.read(8)):
                place = _Place(path, file.tell(), int.from_bytes(header[:7], "little"))
                if header != _header(place.size) or place.position + place.size > end:
                    raise ValueError(f"{path.name} is cut short or damaged at byte {place.position}")
                record = file.read(place.size)
                try:
                    self._take(Message(record), place)
                except ValueError as error:
                    if newest and _is_torn(record, place.position) and not self._opens_intact(record):
                        return
                    raise ValueError(f"{error}, at byte {place.position} of {path.name}") from None
                self.end = file.seek(header[7] & 7, os.SEEK_CUR)

    def _take(self, record: Message, place: _Place) -> None:
        kind, checksum, data = record.integer(1), record.integer(2), record.blob(3)
        content = Message(data)
        # Checksums are slow in Python, so entries that the database holds already go unchecked.
        known = kind == CHECKSUM or (self.last[1] < self._after and kind in (ENTRY, STATE))
        if kind == ENTRY and content.integer(3) > self._after:
            known = False
        if not _fits(kind, content) or not (known or checksum == crc32c(data, self.checksum)):
            raise ValueError("a record is damaged")
        self.checksum = checksum
        if kind == ENTRY:
            self._append(content.integer(2), content.integer(3), place)
        elif kind == STATE:
            self._committed = content.integer(3)
        elif kind == SNAPSHOT and (content.integer(2), content.integer(1)) > self.last:
            # A leader's snapshot replaces the whole log.
            self.last = content.integer(2), content.integer(1)
            self._places.clear()

    def _opens_intact(self, frame: bytes) -> bool:
        """A damaged length takes in the records that follow and the zeros behind them, as if it were torn."""
        try:
            fields = decode(frame)
            if next(fields, None) == (1, CHECKSUM):
                return True  # It opens a file, and was on the disk before the file had its name.
            (_first, checksum), (_second, data) = itertools.islice(fields, 2)
        except ValueError:
            return False
        return isinstance(data, bytes) and checksum == crc32c(data, self.checksum)

    def _append(self, term: int, index: int, place: _Place) -> None:
        """A new leader overwrites entries by repeating their index."""
        before = index - self._after - 1
        if before > len(self._places):
            raise ValueError(f"its entries before {index} are missing")
        del self._places[max(0, before) :]
        if before >= 0:
            self._places.append(place)
        self.last = term, index


def append(directory: Path, requests: Iterable[bytes]) -> None:
    """To a log that no etcd has used yet, as committed entries. etcd applies them before it serves."""
    tail = Tail(directory, after=0)
    (term, index), checksum = tail.last, tail.checksum
    with _files(directory, 0)[-1].open("r+b") as file:
        file.seek(tail.end)
        for request in requests:
            index += 1
            entry = encode((1, NORMAL), (2, term), (3, index), (4, request))
            for kind, data in ((ENTRY, entry), (STATE, encode((1, term), (3, index)))):
                checksum = crc32c(data, checksum)
                record = encode((1, kind), (2, checksum), (3, data))
                file.write(_header(len(record)) + record + bytes(-len(record) % 8))


def entries(directory: Path, after: int) -> Iterator[tuple[int, bytes]]:
    """The index and request of each later entry, in a log that is being written. Without checksums."""
    paths = _files(directory, after)
    for path in paths:
        with open_regular(path) as file:
            while any(header := file.read(8)):
                data = file.read(min(int.from_bytes(header[:7], "little"), path.stat().st_size))
                try:
                    record = Message(data)
                    entry = Message(record.blob(3) if record.integer(1) == ENTRY else b"")
                    if entry.integer(1) == NORMAL and entry.integer(3) > after:
                        yield entry.integer(3), entry.blob(4)
                except ValueError:
                    if path == paths[-1] and _is_torn(data, file.tell() - len(data)):
                        return
                    raise
                file.seek(header[7] & 7, os.SEEK_CUR)


def _files(directory: Path, after: int) -> list[Path]:
    """Those that hold the entries after an index. A file's name ends in the index at which it begins."""
    paths = sorted(directory.glob(_NAMES))
    if not paths:
        raise ValueError("it has no files")
    starts = [number for number, path in enumerate(paths) if int(path.stem[-16:], 16) <= after]
    return paths[max(starts, default=0) :]


def _header(size: int) -> bytes:
    padding = -size % 8
    return size.to_bytes(7, "little") + bytes([0x80 | padding if padding else 0])


def _fits(kind: int, content: Message) -> bool:
    """The checksum leaves out a record's kind, so an entry could pass for a record that is skipped."""
    if kind == CHECKSUM:
        return not content.fields
    if kind in (METADATA, SNAPSHOT):
        return not isinstance(content.fields.get(3), int)
    return kind == ENTRY or (kind == STATE and not isinstance(content.fields.get(4), bytes))


def _is_torn(record: bytes, position: int) -> bool:
    """A write that a crash cut off leaves a sector of the preallocated file as zeros."""
    starts = range(-(position % _SECTOR), len(record), _SECTOR)
    return any(not any(record[max(0, start) : start + _SECTOR]) for start in starts)


def _remainder(value: int) -> int:
    for _bit in range(8):
        value = (value >> 1) ^ (0x82F63B78 if value & 1 else 0)
    return value


_REMAINDERS = [_remainder(byte) for byte in range(256)]


def crc32c(data: bytes, previous: int = 0) -> int:
    crc = previous ^ 0xFFFFFFFF
    for byte in data:
        crc = _REMAINDERS[(crc ^ byte) & 0xFF] ^ (crc >> 8)
    return crc ^ 0xFFFFFFFF
