"""Making a directory so that it appears whole, or not at all."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import tempfile
from pathlib import Path
from typing import Iterator

from .._contract.errors import Refused
from .._contract.names import HEADROOM
from .files import free_bytes, sync_directory
from .wait import Deadline, NotYet, wait_for

_PARTIAL = ".quorate-partial-"
_PATIENCE = 30.0


@contextlib.contextmanager
def workspace(parent: Path) -> Iterator[Path]:
    """A hidden 0700 directory, which is removed afterwards unless it was published."""
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _turn(parent), contextlib.ExitStack() as stack:
        # A killed process leaves its directory, but not its lock on it.
        for abandoned in parent.glob(f"{_PARTIAL}*"):
            with contextlib.suppress(OSError), _locked(abandoned):
                shutil.rmtree(abandoned)
        path = Path(tempfile.mkdtemp(prefix=_PARTIAL, dir=parent))
        stack.enter_context(_locked(path))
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
def _turn(directory: Path) -> Iterator[None]:
    """Our own processes hold this lock briefly, but anybody's `flock DIRECTORY rsync ...` takes it too."""
    with contextlib.ExitStack() as stack:

        def take() -> None:
            try:
                stack.enter_context(_locked(directory))
            except BlockingIOError:
                raise NotYet("another process holds it. Find it with `lslocks`, and let it end.") from None

        wait_for(f"the lock on {directory}", take, Deadline(_PATIENCE))
        yield


@contextlib.contextmanager
def _locked(directory: Path) -> Iterator[None]:
    handle = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(handle)
