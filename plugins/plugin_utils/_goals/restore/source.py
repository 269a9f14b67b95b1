"""What is to be restored, and what the hosts' progress markers say of a restore that has begun."""

import time
from dataclasses import dataclass

from ....module_utils._contract.markers import BOOTSTRAPPED, BOOTSTRAPPING, RESTORING, SOURCE
from ....module_utils._contract.observation import Fetched, Host, Outline
from ..._cluster.cluster import Cluster
from ..._input.settings import Settings
from ..._input.versions import Version
from ..._plan.steps import Refusal
from ..._words import listing

SURVIVOR, PREVIOUS = "survivor", "previous"


@dataclass(frozen=True)
class Source:
    # The SHA-256 of a backup's snapshot, SURVIVOR or PREVIOUS.
    id: str
    label: str
    # The host that bootstraps the new cluster.
    host: str = ""
    # The backup on that host, and what is known of it.
    path: str = ""
    backup: Outline | None = None

    @property
    def marker(self) -> str:
        return f"{SOURCE} {self.id} {self.label}"


def is_fetched(settings: Settings) -> bool:
    return settings.restore_from.endswith(".quorate")


def path_of(settings: Settings) -> str:
    """Of the backup on a host. One that comes encrypted from the controller is unpacked there."""
    if is_fetched(settings):
        return f"{settings.backup_dir}/imported/backup"
    return "" if settings.restore_from in (SURVIVOR, PREVIOUS) else settings.restore_from


def pinned(host: Host) -> Source | None:
    """What the restore that has marked this host is from. An earlier release did not note that."""
    for marker in host.markers:
        if marker.startswith(f"{SOURCE} "):
            identity, _space, label = marker.removeprefix(f"{SOURCE} ").partition(" ")
            return Source(identity, label)
    return None


def is_pinned(host: Host, source: Source) -> bool:
    """Unnamed data that the survivor already serves is taken for the survivor's."""
    found = pinned(host)
    return found.id == source.id if found else BOOTSTRAPPING in host.markers and source.id == SURVIVOR


def is_bootstrapped(cluster: Cluster, source: Source) -> bool:
    first = cluster.host(source.host)
    return BOOTSTRAPPED in first.markers and is_pinned(first, source)


def has_begun(cluster: Cluster) -> bool:
    """A lost host that has come back may have the progress markers of a restore that ended without it."""
    return any(RESTORING in cluster.host(name).markers for name in cluster.wanted)


def etcd_version(host: Host) -> str:
    return host.pods["etcd"].version if "etcd" in host.pods else host.system.binaries.get("etcd", "")


def etcd_minor(host: Host) -> tuple[int, int] | None:
    return minor(etcd_version(host))


def minor(version: str) -> tuple[int, int] | None:
    found = Version.of(version)
    return found and found[:2]


def choose(cluster: Cluster) -> Source:
    """Raises a refusal if there is nothing to restore from."""
    settings = cluster.settings
    # A member cannot join a cluster of a later version than its own, so the oldest bootstraps.
    hosts = sorted(
        map(cluster.host, cluster.etcd_hosts),
        key=lambda host: (BOOTSTRAPPING not in host.markers, etcd_minor(host) or (0, 0)),
    )
    if settings.restore_from == PREVIOUS:
        return Source(PREVIOUS, "the previous cluster")
    if settings.restore_from == SURVIVOR:
        return Source(SURVIVOR, "the most advanced member", _survivor(hosts).name)
    if isinstance(settings.restore_from, Fetched):
        outline, imported = settings.restore_from.outline, hosts[0].restore.get("backup")
        is_there = imported and imported["sha256"] == outline["sha256"]
        return of_backup(settings, hosts[0], imported if imported and is_there else outline)
    return _on_a_host(cluster, hosts)


def of_backup(settings: Settings, first: Host, backup: Outline) -> Source:
    name = settings.restore_from.rpartition("/")[2] if is_fetched(settings) else settings.restore_from
    date = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(backup["time"]))
    label = f"{name} of {date} (SHA-256 {backup['sha256'][:16]})"
    return Source(backup["sha256"], label, first.name, path_of(settings), backup)


def _on_a_host(cluster: Cluster, hosts: list[Host]) -> Source:
    path = path_of(cluster.settings)
    found = [of_backup(cluster.settings, h, backup) for h in hosts if (backup := h.restore.get("backup"))]
    used = pinned(hosts[0])
    if used and BOOTSTRAPPED in hosts[0].markers:
        # It has served its purpose, so it may be gone from the bootstrap host.
        same = [each for each in found if each.id == used.id]
        if same or (not found and used.label.startswith(f"{path} of ")):
            return Source(used.id, used.label, hosts[0].name, path, same[0].backup if same else None)
    if len({each.id for each in found}) > 1:
        copies = "; ".join(f"{each.host} has {each.label}" for each in found)
        raise Refusal(f"Different backups have that path: {copies}. Give the right one a path of its own.")
    if found:
        return found[0]
    for host in hosts:
        if host.restore.get("backup_problem"):
            problem = host.restore["backup_problem"]
            raise Refusal(f"The backup on {host.name} cannot be used: {problem} Choose another.")
    raise Refusal(f"None of {listing(cluster.etcd_hosts)} has {path}. Copy it to one, or correct the path.")


def _survivor(hosts: list[Host]) -> Host:
    names = listing(sorted(host.name for host in hosts))
    if BOOTSTRAPPING in hosts[0].markers and is_pinned(hosts[0], Source(SURVIVOR, "")):
        return hosts[0]
    replaced = [host.name for host in hosts if "previous" in host.restore]
    if replaced:
        raise Refusal(
            f"An unfinished restore has replaced the data on {listing(replaced)}, so that is no survivor's. "
            f"Finish it, or first go back with quorate_restore_from={PREVIOUS}."
        )
    survivors = [host for host in hosts if host.progress and host.progress["index"] is not None]
    if not survivors:
        raise Refusal(f"None of {names} has data that can be read. Restore from a backup.")
    if len({host.data.cluster_id for host in survivors if host.data}) > 1:
        raise Refusal(
            f"{listing(h.name for h in survivors)} hold data of different clusters. List only one's hosts."
        )
    return max(
        survivors,
        key=lambda host: (host.progress and (host.progress["term"], host.progress["index"])) or (0, 0),
    )
