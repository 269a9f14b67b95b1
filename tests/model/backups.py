"""The backups on a machine, and what it would tell a restore of them and of itself."""

from __future__ import annotations

import hashlib

from plugins.module_utils._contract.observation import Fetched, Outline, Restore
from plugins.plugin_utils._input.settings import Settings

from .world import API, CLUSTER_ID, ETCD, KUBERNETES, Machine, Node, Snapshot


def _snapshot_at(machine: Machine, path: str) -> Snapshot | None:
    return {f"/backups/{number}": each for number, each in enumerate(machine.snapshots, 1)}.get(path)


def _digest(name: str, members: tuple[str, ...] = ()) -> str:
    """A backup is known by the name that the user gives. Its end tells two of one name apart."""
    return (
        hashlib.sha256(name.encode()).hexdigest()[:8] + hashlib.sha256(repr(members).encode()).hexdigest()[8:]
    )


def digest_at(machine: Machine, path: str) -> str:
    snapshot, imported = _snapshot_at(machine, path), dict(machine.files).get(path)
    return _digest(path, snapshot.members) if snapshot else _digest(imported) if imported else ""


def nodes_at(machine: Machine, path: str) -> frozenset[tuple[str, Node]]:
    return (_snapshot_at(machine, path) or Snapshot(())).nodes


def cluster_from(digest: str) -> str:
    """The ID of a restored cluster shows whose data it has."""
    return digest[:8] or "c2"


def wanted_cluster(settings: Settings) -> str:
    source = settings.restore_from
    return (
        CLUSTER_ID if source == "previous" else cluster_from("" if source == "survivor" else _digest(source))
    )


def _outline(digest: str) -> Outline:
    return Outline(
        sha256=digest, size=100 << 20, time=1_750_000_000, etcd_version=ETCD, kubernetes_version=KUBERNETES
    )


def fetched(path: str) -> Fetched:
    """As the controller finds it."""
    file = Fetched(path)
    file.outline, file.cluster = _outline(_digest(path)), "kubernetes-ca"
    return file


def restore(machine: Machine, path: str) -> Restore:
    answer: Restore = {"keys": {}} if API in machine.pods else {}
    if machine.unit or "etcd" in machine.pods:
        digest = digest_at(machine, path)
        answer |= {"data_dir": "/var/lib/etcd", "free": 10 << 30, "backup": None}
        if digest:
            answer["backup"] = {**_outline(digest), "prefixes": {"secrets": ["identity"]}}
        if machine.previous:
            answer["previous"] = machine.previous[0] and machine.previous[1]
    return answer
