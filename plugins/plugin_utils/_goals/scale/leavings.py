"""Rules that take hosts and members out: dead ones before anything joins, live ones after."""

from ....module_utils._contract import operations as ops
from ....module_utils._contract.addresses import is_address
from ....module_utils._contract.markers import JOINING_MEMBER, LEAVING, MEMBER_PREFIX
from ....module_utils._contract.names import CONTROL_PLANE
from ....module_utils._contract.observation import Member
from ..._cluster.cluster import Cluster
from ..._plan import flows
from ..._plan.flows import Call
from ..._plan.steps import Reach, Refusal, Step
from .. import drains, endpoint, floating, service
from . import backups, changes, preparation, references
from .changes import Departure


def clean(cluster: Cluster) -> Step | None:
    """A host that is out of the cluster, or a wanted one with the remains of a removed member."""
    departing_hosts = {
        each.host: each for each in changes.departures(cluster) if each.host in cluster.inventory.remove
    }
    for host in cluster.seen:
        name, departing = host.name, departing_hosts.get(host.name)
        if departing and changes.is_worker(cluster, departing):
            continue
        if departing and not departing.member and not _must_stop(cluster, departing):
            if not (host.pods or host.pki.kubeconfigs or host.etcd or host.data or host.markers):
                continue
            if first := backups.before_cleaning(cluster, name):
                return first
            whole, reason = True, "it has left the cluster"
        elif not departing and changes.is_stale(cluster, name):
            whole, reason = cluster.stacked or LEAVING in host.markers, "its member was removed"
        else:
            continue
        node = departing.node if departing else cluster.node_of(name) if whole else None
        calls = [
            *(_release(cluster, name) if whole else ()),
            *cleaning(cluster, name, whole=whole, with_node=bool(node)),
        ]
        host.data = host.etcd = None
        if whole:
            host.pods, host.pki.kubeconfigs, host.markers, host.pki.node_name = {}, {}, {}, ""
            host.tools.address_managers = [each for each in host.tools.address_managers if not each.pod]
        if node:
            del cluster.api.nodes[node.name]
        title = f"Clean {name} and move its data aside" + (", and delete its Node" if node else "")
        notice = backups.notice(cluster, name) if departing else ""
        return Step("clean", name, title, reason, [calls], notice=notice, reach=Reach.LOCAL)
    return None


def emptied(cluster: Cluster, *, reachable: bool) -> list[str]:
    """The Nodes that lose their pods, on hosts that answer or on those that do not.

    One that is not Ready gets no drain, but the cleaning of its host deletes the pods all the same.
    """
    going = [(each.host, each.node) for each in changes.departures(cluster) if each.whole]
    going += [
        (name, cluster.node_of(name))
        for name in cluster.wanted
        if cluster.stacked and changes.is_stale(cluster, name)
    ]
    return [node.name for name, node in going if node and cluster.host(name or "").seen == reachable]


def cleaning(cluster: Cluster, name: str, *, whole: bool, with_node: bool = True) -> list[Call]:
    host, timeout = cluster.host(name), cluster.settings.timeout
    kubernetes = whole and bool(host.pods or host.pki.kubeconfigs or LEAVING in host.markers)
    calls = [Call(name, ops.Clean(kubernetes, timeout))]
    proofs = [each for each in host.markers if each.startswith(MEMBER_PREFIX) and each != JOINING_MEMBER]
    if proofs and not kubernetes:
        # If the cleaning is cut short, nothing may still say that the host is equipped.
        calls.insert(0, Call(name, ops.SetMarkers(drop=proofs)))
    return [*calls, _delete_node(cluster, cluster.node_name(name), name)] if whole and with_node else calls


def _release(cluster: Cluster, name: str) -> list[Call]:
    """For a host whose control plane was not stopped by us, as one that has come back from the dead."""
    own = floating.manager(cluster, name)
    return floating.release(cluster, name, leaves=True) if own and own.state == "running" else []


def remove_dead(cluster: Cluster) -> Step | None:
    """Nothing is added while a voter is down, or while a learner holds the slot."""
    going = changes.departures(cluster)
    # One that its peers still hear is not removed while another is down.
    going.sort(key=lambda each: bool(each.member and cluster.etcd.is_alive(each.member)))
    for each in going:
        if each.member and (each.member.is_learner or not each.member.healthy):
            serves = cluster.host(each.host or "").serves and not cluster.stacked
            return _remove_member(cluster, each, each.member) if serves else _advance(cluster, each)
    return None


def make_way(cluster: Cluster) -> Step | None:
    """A live one goes before its replacement only where the two cannot exist side by side."""
    for each in changes.departures(cluster):
        if any(changes.in_the_way(cluster, each, name) for name in cluster.wanted):
            return _advance(cluster, each)
    return None


def remove_live(cluster: Cluster) -> Step | None:
    going = [each for each in changes.departures(cluster) if not changes.is_worker(cluster, each)]
    if not cluster.stacked:
        # Departing API servers still use the departing members.
        going.sort(key=lambda each: not _must_stop(cluster, each))
    return next(filter(None, (_advance(cluster, each) for each in going)), None)


def _advance(cluster: Cluster, departure: Departure) -> Step | None:
    host = cluster.host(departure.host or "")
    if _must_stop(cluster, departure):
        return backups.before_removal(cluster, host.name) or _stop(cluster, departure, host.name)
    if departure.node and not host.seen:
        return backups.before_removal(cluster, host.name) or _forget(cluster, departure)
    if departure.member:
        return _remove_member(cluster, departure, departure.member)
    return _forget(cluster, departure) if departure.node else None


def _must_stop(cluster: Cluster, departure: Departure) -> bool:
    host = cluster.host(departure.host or "")
    counts = departure.member or departure.node or host.serves
    unparked = any(not pod.parked for component, pod in host.pods.items() if component in CONTROL_PLANE)
    return bool(departure.whole and counts and unparked)


def _stop(cluster: Cluster, departure: Departure, name: str) -> Step:
    if not set(cluster.serving()) - {name}:
        raise Refusal(f"{name} has the only API server that serves. Add another control-plane node first.")
    if endpoint.floats_on(cluster, name) and not floating.can_release(cluster, name):
        raise Refusal(
            f"{name} holds the address of {cluster.api.endpoint}, and no other node can take it yet. Repair "
            "one first."
        )
    drain, uncordon = _draining(cluster, departure)
    # It may be the last that serves by now, so it gets its place in the load balancer back first.
    resume = Call(name, ops.Resume(*service.gate(cluster)))
    undo = [resume, *service.readmit(cluster, name, service.LEAVE), *uncordon]
    stop = Call(name, ops.StopControlPlane(cluster.settings.timeout))
    fetch = preparation.fetch_for_return(cluster, name) if cluster.stacked else []
    calls = [*fetch, *drain, *service.withdraw(cluster, name, service.LEAVE), stop]
    for component, pod in cluster.host(name).pods.items():
        if component in CONTROL_PLANE:
            pod.parked, pod.healthy = True, False
    for each in filter(None, [floating.manager(cluster, name)]):
        each.state = "released"
    title = f"{'Drain' if drain else 'Withdraw'} {name}, and stop its control plane"
    return Step("stop_control_plane", name, title, "its removal was asked for", [calls], undo, may_stop=False)


def _draining(cluster: Cluster, departure: Departure) -> tuple[list[Call], list[Call]]:
    """The calls that drain its Node, and those that undo that. Only a live kubelet can stop pods."""
    node = departure.node
    if not node or not node.ready or not cluster.host(departure.host or "").seen:
        return [], []
    server = _server(cluster, departure.host)
    return (
        [drains.call(cluster, server, node)],
        [Call(server, ops.Uncordon([node.name]))],
    )


def _forget(cluster: Cluster, departure: Departure) -> Step:
    """The Node goes before the member, which may be all that tells which Node it is."""
    node = departure.node
    if not node:
        raise AssertionError("The departure has no Node.")
    address = departure.member.address if departure.member else cluster.address(departure.host or "")
    if node.addresses and address not in node.addresses and not (departure.member and is_address(address)):
        # Of a dead host, the inventory may know only a name, or an address for SSH.
        address = node.addresses[0]
    facts = {"host": departure.host or node.name, "address": address, "node_name": node.name}
    hook = service.hook(cluster, service.LEAVE, before=True, **facts) if node.control_plane else []
    calls = [*hook, _delete_node(cluster, node.name, departure.host)]
    del cluster.api.nodes[node.name]
    return Step(
        "delete_node", node.name, f"Delete the Node {node.name}", "its removal was asked for", [calls]
    )


def _remove_member(cluster: Cluster, departure: Departure, member: Member) -> Step:
    others = [voter for voter in cluster.etcd.voters if voter is not member]
    if not member.is_learner:
        healthy = sum(voter.healthy for voter in others)
        if not others:
            raise Refusal(f"{member} is the last voter, and the data would go with it. Add another first.")
        if healthy <= len(others) // 2 or not cluster.voting(but=[departure.host]):
            raise Refusal(
                f"Without {member}, no healthy majority is left that can be reached. Repair one first."
            )
        first = backups.before_removal(cluster, departure.host) or references.free_from(cluster, member)
        if first:
            return first
    drain, undo = ([], []) if cluster.host(departure.host or "").pods else _draining(cluster, departure)
    removal = flows.RemoveMember(member.id, prefer_leaders=[v.id for v in changes.staying_voters(cluster)])
    fetch = [] if cluster.stacked else preparation.fetch_for_return(cluster, departure.host)
    calls = [*fetch, *drain, Call(cluster.voting(but=[departure.host])[0], removal)]
    cluster.etcd.members.remove(member)
    reason = "its removal was asked for" + ("" if member.healthy else ", and it is down")
    subject = departure.host or member.id
    return Step("remove_member", subject, f"Remove the member {member} from etcd", reason, [calls], undo)


def _delete_node(cluster: Cluster, node_name: str, host: str | None) -> Call:
    return Call(_server(cluster, host), ops.DeleteNode(node_name))


def _server(cluster: Cluster, but: str | None) -> str:
    return next((name for name in cluster.serving() if name != but), cluster.serving()[0])
