"""A tar archive of what this host's control plane needs besides etcd's data: keys and configuration."""

from __future__ import annotations

import contextlib
import gzip
import os
import re
import tarfile
from pathlib import Path
from typing import IO, Iterator, Sequence

from .._contract.errors import QuorateError
from .._contract.names import COMPONENTS
from .._etcd import definition, local
from .._kubelet import kubelet_settings, manifest
from .._kubelet.manifest import Manifest, path_of
from .._kubelet.mounts import mounted
from .._system.entries import DIRECTORY, FILE, SYMLINK, Entry
from .._system.pacing import Paced

_LOG = re.compile(r".*\.log([.-].*)?")
_BALANCER = re.compile(r"/etc/.*(keepalived|haproxy|kube-vip)")
# An entry's headers and padding.
_ENTRY_BYTES = 2048
_SYSTEM_CAS = tuple(map(Path, ("/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust")))


def write(target: Path, without: Path) -> None:
    """Store the files under their paths from /, however large. One that cannot be stored is an error."""
    path = target
    try:
        paths = _paths(without)
        target.touch(mode=0o600, exist_ok=False)
        with contextlib.ExitStack() as files:
            file = Paced(files.enter_context(target.open("wb")))
            compressed = files.enter_context(gzip.GzipFile("", "wb", 6, file))
            archive = files.enter_context(tarfile.open(fileobj=compressed, mode="w|"))
            for path in paths:
                archive.add(path, recursive=False)
    except OSError as error:
        raise QuorateError(
            f"{error.filename or path} was not stored, so no backup was made: {error.strerror or error}. "
            "Repair that and run again."
        ) from None


def size(without: Path) -> int:
    """The most room that `write` needs: nothing may compress."""
    return sum(path.lstat().st_size + _ENTRY_BYTES for path in _paths(without))


def _paths(without: Path) -> list[Path]:
    etcd = local.configured()
    pods = [
        pod
        for directory in (manifest.MANIFEST_DIR, manifest.PARKED_DIR)
        for pod in (Manifest.read(component, path_of(component, directory)) for component in COMPONENTS)
        if pod
    ]
    data_dirs = [pod.file_of("data-dir") for pod in pods] + (
        [str(etcd.data_dir), etcd.file("wal-dir")] if etcd else []
    )
    unwanted = (without, manifest.KUBERNETES_DIR / "tmp", *(Path(each) for each in data_dirs if each))
    excluded = {os.path.realpath(path) for path in unwanted}
    found: dict[Path, None] = {}
    for root in _roots(pods, etcd):
        _gather(root, found, excluded, named=True)
    return sorted(found)


def _roots(pods: list[Manifest], etcd: local.LocalEtcd | None) -> Iterator[Path]:
    yield from (manifest.KUBERNETES_DIR / "pki", manifest.MANIFEST_DIR, manifest.PARKED_DIR)
    yield from manifest.KUBERNETES_DIR.glob("*.conf")
    yield from (definition.ENV_FILE, definition.PARKED_ENV)
    yield from (
        manifest.KUBERNETES_DIR / "patches",
        kubelet_settings.KUBEADM_FLAGS,
        *kubelet_settings.files()[:1],
    )
    for pod in pods:
        yield from map(Path, mounted(pod))
    for _path, _name, other in manifest.other_pods():
        sources = [each.get("hostPath") or {} for each in other["spec"].get("volumes") or ()]
        yield from (Path(each["path"]) for each in sources if _BALANCER.match(each.get("path", "")))
    if etcd and etcd.unit:
        yield from etcd.unit.files
        named = [value for flag, value in etcd.settings.items() if flag.endswith("-file")]
        for path in filter(Path.is_absolute, map(Path, (*named, etcd.tls.ca, etcd.tls.cert, etcd.tls.key))):
            yield path
            # The directory holds the CA's key too, which no setting names.
            if len(path.parent.parts) > 2 and not set(_SYSTEM_CAS) & set(path.parents):
                yield path.parent


def _gather(path: Path, found: dict[Path, None], excluded: set[str], *, named: bool) -> None:
    """A link brings its file. It brings its directory only if the configuration names the link."""
    path = Path(os.path.realpath(path.parent), path.name)
    if os.path.realpath(path) in excluded or not (path.is_file() or path.is_dir()):
        return
    if path.is_symlink():
        found[path] = None
        if named or path.is_file():
            _gather(path.parent / os.readlink(path), found, excluded, named=named)
    elif path.is_file():
        if named or not _LOG.fullmatch(path.name):
            found[path] = None
    elif path not in found:
        found[path] = None
        for child in path.iterdir():
            _gather(child, found, excluded, named=False)


def entries(file: IO[bytes]) -> list[Entry]:
    """From a stream."""
    found: list[Entry] = []
    with tarfile.open(fileobj=file, mode="r|gz") as archive:
        for each in archive:
            kind = SYMLINK if each.issym() else DIRECTORY if each.isdir() else FILE
            if each.islnk():
                content = next(entry.content for entry in found if entry.path == f"/{each.linkname}")
            else:
                content = archive.extractfile(each).read() if kind == FILE else b""  # type: ignore[union-attr]
            target = each.linkname if kind == SYMLINK else ""
            found.append(Entry(f"/{each.name}", kind, content, each.mode, each.uname, each.gname, target))
    return found


def text_of(found: Sequence[Entry], *paths: Path) -> str:
    """Of the first of these that is there."""
    return next((each.content.decode() for path in paths for each in found if each.path == str(path)), "")


def manifests(found: Sequence[Entry]) -> dict[str, Manifest]:
    texts = {each: text_of(found, path_of(each), path_of(each, manifest.PARKED_DIR)) for each in COMPONENTS}
    return {component: Manifest.parse(component, text) for component, text in texts.items() if text}
