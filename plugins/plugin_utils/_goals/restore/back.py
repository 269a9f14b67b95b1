"""The way back from an unfinished restore: each member gets its old data back, and all start again."""

from collections.abc import Iterator

from ....module_utils._contract import operations as ops
from ....module_utils._contract.markers import BOOTSTRAPPED, BOOTSTRAPPING
from ....module_utils._contract.observation import Data, Etcd, Host, Member
from ..._cluster.cluster import Cluster
from ..._plan.flows import Call
from ..._plan.steps import Refusal, Step
from ..._words import listing
from .. import etcd_runtime
from . import hosts
from .source import Source, has_begun, pinned


def refusals(cluster: Cluster) -> Iterator[str]:
    members = list(map(cluster.host, cluster.etcd_hosts))
    # Its old data has no known name once the restore is being finished, or if an earlier release moved it.
    lost = any(
        BOOTSTRAPPING in host.markers
        and "previous" not in host.restore
        and (BOOTSTRAPPED in host.markers or not pinned(host))
        for host in members
    )
    if not has_begun(cluster):
        yield "No restore is unfinished, so there is nothing to go back from. To undo one, restore a backup."
    elif lost or len(_old_clusters(cluster)) > 1:
        yield (
            f"{listing(cluster.etcd_hosts)} no longer all hold the data of the previous cluster, so there is "
            "no way back. Finish the restore, or restore from another backup."
        )


def _old_cluster(host: Host) -> str:
    return str(host.restore.get("previous", host.data.cluster_id if host.data else ""))


def _old_clusters(cluster: Cluster) -> set[str]:
    return {_old_cluster(cluster.host(name)) for name in cluster.etcd_hosts} - {""}


def _replaced(cluster: Cluster) -> list[Host]:
    return [host for host in cluster.seen if "previous" in host.restore]


def _stop(cluster: Cluster, source: Source) -> Step | None:
    """If no data was replaced yet, all that runs is of the previous cluster."""
    if not _replaced(cluster):
        return None
    running = [host for host in cluster.seen if host.etcd]
    return hosts.stop_control_planes(cluster, source) or hosts.stop_members(
        cluster, running, "the restored cluster ends here"
    )


def _put_data_back(cluster: Cluster, source: Source) -> Step | None:
    replaced = _replaced(cluster)
    if not replaced:
        return None
    for host in replaced:
        old = host.restore.pop("previous")
        host.data = Data("", old, "") if old else None
    title = f"Put the old data back on {listing(host.name for host in replaced)}"
    notice = "What was written to the restored cluster is moved aside with its data."
    sequences = [[Call(host.name, ops.PutDataBack())] for host in replaced]
    return Step(
        "put_data_back", "", title, "the restore is given up", sequences, notice=notice, may_stop=False
    )


def _start_members(cluster: Cluster, source: Source) -> Step | None:
    """Also on a host that is to leave: it still has its vote."""
    ours = _old_clusters(cluster)
    stopped = [
        host
        for host in cluster.seen
        if host.identity and not host.etcd and (host.name in cluster.etcd_hosts or _old_cluster(host) in ours)
    ]
    if not stopped:
        return None
    etcd = cluster.observed.etcd = cluster.observed.etcd or Etcd("previous", [])
    for host in stopped:
        name, urls = host.identity["name"], host.identity["peer_urls"]
        host.etcd = etcd_runtime.of(cluster).local_member(name, urls)
        if not any(member.peer_urls == urls for member in etcd.members):
            etcd.members.append(Member(f"old-{name}", name, urls))
    running = {url for host in cluster.seen if host.etcd for url in host.etcd.peer_urls}
    for member in etcd.members:
        member.healthy = member.healthy or not running.isdisjoint(member.peer_urls)
    title = f"Start the old etcd on {listing(host.name for host in stopped)}"
    sequences = [[Call(host.name, ops.StartOldMember())] for host in stopped]
    return Step("start_members", "", title, "the restore stopped it", sequences, may_stop=False)


def _require_quorum(cluster: Cluster, source: Source) -> None:
    """The run waits for a refusal to lift, so this is the gate of the members."""
    if cluster.etcd.margin < 0:
        raise Refusal(
            "The previous cluster has its data back, but no quorum. Bring its other voters back and run "
            "again, or restore from `survivor` or from a backup."
        )


RULES = (
    hosts.withdraw,
    hosts.begin,
    _stop,
    _put_data_back,
    _start_members,
    _require_quorum,
    hosts.start_control_planes,
    hosts.require_service,
    hosts.restart_kubelets,
    hosts.finish,
)
