"""The condition EtcdClusterHealthy."""

from collections.abc import Iterator

from ...module_utils._contract.observation import Etcd
from ...module_utils._contract.safety import State
from .._cluster import liveness, ownership
from .._cluster.cluster import Cluster
from .._words import listing
from .model import Check, Condition

_CHECK = Check("EtcdClusterHealthy")
# etcd itself turns requests away when a member has this many entries left to apply.
_LAG_ENTRIES = 5000
_QUOTA_SHARE = 0.8
_RESTORE = "Bring the voters back or, if they are lost for good, run restore.yml."
_ASK_AGAIN = (
    "That is no proof of a lost quorum. Repair what keeps the members from being asked. Put hosts that are "
    "lost for good in the group quorate_remove, and run health.yml again."
)
_TWO_CLUSTERS = (
    "Move no data. If lost hosts have come back after a restore, put them in the group "
    "quorate_remove and run scale.yml. Otherwise list the hosts of one cluster only."
)
_ALARM_ADVICE = {
    "NOSPACE": "Run defrag.yml.",
    "CORRUPT": "Stop that member and move its data aside, run `etcdctl alarm disarm`, then remediate.yml.",
}


def findings(cluster: Cluster) -> Iterator[Condition]:
    etcd = cluster.observed.etcd
    rivals = ownership.rivals(cluster.observed.hosts, cluster.inventory)
    if rivals:
        parts = "; ".join(f"{each} on {listing(names)}" for each, names in rivals.items())
        yield _CHECK.error(
            "ClusterIdMismatch", f"More than one etcd cluster takes writes: {parts}.", _TWO_CLUSTERS
        )
        return
    yield from _second_cluster(cluster)
    if not etcd:
        errors = "; ".join(f"{host.name}: {host.survey_error}" for host in cluster.seen if host.survey_error)
        message = f"No etcd member answers ({errors or 'no host that runs one was reached'})."
        yield _CHECK.unknown("NoMemberReachable", message, quorum_advice(cluster))
        return
    yield from _quorum(cluster, etcd)
    yield from _agreement(cluster, etcd)
    yield from _membership(cluster, etcd)
    yield from alarms(etcd)
    yield from _storage(etcd)
    yield from _events(cluster)
    healthy = sum(voter.healthy for voter in etcd.voters)
    failures = "failure" if etcd.margin == 1 else "failures"
    lost = etcd.margin < 0 and liveness.quorum(cluster) is State.DOWN
    short = "quorum is lost" if lost else "the margin is unknown"
    outlook = f"it can take {etcd.margin} more {failures}" if etcd.margin >= 0 else short
    yield _CHECK.good(message=f"{healthy} of {len(etcd.voters)} voters are healthy; {outlook}.")


def quorum_advice(cluster: Cluster) -> str:
    """For a cluster in which no healthy majority was seen. Only proof of the loss leads to a restore."""
    return _RESTORE if liveness.quorum(cluster) is State.DOWN else _ASK_AGAIN


def _second_cluster(cluster: Cluster) -> Iterator[Condition]:
    hosts = cluster.observed.hosts
    names = ownership.strangers(hosts, cluster.inventory)
    live = [name for name in names if ownership.is_in_service(hosts[name])]
    ours = ownership.cluster_id(hosts, cluster.inventory) if names else ""
    if live:
        message = (
            f"A second cluster is set to run on {listing(live)}, in quorate_remove. The wanted hosts have "
            f"etcd cluster {ours}, which gets none of the writes that go there."
        )
        advice = "Run scale.yml at once: it withdraws and stops those hosts first."
        if not any(voter.healthy for voter in cluster.etcd.voters):
            advice = "If the inventory is right, power those hosts off, and then repair the wanted ones."
        yield _CHECK.error("SecondCluster", message, advice)
    elif names:
        message = f"A second cluster is stopped on {listing(names)}, in quorate_remove."
        yield _CHECK.warning("SecondCluster", message, "Run scale.yml, which moves its data aside.", *names)


def _quorum(cluster: Cluster, etcd: Etcd) -> Iterator[Condition]:
    if not etcd.leader or etcd.margin < 0:
        if liveness.quorum(cluster) is State.DOWN:
            yield _CHECK.error("NoLeader", "etcd has no leader with a healthy majority.", _RESTORE)
        else:
            yield _CHECK.unknown("QuorumUnknown", "No majority of the voters could be asked.", _ASK_AGAIN)
    for voter in etcd.voters:
        if not voter.healthy:
            yield _CHECK.error(
                "MemberUnhealthy",
                f"Voter {voter} is not healthy.",
                "Bring it back, or remove it first.",
                voter.id,
                cluster.host_of(voter) or "",
            )


def _agreement(cluster: Cluster, etcd: Etcd) -> Iterator[Condition]:
    foreign = [cluster.host(name) for name in ownership.strangers(cluster.observed.hosts, cluster.inventory)]
    explained = {etcd.cluster_id, "", *(host.data.cluster_id for host in foreign if host.data)}
    for host in cluster.seen:
        ids = {host.data.cluster_id if host.data else ""} - {etcd.cluster_id, ""}
        ids |= {host.survey.cluster_id if host.survey else ""} - explained
        if ids and host not in foreign:
            where = f" in {host.data.path}" if host.data and host.data.cluster_id in ids else ""
            yield _CHECK.error(
                "ClusterIdMismatch",
                f"{host.name} has etcd cluster {min(ids)}{where}, but the others have {etcd.cluster_id}.",
                "If it belongs to another cluster, take it out of the inventory. "
                "If nothing needs that data, stop it and move the directory away.",
                host.name,
            )
    ids = {member.id for member in etcd.members}
    for member in etcd.members:
        if member.member_ids and set(member.member_ids) != ids:
            # In a member that is down, that is only a symptom.
            report = _CHECK.error if member.healthy else _CHECK.warning
            message = f"The member list of {member} differs from the others'."
            yield report("MemberListMismatch", message, "If that lasts, rebuild that member.", member.id)


def _membership(cluster: Cluster, etcd: Etcd) -> Iterator[Condition]:
    for member in etcd.members:
        host = cluster.host_of(member)
        if not host and (runner := ownership.unread_runner(cluster.seen, member)):
            message = f"{member} runs on {runner.name}, in a way that could not be read."
            advice = (
                "Do not remove it. Run it as etcd.service or as etcd.yaml, and repair what is named for "
                "that host."
            )
            yield _CHECK.error("MemberNotUnderstood", message, advice, member.id)
        elif not host:
            yield _CHECK.error(
                "UnknownMember",
                f"{'Learner' if member.is_learner else 'Member'} {member}, at {listing(member.peer_urls)}, "
                "is run by no host of the inventory.",
                f"List its host, or remove it: scale.yml with quorate_remove_members={member.id}.",
                member.id,
            )
        elif member.is_learner:
            message = f"{member} is a learner that nobody has promoted."
            yield _CHECK.error("StuckLearner", message, "Run scale.yml or remediate.yml.", member.id, host)
    for name in cluster.etcd_hosts:
        if not cluster.member_of(name):
            report = _CHECK.error if cluster.host(name).etcd else _CHECK.warning
            yield report("NodeWithoutMember", f"{name} has no member.", "Run scale.yml.", name)


def alarms(etcd: Etcd) -> Iterator[Condition]:
    for alarm in etcd.alarms:
        advice = _ALARM_ADVICE.get(alarm["type"], "See that member's log.")
        message = f"etcd has the alarm {alarm['type']} on {etcd.member(alarm['member']) or alarm['member']}."
        yield _CHECK.error(f"Alarm{alarm['type'].title()}", message, advice)


def _storage(etcd: Etcd) -> Iterator[Condition]:
    newest = max(member.raft_index or 0 for member in etcd.members)
    for member in etcd.members:
        behind = newest - (newest if member.applied_index is None else member.applied_index)
        if behind > _LAG_ENTRIES:
            message = f"{member} is {behind} entries behind."
            report = _CHECK.error if member.healthy else _CHECK.warning
            yield report("MemberLagging", message, "Check its disk and its network.", member.id)
        if member.db_size and member.quota and member.db_size > _QUOTA_SHARE * member.quota > 0:
            message = f"The database of {member} takes {member.db_size / member.quota:.0%} of its quota."
            yield _CHECK.warning("NearQuota", message, "Run defrag.yml, or raise --quota-backend-bytes.")


def _events(cluster: Cluster) -> Iterator[Condition]:
    for events in cluster.events:
        down = listing(voter for voter in events.voters if not voter.healthy)
        if down or not events.members:
            message = f"The etcd for events is not healthy: {down or 'no member answers'}."
            yield _CHECK.warning("EventsEtcdUnhealthy", message, "Repair it by hand: no playbook changes it.")
