"""Large files reach the disk in pieces, and whole."""

import errno
import mmap
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from plugins.module_utils._system.files import write_atomically
from plugins.module_utils._system.pacing import Paced, sync_written

MIB = 1 << 20
CONTENT = random.Random(1).randbytes(9 * MIB + 1)


@pytest.fixture
def synced(monkeypatch):
    """The file's size at each sync of a piece."""
    sizes, real = [], os.fdatasync

    def fdatasync(handle):
        sizes.append(os.fstat(handle).st_size)
        real(handle)

    monkeypatch.setattr(os, "fdatasync", fdatasync)
    return sizes


@pytest.mark.parametrize("size", [999, MIB, 4 * MIB, 5 * MIB + 1, len(CONTENT)])
def test_a_sync_follows_every_4_mib_whatever_the_size_of_the_writes(tmp_path, synced, size):
    with (tmp_path / "file").open("wb") as file:
        paced = Paced(file)
        written = sum(paced.write(CONTENT[at : at + size]) for at in range(0, len(CONTENT), size))
    assert (written, synced) == (len(CONTENT), [4 * MIB, 8 * MIB])
    assert (tmp_path / "file").read_bytes() == CONTENT


def test_a_file_that_a_program_writes_from_a_pipe_is_synced_meanwhile(tmp_path, synced):
    with (
        (tmp_path / "file").open("wb") as file,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=file) as program,
    ):
        Paced(file, through=program.stdin).write(CONTENT)
    # The pipe and the program each hold a little.
    assert [round(size / (4 * MIB)) for size in synced] == [1, 2]
    assert (tmp_path / "file").read_bytes() == CONTENT


def test_a_program_is_replaced_in_pieces(tmp_path, synced):
    write_atomically(tmp_path / "kubelet", CONTENT, 0o755)
    assert synced == [4 * MIB, 8 * MIB]
    assert (tmp_path / "kubelet").read_bytes() == CONTENT


def test_a_written_file_is_synced_in_pieces_and_stays_as_it_was(tmp_path, monkeypatch):
    pieces = []

    class Watched(mmap.mmap):
        def flush(self, *piece):
            pieces.append(piece)
            super().flush(*piece)

    monkeypatch.setattr(mmap, "mmap", Watched)
    path = tmp_path / "file"
    path.write_bytes(CONTENT)
    modified = path.stat().st_mtime_ns
    sync_written(path)
    assert pieces == [(0, 4 * MIB), (4 * MIB, 4 * MIB), (8 * MIB, MIB + 1)]
    assert (path.read_bytes(), path.stat().st_mtime_ns) == (CONTENT, modified)


def test_a_disk_error_in_a_piece_is_not_hidden(tmp_path, monkeypatch):
    class Failing(mmap.mmap):
        def flush(self, *_piece):
            raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(mmap, "mmap", Failing)
    (tmp_path / "file").write_bytes(b"x")
    with pytest.raises(OSError, match="Input/output"):
        sync_written(tmp_path / "file")


def test_an_empty_file_and_a_running_program_are_synced_in_one_go(tmp_path, monkeypatch):
    whole = []
    monkeypatch.setattr(os, "fsync", lambda handle: whole.append(os.fstat(handle).st_ino))
    paths = [tmp_path / "empty", Path(shutil.copy(shutil.which("cat"), tmp_path))]
    paths[0].touch()
    with subprocess.Popen([paths[1]], stdin=subprocess.PIPE):
        for path in paths:
            sync_written(path)
    assert whole == [path.stat().st_ino for path in paths]
