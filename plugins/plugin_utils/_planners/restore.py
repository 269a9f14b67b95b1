"""The goal of restore.yml: one new etcd cluster with the old data, and nothing that remembers the old one.

All stops. One host founds the cluster anew, and the others join it as learners. The hosts' marks say how
far that has come, since the cluster cannot.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...module_utils._host.marks import FOUNDED, FOUNDER, RESTORING
from ...module_utils._pods.manifest import APISERVER, CONTROL_PLANE
from .._cluster import Cluster
from .._picture import Data, Etcd, Host, LocalMember, Member
from .._preflight import not_one_cluster, quorum_not_lost
from .._settings import Settings
from .._steps import Call, Plan, Refusal, Step, listing, unroll
from . import second_cluster, service, unfinished

SURVIVOR = "survivor"


def questions(settings: Settings) -> dict[str, Any]:
    return {"recovery": {}, "files": {"paths": [_path(settings)] if _path(settings) else []}}


def plan(cluster: Cluster) -> Plan:
    confirmed = cluster.settings.restore_confirm == name_of(cluster)
    first = (confirmed and second_cluster.stop(cluster)) or unfinished.python_packages(cluster)
    if first:
        return first
    begun = any(RESTORING in host.marks for host in cluster.seen)
    if not begun and ("finish_restore", "") in cluster.done:
        return Plan()
    reasons = [*not_one_cluster(cluster), *_refusals(cluster, begun)]
    if reasons:
        return Plan(refusals=reasons)
    gone = [name for name in cluster.inventory.remove if not cluster.host(name).seen]
    warnings = [
        f"{listing(gone)} must not start again as it is: its old etcd could form a second cluster. Keep it "
        "off or out of the load balancer. Then run scale.yml, to delete its Node and add a replacement."
    ]
    return unroll(cluster, RULES, warnings if gone else [])


def name_of(cluster: Cluster) -> str:
    """kubeadm names nearly every cluster `kubernetes`, so its CA is part of the name."""
    return next(
        (f"{host.cluster_name}-{host.authority[:6]}" for host in cluster.seen if host.authority), "etcd"
    )


def _refusals(cluster: Cluster, begun: bool) -> Iterator[str]:
    settings = cluster.settings
    if not settings.restore_from:
        newest = [f"{host.backups[0].path} on {host.name}" for host in cluster.seen if host.backups]
        yield (
            f"Set quorate_restore_from to `{SURVIVOR}`, for the most advanced member that is left, or to a "
            "backup" + (f", such as {listing(newest)}." if newest else ".")
        )
    if settings.restore_confirm != name_of(cluster):
        yield (
            f"A restore stops the cluster on {listing(host.name for host in cluster.seen)} and replaces "
            f"its data. To confirm, name it: quorate_restore_confirm={name_of(cluster)}."
        )
    if not begun:
        yield from quorum_not_lost(cluster)
    if settings.restore_from.endswith(".quorate") and not settings.backup_password:
        yield f"{settings.restore_from} is encrypted. Set quorate_backup_password."
    for host in map(cluster.host, cluster.wanted):
        if not host.seen:
            yield (
                f"{host.name} could not be inspected: {host.unseen} Bring it back or, if it is lost for "
                "good, put it in the group quorate_remove."
            )
        elif (host.name in cluster.etcd_hosts and not host.identity) or (
            host.name in cluster.control_plane and APISERVER not in host.pods
        ):
            yield (
                f"{host.name} is not set up for this cluster. Leave it out, and add it afterwards with "
                "scale.yml."
            )
        elif host.identity and host.identity["wal_dir"]:
            yield f"{host.name}: etcd keeps its log apart (--wal-dir), which a restore does not support."


def _path(settings: Settings) -> str:
    """Of the backup on a host. One that comes encrypted from the controller is unpacked there."""
    if settings.restore_from.endswith(".quorate"):
        return f"{settings.backup_dir}/imported/backup"
    return "" if settings.restore_from == SURVIVOR else settings.restore_from


def _call(host: str, action: str, /, **params: Any) -> Call:
    return Call.private("etcd_member/recover", host, action, **params)


def _founder(cluster: Cluster) -> Host:
    hosts, settings = [cluster.host(name) for name in cluster.etcd_hosts], cluster.settings
    for host in cluster.seen:
        if FOUNDER in host.marks:
            return host
    if settings.restore_from.endswith(".quorate"):
        return hosts[0]
    if _path(settings):
        holders = [host for host in hosts if _path(settings) in host.files]
        if not holders:
            raise Refusal(
                f"None of {listing(cluster.etcd_hosts)} has {_path(settings)}. Copy it to one, or correct "
                "the path."
            )
        return holders[0]
    survivors = [host for host in hosts if host.progress and host.progress["index"] is not None]
    if not survivors:
        raise Refusal(
            f"None of {listing(cluster.etcd_hosts)} has data that can be read. Restore from a backup."
        )
    if len({host.data.cluster_id for host in survivors if host.data}) > 1:
        raise Refusal(
            f"{listing(h.name for h in survivors)} hold data of different clusters. List only one's hosts."
        )
    return max(
        survivors,
        key=lambda host: (host.progress and (host.progress["term"], host.progress["index"])) or (0, 0),
    )


def _is_founded(cluster: Cluster) -> bool:
    return any(FOUNDED in host.marks for host in cluster.seen)


def _check(cluster: Cluster) -> Step | None:
    settings = cluster.settings
    if _is_founded(cluster) or ("check_backup", "") in cluster.done:
        return None
    name, path = _founder(cluster).name, _path(settings)
    if not path:
        return None
    args = {
        "file": settings.restore_from,
        "directory": f"{settings.backup_dir}/imported",
        "password": settings.backup_password,
    }
    upload = [Call("etcd_member/upload", name, args)] if path != settings.restore_from else []
    calls = [*upload, _call(name, "check_backup", path=path)]
    return Step("check_backup", "", f"Check the backup on {name}", "before anything is touched", [calls])


def _stop_control_planes(cluster: Cluster) -> Step | None:
    hosts = [
        h for h in cluster.seen if any(not pod.parked for c, pod in h.pods.items() if c in CONTROL_PLANE)
    ]
    if _is_founded(cluster) or not hosts:
        return None
    for host in hosts:
        host.marks[RESTORING] = 0
        host.pods = {
            c: replace(pod, parked=True, healthy=False) if c in CONTROL_PLANE else pod
            for c, pod in host.pods.items()
        }
    threads = [
        [_call(host.name, "stop", component="control plane", timeout=cluster.settings.timeout)]
        for host in hosts
    ]
    title = f"Stop the control plane on {listing(host.name for host in hosts)}"
    notice = "The API is away until the restore ends."
    return Step(
        "stop_control_planes",
        "",
        title,
        "their caches hold the old state",
        threads,
        notice=notice,
        may_stop=False,
    )


def _stop_members(cluster: Cluster) -> Step | None:
    """Once the cluster is founded, only what is no healthy part of it is stopped."""
    founded = _is_founded(cluster)
    hosts = [host for host in cluster.seen if host.etcd and FOUNDER not in host.marks]
    hosts = [
        host for host in hosts if not (founded and (FOUNDED in host.marks or _has_joined(cluster, host)))
    ]
    if not hosts:
        return None
    for host in hosts:
        host.marks[RESTORING], host.etcd = 0, None
    threads = [
        [_call(host.name, "stop", component="etcd", timeout=cluster.settings.timeout)] for host in hosts
    ]
    names = listing(host.name for host in hosts)
    return Step(
        "stop_members", names, f"Stop etcd on {names}", "the old cluster ends here", threads, may_stop=False
    )


def _found(cluster: Cluster) -> Step | None:
    if _is_founded(cluster):
        return None
    host, source = _founder(cluster), _path(cluster.settings)
    floor = max((each.progress["revision"] for each in cluster.seen if each.progress), default=0)
    own = {"name": host.identity["name"], "peer_urls": host.identity["peer_urls"]}
    call = _call(host.name, "found", source=source, floor=floor, timeout=cluster.settings.timeout, **own)
    host.marks.update({RESTORING: 0, FOUNDER: 0, FOUNDED: 0})
    cluster.picture.etcd = Etcd("restored", [])
    _show_member(cluster, host)
    title = f"Found etcd anew on {host.name}, from {source or 'its own data'}"
    reason = "the revision is bumped and marked compacted, so that every watch starts again"
    notice = "" if source else f"etcd was restored from {host.name}. Writes that had not reached it are lost."
    return Step("found", host.name, title, reason, [[call]], notice=notice, may_stop=False)


def _has_joined(cluster: Cluster, host: Host) -> bool:
    """A voter of the new cluster is never stopped, healthy or not: the quorum may need it."""
    member, founder = cluster.member_of(host.name), _founder(cluster)
    if not (host.data and founder.data and host.data.cluster_id == founder.data.cluster_id):
        return False
    return not cluster.picture.etcd or bool(member and (member.healthy or not member.is_learner))


def _rejoin(cluster: Cluster) -> Step | None:
    founder, timeout = _founder(cluster), cluster.settings.timeout
    if not founder.data or founder.data.cluster_id != cluster.etcd.cluster_id:
        raise Refusal(f"The restored member on {founder.name} does not answer. See its log, and run again.")
    listed = {url: member for member in cluster.etcd.members for url in member.peer_urls}
    hosts = [cluster.host(name) for name in cluster.etcd_hosts]
    # A learner that an interrupted run left holds the only slot.
    for host in sorted(hosts, key=lambda each: each.identity["peer_urls"][0] not in listed):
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
            calls = [
                *stale,
                _call(host.name, "forget_data"),
                Call("etcd_member/add", host.name, args),
                *calls,
            ]
        cluster.etcd.members = [each for each in cluster.etcd.members if each is not member]
        _show_member(cluster, host)
        title = f"Move the old data of {host.name} aside, and join it as a learner"
        return Step(
            "rejoin",
            host.name,
            title,
            "so that all have one cluster ID and one member list",
            [calls],
            may_stop=False,
        )
    return None


def _show_member(cluster: Cluster, host: Host) -> None:
    name, urls = host.identity["name"], host.identity["peer_urls"]
    cluster.etcd.members.append(Member(f"new-{name}", name, urls, healthy=True))
    host.data = Data("", cluster.etcd.cluster_id, f"new-{name}")
    host.etcd = LocalMember("static_pod" if cluster.stacked else "systemd", urls, {"name": name})


def _start_control_planes(cluster: Cluster) -> Step | None:
    hosts = [cluster.host(name) for name in cluster.control_plane]
    hosts = [
        host
        for host in hosts
        if any(pod.parked or pod.pending for c, pod in host.pods.items() if c in CONTROL_PLANE)
    ]
    threads = []
    for host in hosts:
        current = cluster.etcd_servers(host.name)
        servers = cluster.fitting_servers(current, host.name, cluster.etcd.voters)
        gate = {**service.gate(cluster), "settle": 0}
        repoint = [service.repoint(host.name, servers, gate)]
        threads.append(
            [
                *(repoint if set(servers) != set(current) else []),
                Call.private("node/change", host.name, "resume", **gate),
            ]
        )
        host.pods = {
            component: replace(pod, parked=False, pending=False, healthy=True)
            for component, pod in host.pods.items()
        }
    title = f"Start the control plane on {listing(host.name for host in hosts)}"
    return (
        Step("start_control_planes", "", title, "etcd is whole again", threads, may_stop=False)
        if hosts
        else None
    )


def _restart_kubelets(cluster: Cluster) -> Step | None:
    hosts = [cluster.host(name) for name in (*cluster.control_plane, *cluster.inventory.workers)]
    running = [host.name for host in hosts if host.kubelet_running]
    if ("restart_kubelets", "") in cluster.done or not running:
        return None
    threads = [
        [Call.private("node/change", name, "restart_kubelet", timeout=cluster.settings.timeout)]
        for name in running
    ]
    unseen = [host.name for host in hosts if not host.seen]
    notice = f"Restart the kubelet on {listing(unseen)} yourself: it could not be reached." if unseen else ""
    title = f"Restart the kubelet on {listing(running)}"
    return Step(
        "restart_kubelets", "", title, "it remembers the old state", threads, notice=notice, may_stop=False
    )


def _finish(cluster: Cluster) -> Step | None:
    """The founder's marks go last: until then, they tell a new run that nothing is to be stopped."""
    hosts = sorted(
        (host for host in cluster.seen if RESTORING in host.marks), key=lambda host: FOUNDED in host.marks
    )
    calls = [
        Call.private("node/change", host.name, "mark", drop=[RESTORING, FOUNDER, FOUNDED]) for host in hosts
    ]
    for host in hosts:
        del host.marks[RESTORING]
    return (
        Step("finish_restore", "", "Note that the restore is over", "other playbooks may run again", [calls])
        if hosts
        else None
    )


RULES = (
    _check,
    _stop_control_planes,
    _stop_members,
    _found,
    _rejoin,
    _start_control_planes,
    _restart_kubelets,
    _finish,
)
