"""The backups on a host that leaves. They stay on its disk, so a host that remains needs its own."""

from dataclasses import replace
from datetime import UTC, datetime

from ....module_utils._contract.names import APISERVER
from ..._cluster.cluster import Cluster
from ..._plan.steps import Step
from .. import snapshot

# How old the backup that preceded a removal may be when the removed host is cleaned.
_RECENT_SECONDS = 600


def before_removal(cluster: Cluster, name: str | None) -> Step | None:
    """Invariant 8. With external etcd, a member and a control-plane node each back up their own keys."""
    host = cluster.host(name or "")
    holds = host.backups and name in cluster.inventory.remove and not cluster.stacked
    parts = ((host.etcd, cluster.voting()), (APISERVER in host.pods, cluster.serving())) if holds else ()
    for has_part, peers in parts:
        others = {*cluster.inventory.leaving_later, *set(cluster.wanted).difference(peers)}
        if has_part and not others.issuperset(cluster.wanted):
            among_peers = replace(cluster.inventory, leaving_later=tuple(others))
            if step := snapshot.ensure(replace(cluster, inventory=among_peers), "removal"):
                return step
    return snapshot.ensure(cluster, "removal")


def before_cleaning(cluster: Cluster, name: str) -> Step | None:
    """For a host that left the cluster long ago, or by other means."""
    staying = [each for each in cluster.wanted if each not in cluster.inventory.leaving_later]
    kept = [backup for each in staying for backup in cluster.host(each).backups]
    if not cluster.host(name).backups or any(
        each.cluster_id == cluster.etcd.cluster_id and each.is_within(_RECENT_SECONDS) for each in kept
    ):
        return None
    return before_removal(cluster, name)


def notice(cluster: Cluster, name: str) -> str:
    host = cluster.host(name)
    dated = [
        f"{each.path} ({datetime.fromtimestamp(host.system.time - each.age, UTC):%Y-%m-%d %H:%M} UTC)"
        for each in host.backups
    ]
    return bool(dated) * (
        f"{name} leaves with its backups, which are not moved. The newest first: {', '.join(dated)}. "
        f"Copy what you need from {cluster.settings.backup_dir} before the host is wiped."
    )
