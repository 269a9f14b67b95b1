"""Making a directory so that it appears whole, or not at all."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import tempfile
from pathlib import Path
from typing import Iterator

from ._errors import Refused
from ._files import free_bytes, sync_directory

_PARTIAL = ".quorate-partial-"
# etcd often shares the disk, and needs room for its next log files.
HEADROOM = 256 << 20


@contextlib.contextmanager
def workspace(parent: Path) -> Iterator[Path]:
    """A hidden 0700 directory, which is removed afterwards unless it was published."""
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _locked(parent, fcntl.LOCK_EX), contextlib.ExitStack() as stack:
        # A killed process leaves its directory, but not its lock on it.
        for abandoned in parent.glob(f"{_PARTIAL}*"):
            with contextlib.suppress(OSError), _locked(abandoned, fcntl.LOCK_EX | fcntl.LOCK_NB):
                shutil.rmtree(abandoned)
        path = Path(tempfile.mkdtemp(prefix=_PARTIAL, dir=parent))
        stack.enter_context(_locked(path, fcntl.LOCK_EX))
        stack.callback(shutil.rmtree, path, ignore_errors=True)
        held = stack.pop_all()
    with held:
        yield path


def publish(path: Path, target: Path) -> None:
    """Bring a tree to the disk, then give it its name."""
    for entry in (*path.rglob("*"), path):
        sync_directory(entry)
    path.rename(target)
    sync_directory(target.parent)


def require_space(directory: Path, size: int, what: str, remedy: str = "Make room there") -> None:
    free, needed = free_bytes(directory), size + HEADROOM
    if free < needed:
        raise Refused(
            f"{directory} has {free >> 20} MiB free, but {what} needs {needed >> 20} MiB, "
            f"of which {HEADROOM >> 20} MiB stay free. {remedy}."
        )


@contextlib.contextmanager
def _locked(directory: Path, operation: int) -> Iterator[None]:
    handle = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(handle, operation)
        yield
    finally:
        os.close(handle)
