"""Reading, writing and moving files so that a crash leaves the old or the new, never half."""

from __future__ import annotations

import contextlib
import errno
import hashlib
import json
import os
import shutil
import stat
import tempfile
import time
from pathlib import Path
from typing import Any, BinaryIO

from .._contract.errors import QuorateError, Refused
from .._contract.names import STATE_PATH
from .pacing import Paced

STATE_DIR = Path(STATE_PATH)
MAX_FILE_BYTES = 8 << 20
# A journal holds a whole configuration file, in which JSON may spend six bytes on one.
_MAX_RECORD_BYTES = 8 * MAX_FILE_BYTES


class Irregular(OSError):
    """A directory, or a pipe, socket or device, which may never open or never end."""


def require_regular(path: Path, handle: int | None = None) -> None:
    if not stat.S_ISREG(os.stat(path if handle is None else handle).st_mode):
        raise Irregular(errno.EINVAL, "It is no regular file", str(path))


def open_regular(path: Path) -> BinaryIO:
    """Open a file for reading. It waits for no other process, whatever has been put at that path."""
    # Merely opening a device can act on it.
    require_regular(path)
    with contextlib.ExitStack() as undo:
        handle = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        undo.callback(os.close, handle)
        require_regular(path, handle)
        os.set_blocking(handle, True)
        undo.pop_all()
    return os.fdopen(handle, "rb")


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """A file that is small by its nature, such as a certificate."""
    try:
        with open_regular(path) as file:
            content = file.read(limit + 1)
    except Irregular:
        raise Refused(f"{path} is no regular file. Put the file itself there, or a link to it.") from None
    if len(content) > limit:
        raise Refused(
            f"{path} is larger than {limit >> 20} MiB, so it is no configuration file. "
            "Put the right one there."
        )
    return content


def read_text(path: Path) -> str:
    """A configuration file's text, without byte-order mark or carriage returns."""
    content = read_bytes(path)
    try:
        # Without a byte-order mark, UTF-16 shows only by its zero bytes.
        text = content.replace(b"\0", b"\xff").decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Refused(f"{path} is not UTF-8 text, in line {line}. Save it as UTF-8.") from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with open_regular(path) as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def write_atomically(path: Path, content: bytes | str, mode: int | None = None) -> None:
    """Replace a file, keeping its owner and (unless one is given) its mode; a new file gets 0600.

    The temporary name starts with a dot, which hides it from the kubelet.
    """
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    old = path.stat() if path.exists() else None
    if mode is None:
        mode = stat.S_IMODE(old.st_mode) if old else 0o600
    temporary = None
    try:
        handle, temporary = tempfile.mkstemp(prefix=".quorate-", dir=path.parent)
        with os.fdopen(handle, "wb") as file:
            Paced(file).write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fchmod(handle, mode)
            if old:
                os.fchown(handle, old.st_uid, old.st_gid)
            os.fsync(handle)
        os.replace(temporary, path)
    except OSError as error:
        if temporary:
            with contextlib.suppress(OSError):
                os.unlink(temporary)
        raise QuorateError(f"Could not write {path}, which is unchanged: {error.strerror}.") from None
    sync_directory(path.parent)


def sync_directory(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def timestamp() -> str:
    return time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())


def unused_name(path: Path) -> Path:
    candidate, number = path, 1
    while os.path.lexists(candidate):
        number += 1
        candidate = path.with_name(f"{path.name}-{number}")
    return candidate


def move_aside(path: Path) -> Path | None:
    """Rename a file or directory within its file system, which needs no space. Returns where it went.

    A mount point or a linked directory stays, and its content moves into a directory within it.
    """
    if not path.exists():
        return None
    if path.is_dir() and (path.is_symlink() or _is_mount_point(path)):
        entries = [e for e in path.iterdir() if not e.name.startswith(("quorate-aside-", "lost+found"))]
        if not entries:
            return None
        target = unused_name(path / f"quorate-aside-{timestamp()}")
        target.mkdir(mode=0o700)
        for entry in entries:
            entry.rename(target / entry.name)
    else:
        target = unused_name(path.with_name(f"{path.name}.quorate-aside-{timestamp()}"))
        path.rename(target)
    sync_directory(target.parent)
    return target


def _is_mount_point(path: Path) -> bool:
    # os.path.ismount misses a bind mount from the same file system.
    escaped = os.path.realpath(path).replace(" ", "\\040")
    return any(line.split()[4] == escaped for line in Path("/proc/self/mountinfo").read_text().splitlines())


def free_bytes(path: Path) -> int:
    """Free space on the file system that holds, or would hold, this path."""
    return shutil.disk_usage(next(p for p in (path, *path.parents) if p.exists())).free


def write_record(path: Path, version: int, fields: dict[str, Any]) -> None:
    """Store a JSON record under its format's version, for root alone."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(path, json.dumps({"version": version, **fields}, indent=1) + "\n", 0o600)


def read_record(path: Path, version: int, limit: int = _MAX_RECORD_BYTES) -> dict[str, Any] | None:
    """A stored record, or None when there is none. One from a later release is refused."""
    try:
        record: dict[str, Any] = json.loads(read_bytes(path, limit))
        stored = record["version"]
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise Refused(f"{path} is damaged. Look at it, then move it away.") from None
    if stored != version:
        raise Refused(f"{path} has format {stored}; this release reads {version}. Upgrade the collection.")
    return record


def keep_copy(path: Path) -> Path | None:
    """Copy a file that is about to be replaced, if it exists, and return where to."""
    if not path.exists():
        return None
    kept = unused_name(STATE_DIR / "replaced" / f"{path.name}.{timestamp()}")
    kept.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(kept, path.read_bytes())
    return kept
