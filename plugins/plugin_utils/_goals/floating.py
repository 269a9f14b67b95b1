"""The floating address of kube-vip or keepalived: off a node before its API server stops, and back after."""

from ...module_utils._contract import operations as ops
from ...module_utils._contract.observation import AddressManager, Host
from .._cluster.cluster import Cluster
from .._plan.flows import Call
from . import endpoint


def manager(cluster: Cluster, name: str) -> AddressManager | None:
    """What may put the endpoint's address on this host."""
    managers = cluster.host(name).tools.address_managers
    return next((each for each in managers if cluster.api.endpoint_hosts & set(each.addresses)), None)


def successor(cluster: Cluster, name: str) -> str:
    """A host that would serve at the address, unless it might go to one that would not."""
    others = {
        other: found
        for other in cluster.inventory.core
        if other != name and (found := manager(cluster, other))
    }
    running = [other for other, found in others.items() if found.state == "running"]
    # keepalived chooses by itself. Its haproxy passes connections on, even where the API server is down.
    unfit = [
        n
        for n in running
        if others[n].program == "keepalived"
        and not (cluster.host(n).serves or cluster.host(n).tools.backends)
    ]
    return "" if unfit else next((other for other in cluster.serving() if other in running), "")


def can_release(cluster: Cluster, name: str) -> bool:
    return bool(manager(cluster, name) and successor(cluster, name))


def release(cluster: Cluster, name: str, *, leaves: bool) -> list[Call]:
    """Whether or not the host holds the address just now, since it may get it at any time."""
    own, heir = manager(cluster, name), successor(cluster, name)
    if not own or not (heir or (leaves and not endpoint.floats_on(cluster, name))):
        return []
    if own.pod in cluster.host(name).other_pods:
        cluster.host(name).other_pods[own.pod]["age"] = -1
    names = (cluster.node_name(heir), cluster.host(heir).system.hostname) if heir else ("", "")
    given = sorted(cluster.api.endpoint_hosts), cluster.api.endpoint, names
    return [
        Call(name, ops.ReleaseAddress(*given, name in cluster.inventory.remove, cluster.settings.timeout))
    ]


def offer(cluster: Cluster, name: str) -> list[Call]:
    """Undo `release`. It needs no API, from which the endpoint would be known."""
    waits = is_released(cluster.host(name)) or manager(cluster, name)
    return [Call(name, ops.OfferAddress(cluster.settings.timeout))] if waits else []


def is_released(host: Host) -> bool:
    return any(each.state == "released" for each in host.tools.address_managers)
