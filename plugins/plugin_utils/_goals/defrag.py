"""The goal of defrag.yml: no member's database is much larger than its content, and NOSPACE is cleared."""

from dataclasses import replace

from ...module_utils._contract import operations as ops
from ...module_utils._contract.observation import Member
from .._cluster.cluster import Cluster
from .._conditions.model import Condition
from .._plan.flows import Call
from .._plan.steps import Plan, Step, unroll
from . import rolling, service, unfinished
from .preflight import health_errors

# Less than this is not worth a pause, whatever its share.
_LEAST_BYTES = 16 << 20
_FOLLOW_FROM_NOSPACE = (
    "ControllerManagerPodHealthy",
    "SchedulerPodHealthy",
    "APIServerPodHealthy",
    "EndpointHealthy",
    "Joined",
    "ConfigurationInSync",
)


def plan(cluster: Cluster) -> Plan:
    full = _is_full(cluster)
    cluster = unfinished.as_it_runs(cluster) if full or cluster.done else cluster
    # No API server can start, and so pass a gate, while etcd takes no writes.
    first = unfinished.first_things(cluster, exempt=cluster.wanted if full else ())
    if first:
        return first

    def tolerates(finding: Condition) -> bool:
        return full and (finding.reason == "AlarmNospace" or finding.type in _FOLLOW_FROM_NOSPACE)

    reasons = [*rolling.membership_is_settled(cluster), *health_errors(cluster, tolerates=tolerates)]
    result = Plan(refusals=reasons) if reasons else unroll(cluster, [_compact, _defragment, _disarm])
    return replace(result, warnings=list(rolling.advice(cluster, result.steps)))


def _is_full(cluster: Cluster) -> bool:
    return any(alarm["type"] == "NOSPACE" for alarm in cluster.etcd.alarms)


def _maintain(cluster: Cluster, kind: type[ops.Compact | ops.Disarm]) -> list[list[Call]]:
    return [[Call(cluster.voting()[0], kind(cluster.settings.timeout))]]


def _compact(cluster: Cluster) -> Step | None:
    if not _is_full(cluster) or ("compact", "") in cluster.done:
        return None
    return Step(
        "compact", "", "Compact etcd's history", "etcd is out of space", _maintain(cluster, ops.Compact)
    )


def _is_worthwhile(cluster: Cluster, member: Member) -> bool:
    size = member.db_size or 0
    unused = size - (member.db_size_in_use or size)
    return unused >= max(_LEAST_BYTES, size * cluster.settings.defrag_threshold / 100)


def _defragment(cluster: Cluster) -> Step | None:
    full = _is_full(cluster)
    for name in rolling.hosts_of(cluster, "etcd"):
        member, subject = cluster.member_of(name), f"etcd on {name}"
        if (
            not member
            or ("defragment", subject) in cluster.done
            or not (full or _is_worthwhile(cluster, member))
        ):
            continue
        stops_api = cluster.stacked and not full
        notice = "" if full else rolling.outage(cluster, name, member=True, apiserver=stops_api)
        operation = ops.Defragment(stops_api, full or cluster.settings.allow_outage, *service.gate(cluster))
        reason = f"{(member.db_size_in_use or 0) >> 20} of its {(member.db_size or 0) >> 20} MiB are in use"
        # What is in use shows only after the compaction.
        reason = "etcd is out of space" if full else reason
        step = Step("defragment", subject, f"Defragment {subject}", reason, [[Call(name, operation)]])
        step = replace(step, notice=notice, pauses_voter=True, undone=service.READMITTED)
        return service.around(cluster, name, step, stops_api=stops_api)
    return None


def _disarm(cluster: Cluster) -> Step | None:
    if not _is_full(cluster):
        return None
    cluster.etcd.alarms = [alarm for alarm in cluster.etcd.alarms if alarm["type"] != "NOSPACE"]
    return Step(
        "disarm", "", "Clear the NOSPACE alarm", "there is room again", _maintain(cluster, ops.Disarm)
    )
