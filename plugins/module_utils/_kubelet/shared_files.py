"""The files that a component's flags name, and that should be the same on every node."""

from __future__ import annotations

import contextlib
import hashlib
import re
from pathlib import Path

from .._contract.errors import Refused
from .._system.files import read_text
from .manifest import Manifest

_PER_NODE = re.compile(r"tls-.*|etcd-(cert|key)file|(kubelet|proxy)-client-.*|.*kubeconfig|audit-log-path")


def digests(manifest: Manifest) -> dict[str, str]:
    """By flag. White space does not count, nor does the order of a repeated flag."""
    found = {}
    for flag, values in manifest.flags.items() if manifest.component != "etcd" else ():
        paths = list(filter(None, map(manifest.host_path, values)))
        with contextlib.suppress(Refused, OSError):
            if paths and not _PER_NODE.fullmatch(flag):
                texts = sorted("".join(read_text(Path(path)).split()) for path in paths)
                found[flag] = hashlib.sha256("".join(texts).encode()).hexdigest()[:16]
    return found
