"""Finding the tool with which etcd itself restores a snapshot. It needs no network."""

from __future__ import annotations

import contextlib
import json
import os
import tempfile
from pathlib import Path
from typing import Iterator

from .._contract.errors import QuorateError, Refused
from .._install import binaries, staging
from .._kubelet import kubelet_settings
from .._kubelet.manifest import Manifest
from .._system import lock as _lock
from .._system.command import attempt, find_program, run

# Before 3.6, etcdctl restores too.
_NAMES = ("etcdutl", "etcdctl")
_IN_IMAGE = "usr/local/bin"
_CRIO = Path("/var/lib/containers/storage")


@contextlib.contextmanager
def found() -> Iterator[str]:
    """One that can bump the revision, of the member's minor version. That of 3.5 serves 3.4 too."""
    pod = Manifest.configured("etcd")
    version = pod.tag.lstrip("v").partition("-")[0] if pod else binaries.installed_version("etcd") or ""
    with contextlib.ExitStack() as mounts:
        for path in _candidates(pod, version, mounts):
            if path.is_file() and _fits(path, version):
                yield str(path)
                return
    raise Refused(
        f"Neither the host nor the member's image has an etcdutl or etcdctl for etcd {version} that can "
        "bump the revision, as those from 3.4.27 and 3.5.10 on can. Put one into /usr/local/bin."
    )


def problem() -> str:
    try:
        with found():
            return ""
    except Refused as refusal:
        return str(refusal)


def _candidates(pod: Manifest | None, version: str, mounts: contextlib.ExitStack) -> Iterator[Path]:
    places = [root / _IN_IMAGE for root in _layers(pod, mounts)] if pod else []
    places += [home.resolve().parent for home in [binaries.home("etcd")] if home]
    places += [staging.directory("etcd", version), Path("/usr/local/bin")]
    yield from (place / name for place in places for name in _NAMES)
    yield from map(Path, filter(None, map(find_program, _NAMES)))


def _fits(path: Path, version: str) -> bool:
    with contextlib.suppress(QuorateError, OSError):
        own, minor = binaries.ask_version(path.name, path).split(".")[:2], version.split(".")[:2]
        said = attempt(str(path), "snapshot", "restore", "--help", env={"ETCDCTL_API": "3"})
        suits = own == minor or (minor, own) == (["3", "4"], ["3", "5"]) or len(minor) < 2
        return suits and b"--bump-revision" in said.stdout + said.stderr
    return False


def _layers(pod: Manifest, mounts: contextlib.ExitStack) -> Iterator[Path]:
    """The files of the member's image, which need not run."""
    digest = pod.image.partition("@")[2]
    name, socket = f"{pod.repository}@{digest}" if digest else pod.image, kubelet_settings.runtime_endpoint()
    with contextlib.suppress(QuorateError, OSError, ValueError, LookupError):
        if "crio" in socket:
            images, layers = (
                json.loads((_CRIO / f"overlay-{k}/{k}.json").read_bytes()) for k in ("images", "layers")
            )
            parents = {each["id"]: each.get("parent") for each in layers}
            own = [each for each in images if name in each.get("names", ()) or each.get("digest") == digest]
            layer = own[0]["layer"]
            while layer:
                yield _CRIO / "overlay" / layer / "diff"
                layer = parents.pop(layer)
        elif socket:
            place = tempfile.mkdtemp(prefix="image-", dir=_lock.memory())
            mounts.callback(os.rmdir, place)
            ctr = ("ctr", f"--address={socket.rpartition('://')[2]}", "--namespace=k8s.io", "images")
            run(*ctr, "mount", name, place, timeout=30)
            mounts.callback(run, *ctr, "unmount", "--rm", place)
            yield Path(place)
