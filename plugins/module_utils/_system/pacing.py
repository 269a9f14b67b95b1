"""Bringing large files to the disk piece by piece.

etcd often shares the disk. Each of its syncs waits behind all that was sent there before, and so do its
clients. In pieces, the whole takes a little longer, but nobody waits for more than a few of them.
"""

from __future__ import annotations

import contextlib
import mmap
import os
from pathlib import Path
from typing import IO

_PIECE = 4 << 20


class Paced:
    """Writes to a file, and syncs after each piece. The caller syncs the rest, if it must last.

    With `through`, the data goes into that pipe, to a program that writes it to the file.
    """

    def __init__(self, file: IO[bytes], through: IO[bytes] | None = None) -> None:
        self._file, self._sink, self._room = file, through or file, _PIECE

    def write(self, data: bytes) -> int:
        rest = memoryview(data)
        while rest:
            written = self._sink.write(rest[: self._room])
            rest, self._room = rest[written:], self._room - written
            if not self._room:
                self.flush()
                os.fdatasync(self._file.fileno())
                self._room = _PIECE
        return len(data)

    def flush(self) -> None:
        self._sink.flush()


def sync_written(path: Path) -> None:
    """Sync a file that is written already, such as by another program."""
    with path.open("rb") as file, contextlib.ExitStack() as stack:
        try:
            # msync is the standard library's one way to sync a part, and needs a writable mapping.
            view = stack.enter_context(mmap.mmap(stack.enter_context(path.open("r+b")).fileno(), 0))
        except (OSError, ValueError):
            # It is empty or running, or its file system maps nothing.
            pass
        else:
            for start in range(0, len(view), _PIECE):
                view.flush(start, min(_PIECE, len(view) - start))
        os.fsync(file.fileno())
