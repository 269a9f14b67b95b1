"""Why a change of membership must not start, and what deserves a warning."""

from collections.abc import Callable, Iterator

from ....module_utils._contract.addresses import host_of, is_address, is_loopback
from ....module_utils._contract.configuration import is_v1beta3
from ....module_utils._contract.names import APISERVER
from ..._cluster.cluster import Cluster
from ..._conditions.model import Condition
from ..._input.versions import Version
from ..._words import listing
from .. import drains, endpoint, events
from ..preflight import health_errors
from . import balancers, changes, clients, leavings, setups, source_nodes, workers
from .changes import Departure

MAX_MEMBERS = 7
# Certificates are backdated by five minutes, and hosts are not observed at quite the same moment.
_CLOCK_SECONDS = 120
# The first kubeadm that reads v1beta4.
_WITH_V1BETA4 = Version(1, 31, 0)


def refusals(cluster: Cluster, tolerates: Callable[[Condition], bool]) -> list[str]:
    going = changes.departures(cluster)
    exempt = {
        *cluster.inventory.remove,
        *(name for name in cluster.wanted if _is_being_repaired(cluster, name)),
    }
    exempt |= {part for each in going for part in (each.host, each.member and each.member.id) if part}
    unseen = [name for name in cluster.wanted if not cluster.host(name).seen]

    def is_repaired(finding: Condition) -> bool:
        return tolerates(finding) or (
            finding.reason == "EndpointUnreachable" and changes.endpoint_follows(cluster)
        )

    reasons = [*_unseen(cluster, unseen, going), *health_errors(cluster, {*exempt, *unseen}, is_repaired)]
    if cluster.observed.etcd and cluster.observed.api:
        reasons += _out_of_reach(cluster)
        reasons += _silent(cluster, going)
        reasons += _strangers(cluster, going)
        reasons += _ambiguous_removals(cluster, going)
        reasons += (reason for departure in going for reason in _departure(cluster, departure))
        reasons += of_joining(cluster)
        reasons += workers.refusals(cluster)
        reasons += drains.refusals(cluster, leavings.emptied(cluster, reachable=True))
    return list(dict.fromkeys(reasons))


def of_joining(cluster: Cluster) -> list[str]:
    """What keeps a host out. This reads nothing that a draft does not show."""
    going = changes.departures(cluster)
    coming = sorted({*changes.new_members(cluster), *changes.new_control_planes(cluster)})
    coming = [name for name in coming if cluster.host(name).seen]
    return [
        *(reason for name in coming for reason in _of_joining_node(cluster, name, going)),
        *(_growth(cluster, coming) if coming else ()),
        *setups.refusals(cluster),
        *clients.refusals(cluster),
    ]


def of_losses(cluster: Cluster) -> Iterator[str]:
    """Warnings. A dead host's pods cannot be saved, so they need no consent and hold up no replacement."""
    nodes = [*leavings.emptied(cluster, reachable=True), *leavings.emptied(cluster, reachable=False)]
    return drains.warnings(cluster, nodes)


def warnings(cluster: Cluster) -> Iterator[str]:
    count = len(cluster.etcd_hosts)
    if count % 2 == 0:
        yield f"etcd ends with {count} members, which survive no more failures than {count - 1} would."
    addresses = {address for node in cluster.api.nodes.values() for address in node.addresses}
    unjoined = [
        name
        for name in cluster.inventory.workers
        if cluster.node_name(name) not in cluster.api.nodes and cluster.address(name) not in addresses
    ]
    if unjoined and not cluster.settings.join_workers:
        yield (
            f"These workers have no Node: {listing(unjoined, 50)}. To join them, set "
            "quorate_join_workers=true."
        )
    for name in cluster.inventory.remove:
        if not cluster.host(name).seen:
            yield f"{name} cannot be reached, so it is not cleaned. If it comes back, run this again."
    silent = [
        host.name
        for host in cluster.observed.hosts.values()
        if (not host.seen or host.system.missing_packages) and host.name not in cluster.inventory.core
    ]
    if silent:
        yield f"Could not check that the kubelets and proxies of {listing(silent)} name no departing node."
    yield from clients.warnings(cluster)
    yield from events.departure_warnings(cluster)
    yield from of_losses(cluster)


def _is_being_repaired(cluster: Cluster, name: str) -> bool:
    return changes.is_joining(cluster, name) or changes.is_stale(cluster, name)


def _unseen(cluster: Cluster, names: list[str], going: list[Departure]) -> Iterator[str]:
    for name in names:
        yield (
            f"{name} could not be inspected: {cluster.host(name).unseen} Bring it back or, if it is gone for "
            "good, put it in the group quorate_remove."
        )
    down = [voter for voter in changes.staying_voters(cluster) if not voter.healthy]
    live = [each for each in going if each.member and each.member.healthy and not each.member.is_learner]
    if down and live:
        yield (
            f"{listing(live)} is healthy, and is not removed while {listing(down)} is down: that would put "
            "quorum at risk. Bring that member back, or remove it first."
        )


def _out_of_reach(cluster: Cluster) -> Iterator[str]:
    healthy = [voter for voter in cluster.etcd.voters if voter.healthy]
    if healthy and not cluster.voting():
        yield (
            "Membership is changed from the host of a healthy voter, and none can be reached: "
            f"{listing(healthy)}. List its host, and make it reachable."
        )


def _silent(cluster: Cluster, going: list[Departure]) -> Iterator[str]:
    """Alive, it may not go before its replacement votes. Not healthy, it lets nobody join or be promoted."""
    if all(member and not member.is_learner for member in map(cluster.member_of, cluster.etcd_hosts)):
        return
    for member in (each.member for each in going):
        if member and not (member.healthy or member.is_learner) and cluster.etcd.is_alive(member):
            yield (
                f"{member} does not answer, but its peers still hear it, so it is neither healthy nor "
                "dead, and cannot be replaced. Repair its client port, or stop it."
            )


def _strangers(cluster: Cluster, going: list[Departure]) -> Iterator[str]:
    known = [departure.node for departure in going]
    for name in cluster.control_plane:
        # A joining node takes over a Node of its name, but not one that only has its address.
        known.append(
            cluster.api.nodes.get(cluster.node_name(name)) if cluster.is_new(name) else cluster.node_of(name)
        )
    for node in cluster.api.nodes.values():
        if node.control_plane and node not in known:
            yield (
                f"The control-plane Node {node.name} is no host of the inventory. List it in "
                "kube_control_plane or, for it to leave, in quorate_remove. If another host has its address "
                f"by now, run `kubectl delete node {node.name}`."
            )
    for member in changes.staying_voters(cluster):
        host = cluster.host_of(member)
        if host and host not in cluster.etcd_hosts:
            yield (
                f"{host} runs the member {member}, but is not in the group etcd. List it there, or ask for "
                f"the removal: quorate_remove_members={member.id}."
            )
    if len(cluster.etcd_hosts) > MAX_MEMBERS:
        yield f"etcd would have {len(cluster.etcd_hosts)} members. List at most {MAX_MEMBERS}."


def _ambiguous_removals(cluster: Cluster, going: list[Departure]) -> Iterator[str]:
    """Invariant 7: a second run must not be able to take the replacement for what it replaced."""
    for name in cluster.wanted:
        for each in going:
            member = each.member
            other = each.host if each.host != name else None
            if (
                member
                and changes.in_the_way(cluster, each, name)
                and not changes.is_asked_by_id(cluster, member)
            ):
                yield (
                    f"{each} is to be removed, but shares its name or address with the wanted host {name}, "
                    "so a second run could remove the replacement. Ask by ID in place of that: "
                    f"quorate_remove_members={member.id}."
                )
            elif (
                other
                and cluster.address(other) == cluster.address(name)
                and not endpoint.lender(cluster, name)
            ):
                yield f"{each} has the address of the wanted host {name}. Take {each} out of the inventory."
        own = cluster.member_name(name)
        absent = own in cluster.settings.remove_members and all(m.name != own for m in cluster.etcd.members)
        if absent and name in changes.new_members(cluster):
            yield f"quorate_remove_members names {own}, as which {name} is to join. Take that name out."


def _departure(cluster: Cluster, departure: Departure) -> Iterator[str]:
    host = cluster.host(departure.host or "")
    node, member, api = departure.node, departure.member, cluster.api
    if changes.is_worker(cluster, departure) and not host.seen and node and node.ready:
        yield (
            f"The worker {departure} is Ready, and cannot be drained and reset without SSH. Make it "
            "reachable, or power it off and wait until its Node is not Ready."
        )
    addresses = {*(node.addresses if node else ()), *([member.address] if member else ())}
    serves = addresses & set(map(host_of, api.advertised)) and (not member or cluster.etcd.is_alive(member))
    if departure.whole and not host.seen and serves:
        yield (
            f"The API server of {departure} still serves, and cannot be stopped without SSH. List the host "
            "in quorate_remove and make it reachable, or power it off."
        )
    if departure.whole and (member or node):
        if not api.endpoint and departure.host not in cluster.wanted and node and node.control_plane:
            yield (
                f"The cluster has no controlPlaneEndpoint to which the clients of {departure} could move. "
                "Give it one with move_endpoint.yml."
            )
        elif departure.host and endpoint.floats_on(cluster, departure.host):
            if not balancers.will_move(cluster, departure.host):
                yield (
                    f"{departure} is to leave, but holds the controlPlaneEndpoint's address, "
                    f"{api.endpoint}, and no kube-vip or keepalived is known that would take it to a node "
                    "that stays. Move the address yourself, or run move_endpoint.yml."
                )
        elif cluster.api.endpoint_hosts & {
            *changes.departed_names(cluster),
            *host.system.addresses,
        } and not changes.endpoint_follows(cluster):
            yield (
                f"The controlPlaneEndpoint, {api.endpoint}, is an address of {departure}, which is to leave. "
                "Move it to a load balancer or to a host that stays, with move_endpoint.yml."
            )


def _of_joining_node(cluster: Cluster, name: str, going: list[Departure]) -> Iterator[str]:
    host, address = cluster.host(name), cluster.address(name)
    if address not in host.system.addresses:
        yield (
            f"{name} would advertise {address}, which is none of its addresses "
            f"({listing(host.system.addresses)}). Set quorate_address to the one at which the members reach "
            "it."
        )
    # The corrupt data of a member, or of one that has just been removed, is moved aside with its settings.
    explained = cluster.member_of(name) or changes.is_stale(cluster, name)
    if host.data and not host.data.cluster_id and not explained:
        yield (
            f"{name}: {host.data.path} holds etcd data that cannot be read. "
            "If nothing needs it, move it away."
        )
    node = cluster.node_of(name)
    foreign = node and node not in [each.node for each in going] and not changes.has_started(cluster, name)
    if name in cluster.control_plane and foreign and node and node.ready and address not in node.addresses:
        yield f"{name} would join as {node.name}, but another machine is that Node. Set quorate_node_name."
    member_name, node_name = cluster.member_name(name), cluster.node_name(name)
    for other in cluster.wanted:
        both = {name, other} <= set(cluster.etcd_hosts) and cluster.member_name(other) == member_name
        twins = {name, other} <= set(cluster.control_plane) and cluster.node_name(other) == node_name
        if other != name and (both or twins):
            yield (
                f"{listing(sorted((name, other)))} would have the same name in the cluster. "
                f"Set {'quorate_node_name' if twins else 'quorate_member_name'} on the new one."
            )
    times = sorted(cluster.host(other).system.time for other in cluster.voting())
    offset = host.system.time - times[len(times) // 2] if times else 0
    if abs(offset) > _CLOCK_SECONDS:
        yield (
            f"The clock of {name} is {abs(offset):.0f} s {'ahead of' if offset > 0 else 'behind'} the "
            "members', so new certificates would not be valid yet. Set its clock."
        )


def _growth(cluster: Cluster, coming: list[str]) -> Iterator[str]:
    if changes.new_members(cluster):
        for member in cluster.etcd.voters:
            if is_loopback(member.address):
                yield (
                    f"The peer URL of {member} is loopback ({listing(member.peer_urls)}), so no joining node "
                    "can reach it. Make it listen on a real address, and announce that with "
                    f"`etcdctl member update {member.id} --peer-urls=URL`."
                )
            elif not is_address(member.address):
                for name in changes.new_members(cluster):
                    if cluster.host(name).seen and is_address(cluster.peer_host(name)):
                        yield (
                            f"The members are named by DNS, and no such name is known for {name}. Set "
                            "quorate_peer_name."
                        )
    if changes.new_control_planes(cluster):
        if not cluster.api.endpoint:
            yield (
                "The cluster has no controlPlaneEndpoint, so its clients know only one node. Put a load "
                "balancer or a floating address in front, and run move_endpoint.yml."
            )
        yield from _half_upgraded(cluster, coming)


def _half_upgraded(cluster: Cluster, coming: list[str]) -> Iterator[str]:
    """A joining node joins at the oldest version, and the upgrade then takes it along with the rest."""
    tags = {name: cluster.host(name).pods[APISERVER].version for name in cluster.serving()}
    versions = [version for version in map(source_nodes.version_of, map(cluster.host, tags)) if version]
    if len(set(tags.values())) < 2:
        return
    unreadable = versions and min(versions) < _WITH_V1BETA4 and not is_v1beta3(cluster.api.configuration)
    if len(versions) < len(tags) or max(versions).minor - min(versions).minor > 1 or unreadable:
        found = listing(f"{version} on {name}" for name, version in tags.items())
        yield (
            f"Kubernetes is {found}, and no version of {listing(coming)} would suit both these and "
            "kubeadm-config. Bring the oldest up by hand, with `kubeadm upgrade node`."
        )
