"""The verified snapshot that precedes every removal and upgrade (invariant 8)."""

from __future__ import annotations

from .._cluster import Cluster
from .._picture import Backup
from .._steps import Call, Refusal, Step

# An interrupted run's snapshot serves the next run for this long.
_FRESH_SECONDS = 600


def ensure(cluster: Cluster, before: str) -> Step | None:
    """A step, unless a host that stays has a fresh snapshot of the present members."""
    members = sorted(voter.id for voter in cluster.etcd.voters)
    staying = [name for name in cluster.wanted if name not in cluster.inventory.leaving_later]
    for name in staying:
        for backup in cluster.host(name).backups:
            same = (backup.cluster_id, sorted(backup.members)) == (cluster.etcd.cluster_id, members)
            if same and backup.age < _FRESH_SECONDS:
                return None
    keepers = [name for name in (*cluster.voting(), *cluster.serving()) if name in staying]
    if not keepers:
        raise Refusal(
            f"No host that stays can keep the snapshot that must precede the {before}. "
            "Keep one healthy host out of quorate_remove for this run, and remove it in the next."
        )
    step = take(cluster, keepers[0], before)
    cluster.host(keepers[0]).backups.insert(0, Backup("", 0, cluster.etcd.cluster_id, members))
    return step


def take(cluster: Cluster, name: str, purpose: str, keep: int = 0) -> Step:
    call = Call.private(
        "etcd_member/backup",
        name,
        "take",
        directory=cluster.settings.backup_dir,
        cluster_id=cluster.etcd.cluster_id,
        members=sorted(voter.id for voter in cluster.etcd.voters),
        reason=purpose,
        timeout=cluster.settings.timeout,
        keep=keep,
    )
    return Step("snapshot", name, f"Take a verified snapshot on {name}", f"for the {purpose}", [[call]])
