"""The figures that health.yml gives beside its conditions. What could not be seen is None or empty."""

from dataclasses import dataclass

from ...module_utils._contract.names import APISERVER, confirmation
from .._cluster.cluster import Cluster


@dataclass(frozen=True)
class Overview:
    name: str
    kubernetes_versions: list[str]
    etcd_versions: list[str]
    leader: str
    margin: int | None
    # Of the member that is nearest to its quota.
    database_bytes: int | None
    quota_bytes: int | None
    first_expiry_seconds: float | None
    backup_age_seconds: float | None


def of(cluster: Cluster) -> Overview:
    members, hosts = cluster.etcd.members, cluster.seen
    leader = cluster.etcd.member(cluster.etcd.leader or "")
    sized = [(m.db_size, m.quota) for m in members if m.db_size is not None]
    size, quota = max(sized, key=lambda each: each[0] / (each[1] or 1), default=(None, None))
    ours = [b for h in hosts for b in h.backups if cluster.etcd.cluster_id in ("", b.cluster_id)]
    return Overview(
        name=next((confirmation(h.pki.cluster_name, h.pki.authority) for h in hosts if h.pki.authority), ""),
        kubernetes_versions=sorted({h.pods[APISERVER].version for h in hosts if APISERVER in h.pods}),
        etcd_versions=sorted({member.version for member in members} - {""}),
        leader=(cluster.host_of(leader) or leader.name) if leader else "",
        margin=cluster.etcd.margin if members else None,
        database_bytes=size,
        quota_bytes=quota,
        first_expiry_seconds=min((c.expires_in for h in hosts for c in h.pki.certificates), default=None),
        backup_age_seconds=min((each.age for each in ours), default=None),
    )
