"""A canary for any goal: the first host to get a change is watched before the others get it."""

from dataclasses import replace

from ...module_utils._contract import operations as ops
from ...module_utils._contract.markers import SOAKING
from .._cluster.cluster import Cluster
from .._plan.flows import Call
from .._plan.steps import Plan, Step
from .._words import span

KIND = "soak"


def added(cluster: Cluster, plan: Plan) -> Plan:
    """A progress marker has the next run begin with a soak that was cut short, or has failed."""
    if (
        not cluster.settings.soak
        or not plan.steps
        or plan.steps[0].is_preliminary
        or plan.steps[0].is_inquiry
    ):
        return plan
    canaries = [step.canary for step in plan.steps if step.canary]
    last = dict(canaries)
    owed = {
        what: host.name
        for host in cluster.observed.hosts.values()
        for what in last
        if f"{SOAKING} {what}" in host.markers and (what, host.name) not in canaries
    }
    watched = {*owed, *(what for kind, what in cluster.done if kind == KIND)}
    margin = {"voters": len(cluster.etcd.voters), "margin": cluster.etcd.margin}
    steps = [_soak(cluster, what, host, **margin) for what, host in owed.items()]
    for step in plan.steps:
        what, host = step.canary or ("", "")
        if not what or what in watched or last[what] == host:
            steps.append(step)
            continue
        watched.add(what)
        first, *others = step.sequences
        marked = [Call(host, ops.SetMarkers(put=[f"{SOAKING} {what}"])), *first]
        steps += [
            replace(step, sequences=[marked, *others]),
            _soak(cluster, what, host, step.voters, step.margin),
        ]
    return replace(plan, steps=steps)


def _soak(cluster: Cluster, what: str, host: str, voters: int, margin: int) -> Step:
    calls = [[Call(host, ops.Soak(f"{SOAKING} {what}", cluster.settings.soak))]]
    title, reason = (
        f"Watch {host} for {span(cluster.settings.soak)}",
        "it has the change, and the others follow",
    )
    return Step(KIND, what, title, reason, calls, voters=voters, margin=margin, margin_during=margin)
