"""The addresses by which clients find the API, where they depend on one node."""

from __future__ import annotations

from ...module_utils import _flags
from ...module_utils._addresses import host_of, port_of
from ...module_utils._pods.manifest import APISERVER
from .._cluster import Cluster


def addresses(cluster: Cluster) -> set[str]:
    return {host_of(cluster.api.endpoint), *cluster.api.endpoint_addresses} - {""}


def floats_on(cluster: Cluster, name: str) -> bool:
    """Whether the host holds the endpoint's address beside its own, as with kube-vip or keepalived."""
    node = cluster.node_of(name)
    own = {*cluster.names(name), *(node.addresses if node else ())}
    return bool(addresses(cluster) & (set(cluster.host(name).addresses) - own))


def is_served_only_by(cluster: Cluster, name: str) -> bool:
    """On another port, a balancer on that host may pass connections on to the other API servers."""
    host = cluster.host(name)
    holders = [each.name for each in cluster.seen if addresses(cluster) & set(each.addresses)]
    if holders != [name] or APISERVER not in host.pods:
        return False
    port = _flags.last(host.pods[APISERVER].flags, "secure-port", "6443")
    return str(port_of(cluster.api.endpoint, 6443)) == port


def borrowed_address(cluster: Cluster, name: str) -> str:
    """Why the address that this API server advertises leads to another, or nothing.

    It is asked at that address, so its gate would pass on the other's word (invariant 4). An address that
    is merely not on the host, as behind NAT, does lead to it.
    """
    host, address = cluster.host(name), advertised(cluster, name)
    if not address or not host.addresses or address in host.addresses:
        return ""
    for other in cluster.inventory.core:
        own = cluster.host(other).addresses if cluster.host(other).seen else cluster.names(other)
        if other != name and address in {*own, advertised(cluster, other)}:
            return (
                f"The API server on {name} advertises {address}, which also leads to {other}, so it can "
                f"neither be checked by itself nor outlast {other}. Set --advertise-address and the probes' "
                f"host in its manifest to an address of {name}, and take that flag out of kubeadm-config."
            )
    return ""


def advertised(cluster: Cluster, name: str) -> str:
    pod = cluster.host(name).pods.get(APISERVER)
    return _flags.last(pod.flags, "advertise-address") if pod and not cluster.is_new(name) else ""
