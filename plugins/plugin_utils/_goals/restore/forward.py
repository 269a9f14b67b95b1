"""The rules of a restore. All stops, one host bootstraps etcd, and the others join it as learners."""

from ....module_utils._contract import operations as ops
from ....module_utils._contract.encryption import keys_for, resources_of
from ....module_utils._contract.markers import BOOTSTRAPPED, BOOTSTRAPPING, BUILT, RESTORING
from ....module_utils._contract.observation import Data, Etcd, Host, Member, Node
from ..._cluster.cluster import Cluster
from ..._input.versions import Version
from ..._plan import flows
from ..._plan.flows import Call
from ..._plan.steps import Refusal, Step, on_hosts
from .. import binaries, etcd_runtime
from . import fitness, hosts
from .source import PREVIOUS, Source, etcd_version, is_bootstrapped, is_fetched, is_pinned


def _fetch_tool(cluster: Cluster, source: Source) -> Step | None:
    host = cluster.host(source.host)
    problem, version = host.answers.restore_tool_problem, Version.of(etcd_version(host))
    if not problem or (is_pinned(host, source) and {BUILT, BOOTSTRAPPED} & set(host.markers)):
        return None
    can_fetch = version and cluster.settings.install_method in ("directory", "url")
    if not can_fetch or ("fetch", "etcdutl") in cluster.done:
        raise Refusal(
            f"{host.name}: {problem} Or have it fetched, with quorate_install_method directory or url."
        )
    host.answers.restore_tool_problem, calls = "", binaries.fetch(cluster, host.name, {"etcd": str(version)})
    title = f"Fetch etcd {version} on {host.name}"
    return Step("fetch", "etcdutl", title, "it brings etcdutl", [calls], is_quiet=True)


def _check(cluster: Cluster, source: Source) -> Step | None:
    settings, first = cluster.settings, cluster.host(source.host)
    is_there = (first.restore.get("backup") or {}).get("sha256") == source.id
    is_checked = is_there and ("check_backup", "") in cluster.done
    if not source.path or is_checked or is_bootstrapped(cluster, source):
        return None
    calls = [Call(first.name, ops.CheckBackup(source.path, source.id))]
    if is_fetched(settings) and not is_there:
        unpack = ops.ImportBackup("", f"{settings.backup_dir}/imported", settings.backup_password)
        calls.insert(0, Call(first.name, flows.UploadBackup(str(settings.restore_from), unpack)))
    first.restore["backup"] = source.backup
    return Step(
        "check_backup", "", f"Check the backup on {first.name}", "before anything is touched", [calls]
    )


def _adopt_keys(cluster: Cluster, source: Source) -> Step | None:
    names = fitness.adopting(cluster, source)
    then = (source.backup or {}).get("keys", {})
    for host in map(cluster.host, names):
        now = host.restore["keys"]
        host.restore["keys"] = {
            each: [*keys_for(now, each), *keys_for(then, each)] for each in resources_of([now, then])
        }
    handing = flows.HandOver([Call(source.host, ops.BundleBackupKeys("", source.path))], ops.AdoptKeys(()))
    title, reason = "Give the backup's encryption keys to {}, to read with", "its objects need them"
    notice = "The backup's encryption keys were added. To drop them again, rotate the encryption_key."
    return on_hosts("adopt_keys", title, reason, dict.fromkeys(names, handing), notice=notice)


def _stop_control_planes(cluster: Cluster, source: Source) -> Step | None:
    return None if is_bootstrapped(cluster, source) else hosts.stop_control_planes(cluster, source)


def _stop_members(cluster: Cluster, source: Source) -> Step | None:
    """Once the cluster is bootstrapped, only what is no healthy part of it is stopped."""
    bootstrapped = is_bootstrapped(cluster, source)
    running = [
        host
        for host in cluster.seen
        if host.etcd
        and not (host.name == source.host and BOOTSTRAPPING in host.markers)
        and not (bootstrapped and _has_joined(cluster, source, host))
    ]
    return hosts.stop_members(cluster, running, "the old cluster ends here")


def _bootstrap(cluster: Cluster, source: Source) -> Step | None:
    if is_bootstrapped(cluster, source):
        return None
    host = cluster.host(source.host)
    floor = max((each.progress["revision"] for each in cluster.seen if each.progress), default=0)
    own, sha256 = (host.identity["name"], host.identity["peer_urls"]), source.id if source.path else ""
    call = Call(host.name, ops.Bootstrap(source.path, sha256, *own, floor, cluster.settings.timeout))
    host.markers.update({RESTORING: 0, BOOTSTRAPPING: 0, BOOTSTRAPPED: 0})
    cluster.observed.etcd = Etcd("restored", [])
    _show_member(cluster, host)
    title = f"Bootstrap etcd on {host.name}, from {source.label if source.path else 'its own data'}"
    reason = "the revision is bumped and marked compacted, so that every watch starts again"
    notice = (
        f"etcd was restored from {source.label}. Later writes are lost."
        if source.path
        else f"etcd was restored from {host.name}. Writes that had not reached it are lost."
    )
    return Step("found", host.name, title, reason, [[call]], notice=notice, may_stop=False)


def _has_joined(cluster: Cluster, source: Source, host: Host) -> bool:
    """A voter of the new cluster is never stopped, healthy or not: the quorum may need it."""
    member, first = cluster.member_of(host.name), cluster.host(source.host)
    if not (host.data and first.data and host.data.cluster_id == first.data.cluster_id):
        return False
    return not cluster.observed.etcd or bool(member and (member.healthy or not member.is_learner))


def _rejoin(cluster: Cluster, source: Source) -> Step | None:
    first, timeout = cluster.host(source.host), cluster.settings.timeout
    if not first.data or first.data.cluster_id != cluster.etcd.cluster_id:
        raise Refusal(
            f"The restored member on {first.name} does not answer. See its log and run again, or go back "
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
        calls = [Call(first.name, flows.Promote(urls, timeout))]
        if not (member and host.etcd):
            stale = (
                [Call(first.name, flows.RemoveMember(peer_urls=urls, only_learner=True))] if member else []
            )
            add = flows.AddLearner(first.name, urls, host.identity["name"])
            calls = [*stale, Call(host.name, ops.ForgetData()), Call(host.name, add), *calls]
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
    host.etcd = etcd_runtime.of(cluster).local_member(name, urls)


def stray_nodes(cluster: Cluster) -> list[Node]:
    """The control-plane Nodes of no host that stays or that answers. scale.yml drains the latter."""
    names = (*cluster.wanted, *cluster.inventory.workers, *(h.name for h in cluster.seen if h.pki.node_name))
    owned = set(map(cluster.node_name, names))
    return [node for node in cluster.api.nodes.values() if node.control_plane and node.name not in owned]


def _match_nodes(cluster: Cluster, source: Source) -> Step | None:
    """Which Nodes the backup has shows only once it is restored, so the step is always planned."""
    if not source.path or ("match_nodes", "") in cluster.done:
        return None
    planes = [node for node in cluster.api.nodes.values() if node.control_plane]
    tainted, timeout = not planes or any(node.tainted for node in planes), cluster.settings.timeout
    calls = [
        Call(name, ops.LabelNode(cluster.node_name(name), tainted, timeout)) for name in cluster.control_plane
    ]
    strays = stray_nodes(cluster)
    for name in cluster.inventory.remove:
        node = cluster.node_of(name)
        # The inventory may have known only a name for it, and scale.yml will not find its Node any more.
        if node in strays and node and node.addresses and cluster.address(name) not in node.addresses:
            calls += hosts.leave_hook(cluster, name, node.addresses[0], node.name)
    if strays:
        calls.append(Call(cluster.control_plane[0], ops.DeleteSilentNodes([n.name for n in strays])))
    title = "Label the control-plane Nodes that the backup lacks, and delete those that are gone"
    return Step("match_nodes", "", title, "hosts may have been replaced since", [calls], may_stop=False)


RULES = (
    _fetch_tool,
    _check,
    _adopt_keys,
    hosts.withdraw,
    hosts.begin,
    _stop_control_planes,
    _stop_members,
    _bootstrap,
    _rejoin,
    hosts.start_control_planes,
    hosts.require_service,
    hosts.restart_kubelets,
    _match_nodes,
    hosts.finish,
)
