"""The encryption keys of this host's API server: those that it has, is to get, and must keep."""

from __future__ import annotations

import contextlib
import time
from pathlib import Path
from typing import Mapping

from .._contract import encryption, flags as _flags
from .._contract.encryption import ACCEPTING_FILE, FLAG, Rules, own_path
from .._contract.errors import Refused
from .._contract.names import APISERVER, Mount
from .._contract.observation import Encryption
from .._etcd import stored_keys
from .._kubelet.manifest import Manifest
from .._system import process
from .._system.files import read_text


def current(server: Manifest) -> Rules | None:
    """None if its file cannot be read."""
    with contextlib.suppress(Refused, OSError):
        return read(server)
    return None


def answer(
    flags: _flags.Flags, mounts: Mapping[str, Mount | None], given: Mapping[str, Rules | None]
) -> Encryption:
    """For a server that is to get these flags and mounts, and the files at the `given` paths."""
    server = Manifest.configured(APISERVER)
    if not server:
        return {}
    changed = server.copy()
    changed.set_flags({FLAG: _flags.items({FLAG: [own_path(server.flag(FLAG))]}, FLAG), **flags})
    changed.set_mounts(mounts)
    path, now = changed.file_of(FLAG), current(server)
    wanted = given[path] if path in given else current(changed)
    unread = _is_unread(server)
    drops = wanted is not None and (now is None or _drops(now, wanted))
    resources = encryption.resources_of([now or {}, wanted or {}])
    stored = stored_keys.in_use(server, resources) if drops or unread else {}
    return {"path": path, "wanted": wanted, "unread": unread, "stored": stored}


def accepting(files: Mapping[str, str], path: str, writers: Mapping[str, str]) -> dict[str, str]:
    """The files to write, with ours in place of the wanted one, which a running server might reload."""
    text = files[path] if path in files else read_text(Path(path))
    others = {name: content for name, content in files.items() if name != path}
    return {**others, ACCEPTING_FILE: encryption.with_writers(text, path, writers)}


def read(server: Manifest) -> Rules:
    path = server.file_of(FLAG)
    return encryption.rules_of(read_text(Path(path)), path) if path else {}


def _drops(before: Rules, after: Rules) -> bool:
    return any(
        set(encryption.keys_for(before, resource)) - set(encryption.keys_for(after, resource))
        for resource in encryption.resources_of([before, after])
    )


def _is_unread(server: Manifest) -> bool:
    """Whether the process has other keys than its file, for all that can be seen."""
    path, running = Path(server.file_of(FLAG)), process.find(APISERVER)
    return bool(running and path.is_file() and time.time() - path.stat().st_mtime < running[0].age)
