"""A second etcd cluster for events. No playbook changes it, and none may cost it its quorum."""

from collections.abc import Iterator, Sequence

from ...module_utils._contract import flags as _flags
from ...module_utils._contract.addresses import host_of, is_loopback
from ...module_utils._contract.names import APISERVER
from ...module_utils._contract.observation import Host
from .._cluster.cluster import Cluster
from .._input.versions import Version
from .._plan.steps import Refusal
from .._words import listing


def require_margin(cluster: Cluster, names: Sequence[str], *, whole: bool = False) -> None:
    """Before the kubelets of these hosts restart, and with them perhaps a static pod of that cluster.

    With `whole`, the hosts themselves may. The run waits for a refusal to lift, so this is also the gate of
    the member that restarted last.
    """
    hosts = [
        name for name in names if any(whole or each.in_pod for each in cluster.host(name).tools.other_etcds)
    ]
    for each in cluster.events if hosts else ():
        healthy = sum(voter.healthy for voter in each.voters)
        if healthy - len(hosts) <= len(each.voters) // 2 and len(each.voters) != 1:
            raise Refusal(
                f"The etcd for events has {healthy} healthy voters of {len(each.voters)}, and would have no "
                f"quorum while its member on {listing(hosts)} restarts. Repair it, or give it three."
            )


def departure_refusals(cluster: Cluster, name: str) -> Iterator[str]:
    for pod in _pods(cluster.host(name)):
        yield (
            f"{name} runs a second etcd in the static pod {pod}, which would stop with its kubelet. Take "
            "that member out of its cluster and out of --etcd-servers-overrides, and move its manifest "
            "away."
        )


def joining_refusals(cluster: Cluster, name: str) -> Iterator[str]:
    for other in cluster.serving()[:1]:
        overrides = _flags.overrides(cluster.host(other).pods[APISERVER].flags)
        if any(all(is_loopback(host_of(each)) for each in urls) for urls in overrides.values()):
            yield (
                f"The API servers find the etcd for events on loopback, where {name} would have none. List "
                "its members' addresses in --etcd-servers-overrides, with reconfigure.yml."
            )


def departure_warnings(cluster: Cluster) -> Iterator[str]:
    for host in map(cluster.host, cluster.inventory.remove):
        for each in (each for each in host.tools.other_etcds if not each.in_pod):
            yield (
                f"{host.name} goes on running a second etcd, in {each.place}. Take that member out of its "
                "cluster before the host is switched off."
            )


def upgrade_refusals(cluster: Cluster, path: Sequence[Version]) -> Iterator[str]:
    """Its unit may start the same binary, as Kubespray's does."""
    sharing = [
        h.name
        for h in cluster.seen
        if h.etcd and h.etcd.kind == "systemd" and any(not e.in_pod for e in h.tools.other_etcds)
    ]
    running = [
        own for each in cluster.events for member in each.members if (own := Version.of(member.version))
    ]
    if sharing and running and path and path[-1].minor > min(running).minor + 1:
        yield (
            f"The etcd for events on {listing(sharing)} runs {min(running)}, and could not start again with "
            f"the binary of {path[-1]}. Go one minor version at a time, and restart its members after each."
        )


def _pods(host: Host) -> list[str]:
    return [each.place for each in host.tools.other_etcds if each.in_pod]
