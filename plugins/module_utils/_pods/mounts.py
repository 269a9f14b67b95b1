"""The host's files that a static pod's configuration depends on."""

from __future__ import annotations

import os
import re
from typing import Iterator

from .manifest import Manifest

# Mounts that kubeadm adds for the operating system's own files, or for those of one node.
_LOCAL_MOUNT = re.compile(
    r"ca-certs|.*-ca-certificates|etc-pki.*|etcd-certs-\d+|etcd-data|flexvolume-dir|kubeconfig"
)


def mounted(manifest: Manifest) -> Iterator[str]:
    """Mounted paths, and files that flags name; not the audit log, etcd's data or the system's CAs."""
    audit_log = manifest.file_of("audit-log-path")
    for mount in manifest.mounts:
        holds_log = audit_log == mount["hostPath"] or audit_log.startswith(
            mount["hostPath"].rstrip("/") + "/"
        )
        if not _LOCAL_MOUNT.fullmatch(mount["name"]) and not holds_log and os.path.exists(mount["hostPath"]):
            yield mount["hostPath"]
    for values in manifest.flags.values():
        for path in filter(None, (manifest.host_path(part) for value in values for part in value.split(","))):
            if path != audit_log and os.path.isfile(path):
                yield path
