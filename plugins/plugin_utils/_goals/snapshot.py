"""The verified snapshot that precedes every removal and upgrade (invariant 8)."""

from collections.abc import Iterable, Iterator

from ...module_utils._contract import operations as ops
from ...module_utils._contract.markers import LEAVING, RESTORING, UPGRADING
from ...module_utils._contract.names import CONTROL_PLANE
from ...module_utils._contract.observation import Backup
from .._cluster.cluster import Cluster
from .._input.versions import Version
from .._plan.flows import Call
from .._plan.steps import Reach, Refusal, Step
from .._words import listing

# The purpose of backup.yml's backups. Every other makes an automatic snapshot.
BACKUP = "backup"
# An interrupted run's snapshot serves the next run for this long.
_FRESH_SECONDS = 600
# How many automatic snapshots a host keeps, besides those that are relied on.
_KEPT = 3


def ensure(cluster: Cluster, before: str) -> Step | None:
    """A step, unless a host that stays has a fresh snapshot of the present members.

    One of backup.yml's does not serve: quorate_backup_keep could expire it while it is relied on.
    """
    members = sorted(voter.id for voter in cluster.etcd.voters)
    staying = [name for name in cluster.wanted if name not in cluster.inventory.leaving_later]
    for name in staying:
        for backup in cluster.host(name).backups:
            same = (backup.cluster_id, sorted(backup.members)) == (cluster.etcd.cluster_id, members)
            if same and backup.is_within(_FRESH_SECONDS) and backup.reason != BACKUP:
                return None
    keepers = [name for name in (*cluster.voting(), *cluster.serving()) if name in staying]
    if not keepers:
        raise Refusal(
            f"No host that stays can keep the snapshot that must precede the {before}. "
            "Keep one healthy host out of quorate_remove for this run, and remove it in the next."
        )
    host = cluster.host(with_room(cluster, keepers, f"the snapshot that must precede the {before}"))
    step = take(cluster, host.name, before)
    host.backups.insert(0, Backup("", 0, cluster.etcd.cluster_id, members, reason=before, elapsed=0))
    if host.backup_room is not None:
        host.backup_room -= _size(cluster)
    return step


def with_room(cluster: Cluster, names: Iterable[str], what: str) -> str:
    """The first host that has room, or else one that could not tell. It looks again before it writes."""
    rooms, size = {name: cluster.host(name).backup_room for name in names}, _size(cluster)
    fitting = [name for name, room in rooms.items() if room is None or room > size]
    if not fitting:
        spare = listing(f"{name} can spare {(room or 0) >> 20} MiB" for name, room in rooms.items())
        raise Refusal(
            f"There is no room in {cluster.settings.backup_dir} for {what}: etcd's database has "
            f"{size >> 20} MiB, and {spare}. Make room on one, or set quorate_backup_dir to a writable "
            "directory with more."
        )
    return min(fitting, key=lambda name: rooms[name] is None)


def take(cluster: Cluster, name: str, purpose: str, keep: int = _KEPT) -> Step:
    restoring = any(RESTORING in host.markers for host in cluster.seen)
    members = sorted(voter.id for voter in cluster.etcd.voters)
    begun = None if purpose == BACKUP else sorted({*_upgrades(cluster), *_removals(cluster)})
    given = cluster.settings.backup_dir, cluster.etcd.cluster_id, members, purpose, cluster.settings.timeout
    calls = [[Call(name, ops.TakeBackup(*given, 0 if restoring else keep, begun))]]
    title = f"Take a verified snapshot on {name}"
    return Step("snapshot", name, title, f"for the {purpose}", calls, reach=Reach.HARMLESS, is_quiet=True)


def _size(cluster: Cluster) -> int:
    return max((voter.db_size or 0 for voter in cluster.etcd.voters), default=0)


def _upgrades(cluster: Cluster) -> Iterator[str]:
    """The traces of upgrades. Snapshots store these words, and are compared by them.

    The highest version always counts: with one part done and the next not begun, nothing else shows.
    """
    tags = {
        "Kubernetes": [pod.tag for h in cluster.seen for c, pod in h.pods.items() if c in CONTROL_PLANE],
        "etcd": [voter.version for voter in cluster.etcd.voters],
    }
    for product, found in tags.items():
        versions = set(filter(None, map(Version.of, found)))
        yield from (f"{product}:{version}" for version in sorted(versions)[-1:])
        if len(versions) > 1 or any(UPGRADING in host.markers for host in cluster.seen):
            yield "upgrade"


def _removals(cluster: Cluster) -> Iterator[str]:
    """The traces of removals. Each stage has its own, so that one with another cause hides none."""
    for name in cluster.inventory.core:
        host, node, member = cluster.host(name), cluster.node_of(name), cluster.member_of(name)
        traces = {
            "cordoned": node and node.our_cordon,
            "stopped": any(pod.parked for component, pod in host.pods.items() if component in CONTROL_PLANE),
            "no-node": member and not node and not host.seen,
            "no-member": not member and host.data,
            "leaving": LEAVING in host.markers,
        }
        yield from (f"{trace}:{name}" for trace, shows in traces.items() if shows)
    for voter in cluster.etcd.voters if cluster.stacked else ():
        if not cluster.host_of(voter) and not cluster.node_at(voter.name, voter.address):
            yield f"no-node:{voter.id}"
