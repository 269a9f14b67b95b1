"""How far each rotation has come, by the hosts' progress markers."""

from ....module_utils._contract import rotation
from ....module_utils._contract.observation import Host
from ....module_utils._contract.rotation import PHASES, STAGE, Progress
from ..._cluster.cluster import Cluster

FINISH = "finish_rotation"


def hosts_with(cluster: Cluster, kind: str) -> list[Host]:
    names = dict.fromkeys((*cluster.wanted, *cluster.inventory.workers))
    return [host for host in map(cluster.host, names) if kind in host.answers.rotatable]


def furthest(cluster: Cluster, kind: str) -> Progress | None:
    """None if it has not begun. A key that is only staged counts while a host has its private half."""
    own = [(rotation.under_way(host.markers).get(kind), host) for host in hosts_with(cluster, kind)]
    found = [
        each for each, host in own if each and (each.phase != STAGE or host.answers.rotatable[kind].has_key)
    ]
    return max(found, key=lambda each: (PHASES.index(each.phase), each.id), default=None)


def active(cluster: Cluster) -> dict[str, Progress]:
    """Of the kinds that were asked for."""
    return {kind: found for kind in cluster.settings.rotate if (found := furthest(cluster, kind))}


def has_passed(host: Host, whole: Progress, phase: str) -> bool:
    own = rotation.under_way(host.markers).get(whole.kind)
    return bool(own and own.id == whole.id and own.has_passed(phase))


def show(host: Host, reached: Progress) -> list[str]:
    """In the draft. Returns the markers that it replaces."""
    old = [each.marker for each in rotation.under_way(host.markers).values() if each.kind == reached.kind]
    host.markers = {
        **{marker: age for marker, age in host.markers.items() if marker not in old},
        reached.marker: 0,
    }
    return old


def token(whole: Progress) -> str:
    return f"{whole.kind}-{whole.id}"


def unconfirmed(cluster: Cluster) -> list[Progress]:
    """Only the API servers hold an encryption key. A drop that has begun was confirmed."""
    return [
        each
        for each in active(cluster).values()
        if each.kind != rotation.ENCRYPTION_KEY
        and not each.has_passed(rotation.DROP)
        and token(each) not in cluster.settings.rotate_confirm
    ]
