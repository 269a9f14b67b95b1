"""The rules of a restore. All stops, one host founds the cluster anew, and the others join it as learners."""

from __future__ import annotations

from ....module_utils._host.marks import FOUNDED, FOUNDER, RESTORING
from ..._cluster import Cluster
from ..._picture import Data, Etcd, Host, LocalMember, Member, Node
from ..._steps import Call, Refusal, Step
from . import hosts
from .hosts import call
from .source import PREVIOUS, Source, is_fetched, is_founded


def _check(cluster: Cluster, source: Source) -> Step | None:
    settings, founder = cluster.settings, cluster.host(source.founder)
    is_there = (founder.restore.get("backup") or {}).get("sha256") == source.id
    if not source.path or is_founded(cluster, source) or (is_there and ("check_backup", "") in cluster.done):
        return None
    args = {
        "file": str(settings.restore_from),
        "directory": f"{settings.backup_dir}/imported",
        "password": settings.backup_password,
    }
    upload = [Call("etcd_member/upload", founder.name, args)] if is_fetched(settings) and not is_there else []
    calls = [*upload, call(founder.name, "check_backup", path=source.path, sha256=source.id)]
    founder.restore["backup"] = source.backup
    return Step(
        "check_backup", "", f"Check the backup on {founder.name}", "before anything is touched", [calls]
    )


def _stop_control_planes(cluster: Cluster, source: Source) -> Step | None:
    return None if is_founded(cluster, source) else hosts.stop_control_planes(cluster, source)


def _stop_members(cluster: Cluster, source: Source) -> Step | None:
    """Once the cluster is founded, only what is no healthy part of it is stopped."""
    founded = is_founded(cluster, source)
    running = [
        host
        for host in cluster.seen
        if host.etcd
        and not (host.name == source.founder and FOUNDER in host.marks)
        and not (founded and _has_joined(cluster, source, host))
    ]
    return hosts.stop_members(cluster, running, "the old cluster ends here")


def _found(cluster: Cluster, source: Source) -> Step | None:
    if is_founded(cluster, source):
        return None
    host = cluster.host(source.founder)
    floor = max((each.progress["revision"] for each in cluster.seen if each.progress), default=0)
    own = {"name": host.identity["name"], "peer_urls": host.identity["peer_urls"]}
    origin = {"source": source.path, "sha256": source.id if source.path else ""}
    found = call(host.name, "found", floor=floor, timeout=cluster.settings.timeout, **origin, **own)
    host.marks.update({RESTORING: 0, FOUNDER: 0, FOUNDED: 0})
    cluster.picture.etcd = Etcd("restored", [])
    _show_member(cluster, host)
    title = f"Found etcd anew on {host.name}, from {source.label if source.path else 'its own data'}"
    reason = "the revision is bumped and marked compacted, so that every watch starts again"
    notice = (
        f"etcd was restored from {source.label}. Later writes are lost."
        if source.path
        else f"etcd was restored from {host.name}. Writes that had not reached it are lost."
    )
    return Step("found", host.name, title, reason, [[found]], notice=notice, may_stop=False)


def _has_joined(cluster: Cluster, source: Source, host: Host) -> bool:
    """A voter of the new cluster is never stopped, healthy or not: the quorum may need it."""
    member, founder = cluster.member_of(host.name), cluster.host(source.founder)
    if not (host.data and founder.data and host.data.cluster_id == founder.data.cluster_id):
        return False
    return not cluster.picture.etcd or bool(member and (member.healthy or not member.is_learner))


def _rejoin(cluster: Cluster, source: Source) -> Step | None:
    founder, timeout = cluster.host(source.founder), cluster.settings.timeout
    if not founder.data or founder.data.cluster_id != cluster.etcd.cluster_id:
        raise Refusal(
            f"The restored member on {founder.name} does not answer. See its log and run again, or go back "
            f"with quorate_restore_from={PREVIOUS}."
        )
    listed = {url: member for member in cluster.etcd.members for url in member.peer_urls}
    members = [cluster.host(name) for name in cluster.etcd_hosts]
    # A learner that an interrupted run left holds the only slot.
    for host in sorted(members, key=lambda each: each.identity["peer_urls"][0] not in listed):
        urls = host.identity["peer_urls"]
        member = listed.get(urls[0])
        if member and not member.is_learner:
            continue
        calls = [Call("etcd_member/promote", founder.name, {"peer_urls": urls, "timeout": timeout})]
        if not (member and host.etcd):
            stale = (
                [Call("etcd_member/remove", founder.name, {"peer_urls": urls, "only_learner": True})]
                if member
                else []
            )
            args = {"voter": founder.name, "peer_urls": urls, "name": host.identity["name"]}
            calls = [*stale, call(host.name, "forget_data"), Call("etcd_member/add", host.name, args), *calls]
        cluster.etcd.members = [each for each in cluster.etcd.members if each is not member]
        _show_member(cluster, host)
        title = f"Move the old data of {host.name} aside, and join it as a learner"
        reason = "so that all have one cluster ID and one member list"
        return Step("rejoin", host.name, title, reason, [calls], may_stop=False)
    return None


def _show_member(cluster: Cluster, host: Host) -> None:
    name, urls = host.identity["name"], host.identity["peer_urls"]
    cluster.etcd.members.append(Member(f"new-{name}", name, urls, healthy=True))
    host.data = Data("", cluster.etcd.cluster_id, f"new-{name}")
    host.etcd = LocalMember("static_pod" if cluster.stacked else "systemd", urls, {"name": name})


def stray_nodes(cluster: Cluster) -> list[Node]:
    """The control-plane Nodes of no host that stays or that answers. scale.yml drains the latter."""
    names = (*cluster.wanted, *cluster.inventory.workers, *(h.name for h in cluster.seen if h.node_name))
    owned = set(map(cluster.node_name, names))
    return [node for node in cluster.api.nodes.values() if node.control_plane and node.name not in owned]


def _match_nodes(cluster: Cluster, source: Source) -> Step | None:
    """Which Nodes the backup has shows only once it is restored, so the step is always planned."""
    if not source.path or ("match_nodes", "") in cluster.done:
        return None
    planes = [node for node in cluster.api.nodes.values() if node.control_plane]
    settings = {
        "tainted": not planes or any(node.tainted for node in planes),
        "timeout": cluster.settings.timeout,
    }
    calls = [
        call(name, "label_node", name=cluster.node_name(name), **settings) for name in cluster.control_plane
    ]
    strays = stray_nodes(cluster)
    for name in cluster.inventory.remove:
        node = cluster.node_of(name)
        # The inventory may have known only a name for it, and scale.yml will not find its Node any more.
        if node in strays and node and node.addresses and cluster.address(name) not in node.addresses:
            calls += hosts.leave_hook(cluster, name, node.addresses[0], node.name)
    if strays:
        calls.append(call(cluster.control_plane[0], "delete_silent_nodes", names=[n.name for n in strays]))
    title = "Label the control-plane Nodes that the backup lacks, and delete those that are gone"
    return Step("match_nodes", "", title, "hosts may have been replaced since", [calls], may_stop=False)


RULES = (
    _check,
    hosts.withdraw,
    hosts.begin,
    _stop_control_planes,
    _stop_members,
    _found,
    _rejoin,
    hosts.start_control_planes,
    hosts.require_service,
    hosts.restart_kubelets,
    _match_nodes,
    hosts.finish,
)
