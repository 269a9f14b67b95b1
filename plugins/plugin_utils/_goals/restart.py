"""The goal of restart.yml: each chosen component has been restarted once by this run."""

from dataclasses import replace

from .._cluster.cluster import Cluster
from .._plan.steps import Plan, Step, unroll
from . import rolling, unfinished
from .preflight import health_errors


def plan(cluster: Cluster) -> Plan:
    first = unfinished.first_things(cluster)
    if first:
        return first
    left = _left(cluster)
    reasons = [*rolling.membership_is_settled(cluster)]
    reasons += health_errors(cluster, tolerates=rolling.repaired_by_restart(cluster, left))
    if not left and not cluster.done:
        reasons.append("No host within --limit runs the chosen components. Widen the limit.")
    result = Plan(refusals=reasons) if reasons else unroll(cluster, [_restart])
    return replace(result, warnings=list(rolling.advice(cluster, result.steps)))


def _left(cluster: Cluster) -> list[tuple[str, str]]:
    left = [
        (name, component)
        for component in cluster.settings.components
        for name in rolling.hosts_of(cluster, component)
        if cluster.inventory.includes(name) and ("restart", f"{component} on {name}") not in cluster.done
    ]
    return sorted(left, key=lambda each: rolling.is_up(cluster, *each))


def _restart(cluster: Cluster) -> Step | None:
    for name, component in _left(cluster)[:1]:
        return rolling.plain_restart(cluster, name, component, "it was asked for")
    return None
