"""Who comes and who goes."""

from dataclasses import dataclass

from ....module_utils._contract.addresses import host_of
from ....module_utils._contract.markers import JOINING, LEAVING
from ....module_utils._contract.names import APISERVER
from ....module_utils._contract.observation import Member, Node
from ..._cluster.cluster import Cluster


@dataclass(frozen=True)
class Departure:
    """A host in quorate_remove, or a member in quorate_remove_members, with what is left of it."""

    host: str | None
    member: Member | None
    node: Node | None
    # Whether its control plane and kubelet go too, and not only its member.
    whole: bool

    def __str__(self) -> str:
        return self.host or str(self.member)


def is_asked_by_id(cluster: Cluster, member: Member) -> bool:
    asked = {each.lower().removeprefix("0x").lstrip("0") for each in cluster.settings.remove_members}
    return member.id in asked


def departures(cluster: Cluster) -> list[Departure]:
    found = [
        Departure(name, cluster.member_of(name), _unclaimed(cluster, cluster.node_of(name)), whole=True)
        for name in cluster.inventory.remove
    ]
    for member in cluster.etcd.members:
        asked = is_asked_by_id(cluster, member) or member.name in cluster.settings.remove_members
        if asked and not any(departure.member is member for departure in found):
            found.append(_departure_of(cluster, member))
    return found


def _departure_of(cluster: Cluster, member: Member) -> Departure:
    host = cluster.host_of(member)
    if host:
        return Departure(host, member, cluster.node_of(host) if cluster.stacked else None, cluster.stacked)
    # The name of an external member says nothing about its machine, which may have run an API server too.
    node = _unclaimed(cluster, cluster.node_at(member.name if cluster.stacked else "", member.address))
    whole = cluster.stacked or bool(node and node.control_plane)
    return Departure(None, member, node if whole else None, whole)


def staying_voters(cluster: Cluster) -> list[Member]:
    leaving = [departure.member for departure in departures(cluster)]
    return [voter for voter in cluster.etcd.voters if voter not in leaving]


def new_members(cluster: Cluster) -> list[str]:
    return [name for name in cluster.etcd_hosts if not cluster.member_of(name)]


def new_control_planes(cluster: Cluster) -> list[str]:
    return [name for name in cluster.control_plane if cluster.is_new(name)]


def has_started(cluster: Cluster, name: str) -> bool:
    """Whether the host's kubelet has been started for this cluster."""
    return not cluster.is_new(name) or any(not pod.parked for pod in cluster.host(name).pods.values())


def in_the_way(cluster: Cluster, departure: Departure, name: str) -> bool:
    """Whether a wanted host needs the name or the address that a departure still holds."""
    member, node = departure.member, departure.node
    if member and name in cluster.etcd_hosts:
        own = cluster.member_name(name)
        if departure.host == name or member.name == own or member.address == cluster.peer_host(name):
            return True
    return bool(node and name in cluster.control_plane and node.name == cluster.node_name(name))


def is_stale(cluster: Cluster, name: str) -> bool:
    """Whether the host has the remains of a member that this cluster has removed."""
    host = cluster.host(name)
    ours = host.data and host.data.cluster_id == cluster.etcd.cluster_id
    return LEAVING in host.markers or (not cluster.member_of(name) and bool(ours or host.etcd))


def is_joining(cluster: Cluster, name: str) -> bool:
    member = cluster.member_of(name)
    return JOINING in cluster.host(name).markers or bool(member and member.is_learner)


def api_is_in_service(cluster: Cluster, name: str) -> bool:
    pod = cluster.host(name).pods.get(APISERVER)
    return bool(pod and not pod.parked)


def departed_names(cluster: Cluster) -> list[str]:
    """The names and addresses that nothing may refer to once the departures are gone."""
    names: set[str] = set()
    for departure in departures(cluster):
        names |= names_of(cluster, departure)
    return sorted(names.difference(*map(cluster.names, cluster.wanted)))


def names_of(cluster: Cluster, departure: Departure) -> set[str]:
    names = {departure.node.name, *departure.node.addresses} if departure.node else set()
    if departure.whole and departure.host:
        names |= cluster.names(departure.host)
    return names | ({departure.member.address} if departure.whole and departure.member else set())


def is_worker(cluster: Cluster, departure: Departure) -> bool:
    """A Node with no part in the control plane, by the host's own word or by the inventory's."""
    host = cluster.host(departure.host or "")
    has_part = departure.member or host.pods or host.etcd or host.data or host.backups
    is_known = host.pki.kubeconfigs or host.name in cluster.inventory.leaving_workers
    return bool(departure.node and not departure.node.control_plane and is_known and not has_part)


def endpoint_follows(cluster: Cluster) -> bool:
    """Whether the endpoint is a departing node's address only because Kubespray had no load balancer."""
    return cluster.is_kubespray and is_departing_address(cluster, host_of(cluster.api.endpoint))


def is_departing_address(cluster: Cluster, address: str) -> bool:
    """What its API server merely advertises may be a load balancer, which stays."""
    own: set[str] = set()
    for departure in departures(cluster):
        own |= {departure.node.name, *departure.node.addresses} if departure.node else set()
        own |= {departure.member.address} if departure.member else set()
        if name := departure.host:
            own |= {name.lower(), cluster.node_name(name), cluster.access_address(name)}
            own |= {cluster.listed(name).address, cluster.host(name).system.default_address}
    return address in own and address in departed_names(cluster)


def _unclaimed(cluster: Cluster, node: Node | None) -> Node | None:
    """A Node that a wanted host has taken over is that host's, whatever it is called."""
    claimed = any(
        has_started(cluster, name) and cluster.node_of(name) is node for name in cluster.control_plane
    )
    return None if claimed else node


def initial_cluster(cluster: Cluster) -> str:
    return ",".join(
        sorted(f"{member.name}={at}" for member in cluster.etcd.members for at in member.peer_urls)
    )
