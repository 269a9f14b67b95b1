"""The host's files that a static pod's configuration depends on."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
from pathlib import Path
from typing import Iterator

from .._contract.errors import Refused
from .._system.files import read_text
from .manifest import Manifest

# Mounts that kubeadm adds for the operating system's own files, or for those of one node.
_LOCAL_MOUNT = re.compile(
    r"ca-certs|.*-ca-certificates|etc-pki.*|etcd-certs-\d+|etcd-data|flexvolume-dir|kubeconfig"
)
_PER_NODE = re.compile(r"tls-.*|etcd-(cert|key)file|(kubelet|proxy)-client-.*|.*kubeconfig|audit-log-path")


def mounted(manifest: Manifest) -> Iterator[str]:
    """Mounted paths, and files that flags name; not the audit log, etcd's data or the system's CAs."""
    audit_log = manifest.file_of("audit-log-path")
    written = [audit_log, manifest.file_of("data-dir"), manifest.file_of("wal-dir")]
    for mount in manifest.mounts:
        holds_log = any(
            f"{path}/".startswith(mount["hostPath"].rstrip("/") + "/") for path in written if path
        )
        has_content = os.path.isfile(mount["hostPath"]) or os.path.isdir(mount["hostPath"])
        if not _LOCAL_MOUNT.fullmatch(mount["name"]) and not holds_log and has_content:
            yield mount["hostPath"]
    for values in manifest.flags.values():
        for path in filter(None, (manifest.host_path(part) for value in values for part in value.split(","))):
            if path != audit_log and os.path.isfile(path):
                yield path


def needed(manifest: Manifest) -> Iterator[str]:
    """The paths that the pod cannot do without, and that neither the kubelet nor the runtime would make."""
    for source in filter(None, (each.get("hostPath") for each in manifest.pod["spec"].get("volumes") or ())):
        kind, path = source.get("type") or "", source["path"]
        if not kind.endswith("OrCreate") and os.path.exists(path) and (kind or not os.path.isdir(path)):
            yield path
    for directory in filter(os.path.isdir, mounted(manifest)):
        yield from (str(path) for path in Path(directory).rglob("*") if path.is_socket())


def digests(manifest: Manifest) -> dict[str, str]:
    """Of the files that should be the same on every node, by flag. White space and order do not count."""
    found = {}
    for flag, values in manifest.flags.items() if manifest.component != "etcd" else ():
        paths = list(filter(None, map(manifest.host_path, values)))
        with contextlib.suppress(Refused, OSError):
            if paths and not _PER_NODE.fullmatch(flag):
                whole = ["".join(read_text(Path(path)).split()) for path in paths]
                texts = sorted(block for text in whole for block in text.split("-----BEGIN"))
                found[flag] = hashlib.sha256("".join(texts).encode()).hexdigest()[:16]
    return found
