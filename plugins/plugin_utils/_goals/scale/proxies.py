"""Rules that make the lists in Kubespray's proxies on the workers follow the control plane."""

from collections.abc import Sequence

from ....module_utils._contract import operations as ops
from ....module_utils._contract.addresses import host_of, is_loopback
from ....module_utils._contract.markers import RELOADING_PROXY
from ....module_utils._contract.observation import Host, Proxy
from ..._cluster.cluster import Cluster
from ..._plan.flows import Call
from ..._plan.steps import Step
from ..._words import listing
from .. import endpoint


def workers(cluster: Cluster) -> Sequence[str]:
    """Those that may have a proxy. Only they can tell whether its list is right."""
    return cluster.inventory.workers if cluster.is_kubespray else ()


def dependants(cluster: Cluster) -> Sequence[str]:
    """The same, if anything speaks for proxies. Otherwise a worker that cannot be asked stops no change."""
    likely = are_in_use(cluster) or endpoint.is_a_node(cluster) or following(cluster)
    return workers(cluster) if likely else ()


def are_in_use(cluster: Cluster) -> bool:
    """kube-proxy runs on every node, so this tells of workers that were not asked."""
    servers = (cluster.api.endpoint, *cluster.api.published_servers.values())
    return any(is_loopback(host_of(server)) for server in servers)


def following(cluster: Cluster) -> dict[str, Proxy]:
    """The proxies whose lists are rewritten. In Kubespray's, all but the control plane is out of date."""
    hosts = map(cluster.host, cluster.inventory.workers if cluster.is_kubespray else ())
    return {host.name: host.tools.proxy for host in hosts if host.tools.proxy and host.tools.proxy.editable}


def add(cluster: Cluster) -> list[Step]:
    """Before any API server restarts. While two stay, the departing nodes go with the same reload."""
    return _follow(cluster, dropping=len(set(cluster.serving()) & set(cluster.control_plane)) > 1)


def drop(cluster: Cluster) -> list[Step]:
    return _follow(cluster, dropping=True)


def _follow(cluster: Cluster, *, dropping: bool) -> list[Step]:
    proxies = following(cluster)
    serving = [name for name in cluster.serving() if name in cluster.control_plane] if proxies else []
    listed = {server for proxy in proxies.values() for server in proxy.servers}
    owners = {s: {n for n in cluster.control_plane if endpoint.names(cluster, s, n)} for s in listed}
    alike: dict[tuple[tuple[str, ...], tuple[str, ...]], list[Host]] = {}
    for name, proxy in proxies.items() if serving else ():
        missing = tuple(n for n in serving if not any(n in owners[server] for server in proxy.servers))
        stale = tuple(server for server in proxy.servers if dropping and not owners[server])
        if missing or stale or RELOADING_PROXY in cluster.host(name).markers:
            alike.setdefault((missing, stale), []).append(cluster.host(name))
    size = cluster.worker_batch
    return [
        _step(cluster, hosts[start : start + size], *change)
        for change, hosts in alike.items()
        for start in range(0, len(hosts), size)
    ]


def _step(cluster: Cluster, hosts: list[Host], missing: Sequence[str], stale: Sequence[str]) -> Step:
    added = {name: cluster.access_address(name) or cluster.address(name) for name in missing}
    sequences = []
    for host in hosts:
        sequences.append([Call(host.name, ops.FollowProxy(added, stale, cluster.settings.timeout))])
        host.markers.pop(RELOADING_PROXY, None)
        if host.tools.proxy:
            host.tools.proxy.servers = sorted({*host.tools.proxy.servers, *added.values()} - set(stale))
    names = listing(host.name for host in hosts)
    edits = [f"with {listing(added.values())}"] * bool(added) + [f"without {listing(stale)}"] * bool(stale)
    title = f"Reload the proxy on {names} {', '.join(edits)}".strip()
    diff = [*(f"+ server {each}" for each in added.values()), *(f"- server {each}" for each in stale)]
    return Step(
        "follow_proxy", names, title, "its list must be that of the control plane", sequences, diff=diff
    )
