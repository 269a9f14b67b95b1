"""The goal of restart.yml: each chosen component has restarted once, in this run or in an unfinished one."""

from dataclasses import replace

from .._cluster.cluster import Cluster
from .._plan.steps import Plan, Step, unroll
from . import rolling, unfinished
from .preflight import health_errors
from .rounds import Round

_FINISH = "finish_restart"


def plan(cluster: Cluster) -> Plan:
    first = unfinished.first_things(cluster)
    if first:
        return first
    left = _left(cluster)
    reasons = [*rolling.membership_is_settled(cluster)]
    reasons += health_errors(cluster, tolerates=rolling.repaired_by_restart(cluster, left))
    if not _wanted(cluster):
        reasons.append("No host within --limit runs the chosen components. Widen the limit.")
    result = Plan(refusals=reasons) if reasons else unroll(cluster, [_restart, _finish])
    skipped = _round(cluster).warnings(cluster.settings.components)
    return replace(result, warnings=[*skipped, *rolling.advice(cluster, result.steps)])


def _wanted(cluster: Cluster) -> list[tuple[str, str]]:
    return [
        (name, component)
        for component in cluster.settings.components
        for name in rolling.hosts_of(cluster, component)
        if cluster.inventory.includes(name)
    ]


def _round(cluster: Cluster) -> Round:
    wanted = sorted(_wanted(cluster))
    return Round(cluster, "restart", wanted, sorted({name for name, _component in wanted}))


def _left(cluster: Cluster) -> list[tuple[str, str]]:
    """Each restart but the last leaves a marker."""
    turns = _round(cluster)
    if any(kind in ("restart", _FINISH) for kind, _subject in cluster.done) and not turns.has_markers():
        return []
    left = [
        (name, component)
        for name, component in _wanted(cluster)
        if ("restart", f"{component} on {name}") not in cluster.done and not turns.is_done(name, component)
    ]
    return sorted(left, key=lambda each: rolling.is_up(cluster, *each))


def _restart(cluster: Cluster) -> Step | None:
    left, turns = _left(cluster), _round(cluster)
    for name, component in left[:1]:
        step = rolling.plain_restart(cluster, name, component, "it was asked for")
        noting = [turns.note(name, component)] if left[1:] else turns.end()
        return replace(step, sequences=[[*step.sequences[0], *noting]])
    return None


def _finish(cluster: Cluster) -> Step | None:
    calls = _round(cluster).end()
    title, reason = "Note that all have restarted", "the next run starts anew"
    return Step(_FINISH, "", title, reason, [calls], is_quiet=True) if calls else None
