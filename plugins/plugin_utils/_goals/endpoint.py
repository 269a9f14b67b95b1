"""The addresses by which clients find the API: where they depend on one node, and steps that change them."""

from ...module_utils._contract import flags as _flags, operations as ops
from ...module_utils._contract.addresses import endpoint_url, host_of, is_address, is_loopback, port_of, url
from ...module_utils._contract.markers import REPOINTING
from ...module_utils._contract.names import APISERVER
from .._cluster.cluster import Cluster
from .._plan.flows import Call
from .._plan.steps import Step
from .._words import listing


def is_a_node(cluster: Cluster) -> bool:
    """Whether it is no more than one node's own address, as Kubespray has it without a load balancer."""
    return any(host_of(cluster.api.endpoint) in cluster.names(name) for name in cluster.inventory.core)


def of_node(cluster: Cluster, name: str) -> str:
    """The host's own API server, as `host:port`."""
    port = _flags.last(cluster.host(name).pods[APISERVER].flags, "secure-port", "6443")
    return url(cluster.address(name), port).removeprefix("https://")


def move(cluster: Cluster, new: str, published: list[str], reason: str) -> Step:
    api, old = cluster.api, cluster.api.endpoint
    call = Call(cluster.serving()[0], ops.MoveEndpoint(new, published))
    api.configuration["controlPlaneEndpoint"] = new
    api.endpoint_addresses, api.endpoint_problem = [host_of(new)], ""
    api.published_servers.update(dict.fromkeys(published, endpoint_url(new)))
    notice = f"Clients outside the cluster must be pointed at {new}."
    notice += " kube-proxy follows when its pods restart." * ("kube-proxy" in published)
    title = f"Make {new} the controlPlaneEndpoint" + f", in {listing(published)} too" * bool(published)
    diff = [f"- controlPlaneEndpoint: {old}", f"+ controlPlaneEndpoint: {new}"]
    return Step("move_endpoint", "", title, reason, [[call]], notice=notice, diff=diff)


def repoint(cluster: Cluster, name: str, files: list[str], server: str, reason: str) -> Step | None:
    """A step for these kubeconfigs, and for those whose reader an earlier run did not get to restart."""
    host = cluster.host(name)
    unfinished = [marker for marker in host.markers if marker.startswith(REPOINTING)]
    if not (files or unfinished):
        return None
    host.pki.kubeconfigs.update(dict.fromkeys(files, server))
    host.markers = {marker: age for marker, age in host.markers.items() if marker not in unfinished}
    call = Call(name, ops.RepointKubeconfigs(files, server, cluster.settings.timeout))
    return Step("repoint_kubeconfigs", name, f"Point the kubeconfigs of {name} at {server}", reason, [[call]])


def names(cluster: Cluster, server: str, name: str) -> bool:
    return server in cluster.names(name) or is_alias(cluster, server, name)


def is_alias(cluster: Cluster, server: str, name: str) -> bool:
    host = cluster.host(name)
    if is_address(server):
        return server in host.system.addresses
    own = (
        each for each in (*cluster.names(name), host.system.hostname.lower()) if each and not is_address(each)
    )
    return not is_loopback(server) and server.partition(".")[0] in {each.partition(".")[0] for each in own}


def floats_on(cluster: Cluster, name: str) -> bool:
    """Whether the host holds the endpoint's address beside its own, as with kube-vip or keepalived."""
    node = cluster.node_of(name)
    own = {*cluster.names(name), *(node.addresses if node else ())}
    return bool(cluster.api.endpoint_hosts & (set(cluster.host(name).system.addresses) - own))


def is_served_only_by(cluster: Cluster, name: str) -> bool:
    """On another port, a balancer on that host may pass connections on to the other API servers."""
    host = cluster.host(name)
    holders = [each.name for each in cluster.seen if cluster.api.endpoint_hosts & set(each.system.addresses)]
    if holders != [name] or APISERVER not in host.pods:
        return False
    port = _flags.last(host.pods[APISERVER].flags, "secure-port", "6443")
    return str(port_of(cluster.api.endpoint, 6443)) == port


def lender(cluster: Cluster, name: str) -> str:
    """The other host to which the address that this API server advertises leads, if there is one.

    An address that is merely not on the host, as behind NAT, does lead to it.
    """
    host, address = cluster.host(name), advertised(cluster, name)
    if not address or not host.system.addresses or address in host.system.addresses:
        return ""
    others = [other for other in cluster.inventory.core if other != name]
    for other in others:
        if address in (
            cluster.host(other).system.addresses if cluster.host(other).seen else cluster.names(other)
        ):
            return other
    return next((other for other in others if advertised(cluster, other) == address), "")


def borrowed_address(cluster: Cluster, name: str) -> str:
    """The Service `kubernetes` and the other nodes take that address for this server, and reach another."""
    other = lender(cluster, name)
    return other and (
        f"The API server on {name} advertises {advertised(cluster, name)}, which also leads to {other}, so "
        f"it can neither be told from that one nor outlast {other}. Set --advertise-address and the probes' "
        f"host in its manifest to an address of {name}, and take that flag out of kubeadm-config."
    )


def advertised(cluster: Cluster, name: str) -> str:
    pod = cluster.host(name).pods.get(APISERVER)
    return _flags.last(pod.flags, "advertise-address") if pod and not cluster.is_new(name) else ""
