"""The patches that kubeadm gets for one upgrade of this node: the user's, and ours for what must stay."""

from __future__ import annotations

import json
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence

from .._contract import flags as _flags
from .._kubelet.manifest import Manifest
from .._system import lock as _lock
from .rendering import patch_files

Operations = Sequence[Mapping[str, Any]]


def for_kubelet(settings: Mapping[str, Any]) -> Operations:
    return [{"op": "add", "path": f"/{field}", "value": value} for field, value in settings.items()]


def for_etcd_servers(fresh: Manifest, servers: Sequence[str]) -> Operations:
    """kubeadm names loopback of the node's address family and port 2379, wherever the member listens."""
    if not _flags.differences(fresh.flags, {"etcd-servers": ",".join(servers)}):
        return []
    wanted = fresh.copy()
    wanted.set_flags({"etcd-servers": ",".join(servers)})
    place = f"/spec/containers/{fresh.pod['spec']['containers'].index(fresh.container)}"
    # The test makes kubeadm stop, in place of losing a flag, if it renders other ones than it did for us.
    return [
        operation
        for key in ("command", "args")
        if fresh.container.get(key) != wanted.container.get(key)
        for operation in (
            {"op": "test", "path": f"{place}/{key}", "value": fresh.container[key]},
            {"op": "replace", "path": f"{place}/{key}", "value": wanted.container[key]},
        )
    ]


@contextmanager
def options(users: str, ours: Mapping[str, Operations]) -> Iterator[list[str]]:
    """For kubeadm's command line. `ours` is by kubeadm's name for the target."""
    with tempfile.TemporaryDirectory(dir=_lock.memory()) as directory:
        for name in patch_files(users):
            shutil.copy(Path(users, name), directory)
        for target, operations in ours.items():
            if operations:
                # kubeadm goes by the order of the names, and a tilde comes last.
                Path(directory, f"{target}~quorate+json.json").write_text(json.dumps(operations))
        yield [f"--patches={directory}"] if patch_files(directory) else []
