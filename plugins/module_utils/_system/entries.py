"""Files as values: collected on one node with their modes, owners and parents, and placed on another."""

from __future__ import annotations

import grp
import os
import pwd
import stat
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, Iterable, Sequence

from .._contract.errors import QuorateError, Refused
from . import files as _files
from .command import run

MAX_BYTES = 32 << 20
FILE, DIRECTORY, SYMLINK = "file", "directory", "symlink"
_KINDS = {stat.S_IFREG: FILE, stat.S_IFDIR: DIRECTORY, stat.S_IFLNK: SYMLINK}


@dataclass
class Entry:
    """A file, directory or symlink. A `parent` only leads to others, and is made only where missing."""

    path: str
    kind: str
    content: bytes = field(default=b"", repr=False)
    mode: int = 0o600
    owner: str = "root"
    group: str = "root"
    target: str = ""
    parent: bool = False

    @classmethod
    def file(cls, path: str | Path, content: bytes, mode: int = 0o600, owner: str = "root") -> Entry:
        return cls(str(path), FILE, content, mode, owner)


def collect(paths: Iterable[str | Path]) -> list[Entry]:
    """The named files and trees, each after its parents.

    A named symlink brings what it points to. Within a tree, a symlink is only a link, and sockets,
    pipes and devices are left out.
    """
    found: dict[Path, Entry] = {}
    for path in map(_absolute, paths):
        if not path.exists():
            raise Refused(f"{path} is missing on this host, so it cannot be copied. Restore it.")
        if not path.is_file() and not path.is_dir():
            raise Refused(f"{path} is a socket, pipe or device. Provide it on the other host by hand.")
        _add(path, found, parent=False)
    sizes = {path: path.stat().st_size for path, entry in found.items() if entry.kind == FILE}
    if sum(sizes.values()) > MAX_BYTES:
        largest = max(sizes, key=lambda path: sizes[path])
        raise Refused(
            f"The files to copy hold more than the limit of {MAX_BYTES >> 20} MiB. The largest is {largest} "
            f"({sizes[largest] / (1 << 20):.1f} MiB). Move it away, or copy these files by other means."
        )
    for path in sizes:
        found[path].content = path.read_bytes()
    return list(found.values())


def place(entries: Iterable[Entry]) -> list[str]:
    """Make the entries exist, and return the paths that changed. Of two for one path, the later counts.

    Whatever is replaced is kept under STATE_DIR/replaced.
    """
    wanted: dict[Path, Entry] = {}
    for entry in entries:
        path = _absolute(entry.path)
        if not entry.parent or path not in wanted:
            wanted[path] = entry
    aside = _files.unused_name(_files.STATE_DIR / "replaced" / _files.timestamp())
    files_last = sorted(wanted.items(), key=lambda item: item[1].kind == FILE)
    return [str(path) for path, entry in files_last if _place(path, entry, aside)]


def _absolute(name: str | Path) -> Path:
    path = Path(name)
    if not path.is_absolute() or ".." in path.parts:
        raise Refused(f"{str(name)!r} is not a plain absolute path. Give it from /, without '..'.")
    return path


def _add(path: Path, found: dict[Path, Entry], *, parent: bool) -> None:
    if parent and (path in found or path == path.parent):
        return
    _add(path.parent, found, parent=True)
    if path.is_symlink():
        target = os.path.join(os.path.realpath(path.parent), os.readlink(path))
        _add(Path(os.path.normpath(target)), found, parent=parent)
    _walk(path, found, parent=parent)


def _walk(path: Path, found: dict[Path, Entry], *, parent: bool) -> None:
    status = path.lstat()
    kind = _KINDS.get(stat.S_IFMT(status.st_mode))
    if not kind:
        return
    entry = found[path] = Entry(str(path), kind, mode=stat.S_IMODE(status.st_mode), parent=parent)
    entry.owner = _lookup(pwd.getpwuid, status.st_uid, 0, "root")
    entry.group = _lookup(grp.getgrgid, status.st_gid, 0, "root")
    if kind == SYMLINK:
        entry.target = os.readlink(path)
    elif kind == DIRECTORY and not parent:
        for child in sorted(path.iterdir()):
            _walk(child, found, parent=False)


def _lookup(find: Callable[[Any], Sequence[Any]], key: object, field: int, default: object) -> Any:
    """In the users or the groups, whose entries have the name first and the ID third."""
    try:
        return find(key)[field]
    except KeyError:
        return default


def _ids(entry: Entry) -> tuple[int, int]:
    return _lookup(pwd.getpwnam, entry.owner, 2, 0), _lookup(grp.getgrnam, entry.group, 2, 0)


def _place(path: Path, entry: Entry, aside: Path) -> bool:
    if entry.parent and os.path.lexists(path):
        if not path.is_dir():
            raise QuorateError(f"{path} must be a directory, but is a file or a broken link. Move it away.")
        return False
    if _has_content(path, entry):
        return _set_access(path, entry)
    if os.path.lexists(path):
        _keep(path, aside, copy=entry.kind == FILE and path.is_file() and not path.is_symlink())
    path.parent.mkdir(parents=True, exist_ok=True)
    if entry.kind == FILE:
        _files.write_atomically(path, entry.content, 0o600)
    elif entry.kind == SYMLINK:
        path.symlink_to(entry.target)
    else:
        # A parent that exists is never corrected, so it must not appear before it is right.
        fresh = _files.unused_name(path.with_name(".quorate-directory"))
        fresh.mkdir(mode=0o700)
        _set_access(fresh, entry)
        fresh.rename(path)
    _set_access(path, entry)
    _files.sync_directory(path.parent)
    return True


def _has_content(path: Path, entry: Entry) -> bool:
    if entry.kind == DIRECTORY:
        return path.is_dir()
    if path.is_symlink():
        return entry.kind == SYMLINK and os.readlink(path) == entry.target
    if entry.kind != FILE or not path.is_file():
        return False
    return path.stat().st_size == len(entry.content) and path.read_bytes() == entry.content


def _set_access(path: Path, entry: Entry) -> bool:
    if entry.kind == SYMLINK:
        return False
    status, ids = path.stat(), _ids(entry)
    if (status.st_uid, status.st_gid) == ids and stat.S_IMODE(status.st_mode) == entry.mode:
        return False
    os.chown(path, *ids)
    os.chmod(path, entry.mode)
    return True


def _keep(path: Path, aside: Path, *, copy: bool) -> None:
    """A file that is about to be replaced is copied, so that its name is never missing."""
    for directory in (_files.STATE_DIR, aside.parent, aside):
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    kept = _files.unused_name(aside / path.relative_to("/"))
    kept.parent.mkdir(parents=True, exist_ok=True)
    # Unlike shutil, these keep owners across file systems.
    run(*(("cp", "-a") if copy else ("mv",)), str(path), str(kept))
    if copy:
        _files.sync_directory(kept)
    _files.sync_directory(kept.parent)
