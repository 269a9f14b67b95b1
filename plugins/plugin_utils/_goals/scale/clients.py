"""The clients of the API that a change of the control plane would cut off, and that no step can repoint."""

from collections.abc import Iterable, Iterator

from ....module_utils._contract.addresses import host_of
from ....module_utils._contract.observation import Host, Proxy
from ..._cluster.cluster import Cluster
from ..._words import listing
from .. import endpoint, floating
from . import balancers, changes, proxies


def refusals(cluster: Cluster) -> Iterator[str]:
    going = _going(cluster)
    if going or changes.new_control_planes(cluster):
        staying = (name for name in cluster.control_plane if name not in going)
        yield from filter(None, (endpoint.borrowed_address(cluster, name) for name in staying))
    yield from _starved_proxies(cluster, going)
    for name in going:
        yield from _aliases(cluster, name)
    yield from balancers.refusals(cluster)


def warnings(cluster: Cluster) -> Iterator[str]:
    going, coming = _going(cluster), changes.new_control_planes(cluster)
    gone = [each for each in changes.departures(cluster) if each.whole and each.node]
    gone = [each for each in gone if not changes.is_worker(cluster, each)]
    changed = sorted({*coming, *(str(each) for each in gone if each.host not in cluster.control_plane)})
    if changed and (_proxies(cluster) or (proxies.are_in_use(cluster) and not proxies.following(cluster))):
        servers = _as_listed(cluster, cluster.control_plane)
        yield (
            f"Nodes reach the API through a proxy of their own, whose list does not follow the change of "
            f"{listing(changed)}. Afterwards, make it {servers} on every worker, and restart the proxy."
        )
    yield from balancers.warnings(cluster)
    floats = any(endpoint.floats_on(cluster, host.name) for host in cluster.seen)
    leaving = [
        name for name in going if name not in cluster.control_plane and not floating.manager(cluster, name)
    ]
    if floats and leaving:
        yield (
            f"The address of {cluster.api.endpoint} moves between hosts. Disable what moves it on "
            f"{listing(leaving)}, or the address may move there after its API server has gone."
        )
    for name in cluster.control_plane if coming else ():
        if cluster.api.endpoint_hosts & cluster.names(name) and not (name in coming or cluster.is_kubespray):
            yield (
                f"The controlPlaneEndpoint, {cluster.api.endpoint}, is the address of {name}, so its clients "
                f"and the kubelet of {listing(coming)} depend on that one node. See move_endpoint.yml."
            )


def _going(cluster: Cluster) -> list[str]:
    """The hosts that still have a control plane, and are to lose it for good or to be rebuilt."""
    whole = (each.host for each in changes.departures(cluster) if each.whole and each.host)
    return [name for name in whole if changes.api_is_in_service(cluster, name)]


def _proxies(cluster: Cluster, *, following: bool = False) -> dict[str, Proxy]:
    """Those whose lists are left to the operator, unless those that follow are asked for too."""
    ours = {} if following else proxies.following(cluster)
    return {
        host.name: host.tools.proxy
        for host in _staying(cluster)
        if host.tools.proxy and host.name not in ours
    }


def _as_listed(cluster: Cluster, names: Iterable[str]) -> str:
    return listing(cluster.access_address(name) or cluster.address(name) for name in names)


def _staying(cluster: Cluster) -> list[Host]:
    hosts = sorted(cluster.observed.hosts.items())
    return [host for name, host in hosts if name not in cluster.inventory.remove]


def _starved_proxies(cluster: Cluster, going: list[str]) -> Iterator[str]:
    """A proxy passes over a server that has gone, so a stale list does harm only when too few are left."""
    live = [name for name in going if cluster.host(name).serves]
    staying = [name for name in cluster.control_plane if name not in going]

    def lists(proxy: Proxy, name: str) -> bool:
        return any(endpoint.names(cluster, server, name) for server in proxy.servers)

    starved: dict[str, list[str]] = {}
    # One that makes way for its replacement goes before any list is rewritten.
    early = any(
        changes.in_the_way(cluster, d, n) for d in changes.departures(cluster) for n in cluster.wanted
    )
    for worker, proxy in _proxies(cluster, following=early).items():
        left = sum(lists(proxy, name) for name in staying)
        if any(lists(proxy, name) for name in live) and left < min(2, len(staying)):
            starved.setdefault(proxy.path, []).append(worker)
    for path, workers in starved.items():
        yield (
            f"{listing(workers)}: without {listing(live)}, the list in {path} would leave the node with one "
            f"API server or none. Put {_as_listed(cluster, staying)} in it, and restart the proxy."
        )
    unseen = [name for name in proxies.dependants(cluster) if live and not cluster.host(name).seen]
    working = [name for name in unseen if (node := cluster.node_of(name)) and node.ready]
    if working:
        yield (
            f"{listing(working)} is Ready, but could not be inspected, so its proxy would go on counting on "
            f"{listing(live)}. Repair the access, or rewrite its list yourself and take it out of kube_node."
        )
    unlisted = [node.name for node in cluster.api.nodes.values() if not node.control_plane]
    if live and unlisted and not cluster.inventory.workers and proxies.are_in_use(cluster):
        yield (
            f"{listing(unlisted)} may know no API server but {listing(live)}: nodes reach the API through a "
            "proxy of their own. List the workers in the group kube_node, so that their lists can be read."
        )


def _aliases(cluster: Cluster, name: str) -> Iterator[str]:
    """Only the names that are surely the departing node's are repointed."""
    if name in cluster.control_plane:
        return
    named = {
        f"{file} on {h.name}": server for h in _staying(cluster) for file, server in h.pki.kubeconfigs.items()
    }
    known = {*changes.departed_names(cluster), *cluster.api.endpoint_hosts}
    users: dict[str, list[str]] = {}
    for user, server in {**named, **cluster.api.published_servers}.items():
        meant = [
            each for each in (name, *cluster.wanted) if endpoint.is_alias(cluster, host_of(server), each)
        ]
        if meant == [name] and host_of(server) not in known:
            users.setdefault(host_of(server), []).append(user)
    for alias, records in users.items():
        yield (
            f"The server in {listing(records)} is {alias}, which seems to be {name} under another name or "
            "address. Point it at the controlPlaneEndpoint, and restart what reads it."
        )
