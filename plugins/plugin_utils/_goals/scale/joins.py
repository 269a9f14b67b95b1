"""Rules that bring prepared joining nodes in (invariant 1)."""

from ....module_utils._contract import operations as ops
from ....module_utils._contract.addresses import host_of, url
from ....module_utils._contract.names import APISERVER
from ....module_utils._contract.observation import Data, Member
from ..._cluster.cluster import Cluster
from ..._cluster.members import client_url
from ..._plan import flows
from ..._plan.flows import Call
from ..._plan.steps import Step
from ..._words import listing
from .. import etcd_runtime, service
from . import changes, leavings
from .preparation import peer_url


def drop_dead_learner(cluster: Cluster) -> Step | None:
    for name in cluster.etcd_hosts:
        member = cluster.member_of(name)
        if member and member.is_learner and not (member.healthy or _is_receiving(cluster, member)):
            call = _remove_learner(cluster, member.peer_urls)
            cluster.etcd.members.remove(member)
            reason = "an earlier run left it, and it is not alive"
            return Step("drop_learner", name, f"Remove the learner of {name}", reason, [[call]])
    return None


def promote(cluster: Cluster) -> Step | None:
    for name in cluster.etcd_hosts:
        member = cluster.member_of(name)
        if member and member.is_learner:
            title, reason = f"Promote the learner of {name}", "an earlier run left it, and it is alive"
            calls, undo = [_promote(cluster, member.peer_urls)], _undo_join(cluster, name, member.peer_urls)
            member.is_learner, member.healthy = False, True
            return Step("promote", name, title, reason, [calls], undo)
    return None


def join_member(cluster: Cluster) -> Step | None:
    name = next(iter(_unhindered(cluster, changes.new_members(cluster))), None)
    if not name:
        return None
    urls, member_name = [peer_url(cluster, name)], cluster.member_name(name)
    calls = [Call(name, flows.AddLearner(cluster.voting()[0], urls, member_name)), _promote(cluster, urls)]
    listed = _listed_as(cluster, name)
    if listed:
        # Behind the port block, only its own host can ask the learner how far it is.
        promotion = flows.Promote(urls, cluster.settings.timeout, list(map(client_url, cluster.etcd.voters)))
        calls = [Call(name, ops.BlockLearnerPort(listed)), calls[0], Call(name, promotion)]
    title = f"Add {name} to etcd as a learner, and promote it when it has caught up"
    reason, undo = "it is in the inventory and is no member", _undo_join(cluster, name, urls)
    host, version = cluster.host(name), cluster.etcd.voters[0].version
    client_urls = [url(_client_host(cluster, name), cluster.client_port)]
    member = Member(f"new-{name}", member_name, urls, client_urls, False, True, "", version)
    cluster.etcd.members.append(member)
    host.data = Data("", cluster.etcd.cluster_id, member.id)
    host.etcd = etcd_runtime.of(cluster).local_member(member_name, urls)
    host.etcd.settings["initial-cluster"] = changes.initial_cluster(cluster)
    if cluster.stacked:
        host.pods["etcd"].parked = False
    return Step("join_member", name, title, reason, [calls], undo)


def start_control_plane(cluster: Cluster) -> Step | None:
    """Side by side, since nothing stops."""
    ready = [n for n in changes.new_control_planes(cluster) if not cluster.stacked or cluster.member_of(n)]
    names = _unhindered(cluster, ready)
    if not names:
        return None
    sequences, hosts = [_start(cluster, name) for name in names], listing(names)
    reason = (
        "it is in the inventory and has none"
        if len(names) == 1
        else "they are in the inventory and have none"
    )
    return Step("start_control_plane", hosts, f"Start the control plane on {hosts}", reason, sequences)


def _start(cluster: Cluster, name: str) -> list[Call]:
    host, node_name = cluster.host(name), cluster.node_name(name)
    servers = cluster.fitting_servers(cluster.etcd_servers(name), name, changes.staying_voters(cluster))
    calls = [
        Call(name, ops.StartControlPlane(node_name, servers, cluster.settings.timeout)),
        *service.host_hook(cluster, name, service.JOIN, before=False),
        Call(name, ops.FinishJoin(*service.gate(cluster))),
    ]
    for pod in host.pods.values():
        pod.parked, pod.healthy = False, True
    host.pods[APISERVER].flags["etcd-servers"] = [",".join(servers)]
    host.markers.clear()
    node = cluster.register(name)
    node.control_plane, node.ready = True, True
    return calls


def _unhindered(cluster: Cluster, names: list[str]) -> list[str]:
    going = changes.departures(cluster)
    return [n for n in names if not any(changes.in_the_way(cluster, each, n) for each in going)]


def _client_host(cluster: Cluster, name: str) -> str:
    """As its copy of a member's settings will advertise it."""
    members = [(other, member) for other in cluster.voting() if (member := cluster.member_of(other))]
    found = (cluster.counterpart(other, host_of(client_url(member)), name) for other, member in members)
    return next(filter(None, found), cluster.address(name))


def _listed_as(cluster: Cluster, name: str) -> str:
    """The URL by which running API servers would find a learner, as at a reused address."""
    servers = (
        [] if cluster.stacked else [each for host in cluster.serving() for each in cluster.etcd_servers(host)]
    )
    return next(
        (each for each in servers if host_of(each) in (cluster.address(name), cluster.peer_host(name))), ""
    )


def _is_receiving(cluster: Cluster, learner: Member) -> bool:
    """A learner serves nothing, and has no name, until it has the database."""
    return not learner.name and cluster.etcd.is_alive(learner)


def _promote(cluster: Cluster, peer_urls: list[str]) -> Call:
    return Call(cluster.voting()[0], flows.Promote(peer_urls, cluster.settings.timeout))


def _remove_learner(cluster: Cluster, peer_urls: list[str]) -> Call:
    return Call(cluster.voting()[0], flows.RemoveMember(peer_urls=peer_urls, only_learner=True))


def _undo_join(cluster: Cluster, name: str, peer_urls: list[str]) -> list[Call]:
    """If the learner became a voter after all, its removal is refused, and the rest is left alone."""
    return [_remove_learner(cluster, peer_urls), *leavings.cleaning(cluster, name, whole=cluster.stacked)]
