"""Hosts that are set up in a way in which they cannot join or leave."""

from collections.abc import Iterator

from ....module_utils._contract import flags as _flags
from ....module_utils._contract.addresses import is_address, is_loopback, is_within
from ....module_utils._contract.names import PROGRAM_DIRECTORIES
from ..._cluster.cluster import Cluster
from ..._plan.steps import Refusal
from ..._words import listing
from .. import endpoint, events
from . import changes


def refusals(cluster: Cluster) -> Iterator[str]:
    going = [each for each in changes.departures(cluster) if each.host]
    wholes = {each.host for each in going if each.whole}
    coming = {*changes.new_members(cluster), *changes.new_control_planes(cluster)}
    for name in changes.new_control_planes(cluster):
        yield from _shut_out(cluster, name)
        yield from events.joining_refusals(cluster, name)
    for host in cluster.seen:
        name = host.name
        if name in coming:
            yield from _addresses(cluster, name)
        if name in wholes:
            yield from events.departure_refusals(cluster, name)
        bare = name in changes.new_control_planes(cluster) and not host.tools.has_kubelet_env
        if name in cluster.control_plane and (bare or name in wholes) and _lacks_source_node(cluster, name):
            yield (
                f"{name} has Kubespray's kubelet unit, which needs /etc/kubernetes/kubelet.env, and no "
                "serving node has such a file to copy. Use a blank host instead. Or, once it is out of the "
                "cluster, delete that unit and the kubelet program, and add it."
            )
        lacks_kubeadm = host.pods and not host.system.binaries.get("kubeadm")
        if name in wholes and host.tools.kubespray_kubelet and lacks_kubeadm:
            yield (
                f"{name}: kubeadm is in none of {listing(PROGRAM_DIRECTORIES)}, so the node could not be "
                "cleaned. Link kubeadm and kubelet from bin_dir into one of them."
            )


def can_be_rebuilt(cluster: Cluster, name: str) -> bool:
    needed = _lacks_source_node(cluster, name) or bool(cluster.api.endpoint_hosts & cluster.names(name))
    return not (cluster.stacked and needed)


def node_ips(cluster: Cluster, name: str, source: str) -> list[str]:
    """For a new kubelet: its address and, if the source node's has both families, one of the other."""
    address, listed = cluster.address(name), cluster.listed(name)
    if len(_flags.items(cluster.host(source).kubelet.flags, "node-ip")) < 2:
        return [address]
    others = [each for each in cluster.host(name).system.addresses if _family(each) != _family(address)]
    chosen = [each for each in others if each in (listed.ip6.lower(), listed.address)] or others
    if len(chosen) != 1:
        family, variable = ("IPv4", "ip") if ":" in address else ("IPv6", "ip6")
        raise Refusal(
            f"The kubelet on {source} has an address of each family, but {name} has {len(others)} "
            f"{family} addresses. Give it one, or choose with the variable {variable}."
        )
    return [address, *chosen]


def _shut_out(cluster: Cluster, name: str) -> Iterator[str]:
    address = cluster.address(name)
    closed = [
        other
        for other, host in sorted(cluster.observed.hosts.items())
        if other not in cluster.inventory.remove
        and host.tools.kubelet_admits
        and not any(is_within(address, each) for each in host.tools.kubelet_admits)
    ]
    if closed and cluster.host(name).seen:
        yield (
            f"The kubelet on {listing(closed)} would shut out the API server of {name}. Add {address} to "
            "IPAddressAllow in its unit, which is Kubespray's kubelet_secure_addresses, and restart it."
        )


def _lacks_source_node(cluster: Cluster, name: str) -> bool:
    others = (cluster.host(other) for other in cluster.serving() if other != name)
    return cluster.host(name).tools.kubespray_kubelet and not any(
        other.tools.kubespray_kubelet for other in others
    )


def _addresses(cluster: Cluster, name: str) -> Iterator[str]:
    address, access = cluster.address(name), cluster.access_address(name)
    is_member = name in changes.new_members(cluster)
    if is_member and not cluster.stacked and access not in ("", address):
        yield (
            f"{name} would listen on {address}, but its access_ip is {access}, and a joining node has only "
            "one address. If the members reach it at the former, take access_ip out; if the latter is on the "
            "host, set quorate_address to it."
        )
    if is_member:
        others = [voter.address for voter in cluster.etcd.voters]
    else:
        others = [endpoint.advertised(cluster, each) for each in cluster.serving()]
    families = {_family(each) for each in others if is_address(each) and not is_loopback(each)}
    if families and is_address(address) and _family(address) not in families:
        yield (
            f"{name} would advertise the {_family(address)} address {address}, but the cluster uses "
            f"{listing(families)}. Set quorate_address to an address of that kind."
        )


def _family(address: str) -> str:
    return "IPv6" if ":" in address else "IPv4"
