"""The encryption keys of this host's API server: those that it has, is to get, and must keep."""

from __future__ import annotations

import contextlib
import time
from pathlib import Path
from typing import Any, Mapping

from .. import _flags
from .._errors import Refused
from .._etcd import stored_keys
from .._files import read_text
from .._pods import encryption, process, roll
from .._pods.encryption import FLAG, Rules
from .._pods.manifest import APISERVER, KUBERNETES_DIR, Manifest

# While a server only accepts new keys, it reads a file of ours. That is mounted at the path of the user's
# file behind this prefix, so the flag still tells where to return to.
ACCEPTING_FILE = str(KUBERNETES_DIR / "quorate-accepting.yaml")
ACCEPTING_MOUNT = "quorate-accepting"
ACCEPTING_PREFIX = f"/{ACCEPTING_MOUNT}"


def current(server: Manifest) -> Rules | None:
    """None if its file cannot be read."""
    with contextlib.suppress(Refused, OSError):
        return read(server)
    return None


def answer(
    serves: bool, flags: _flags.Flags, mounts: Mapping[str, Any], given: Mapping[str, Rules | None]
) -> dict[str, Any]:
    """For a server that is to get these flags and mounts, and the files at the `given` paths."""
    server = roll.configured(APISERVER)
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
    return {"encryption": {"path": path, "wanted": wanted, "unread": unread, "stored": stored}}


def own_path(flag: str) -> str:
    return flag[len(ACCEPTING_PREFIX) :] if flag.startswith(f"{ACCEPTING_PREFIX}/") else flag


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
