"""The goal of maintain.yml: each host has been out of service once, for the operator's tasks and a reboot."""

import posixpath
from dataclasses import replace

from ...module_utils._contract import operations as ops
from ...module_utils._contract.markers import MAINTAINING
from ...module_utils._contract.observation import Node
from .._cluster.cluster import Cluster
from .._input.inventory import Inventory
from .._input.settings import Settings
from .._plan import flows
from .._plan.flows import Call
from .._plan.steps import Plan, Step, unroll
from .._words import listing
from . import batches, drains, events, rolling, service, unfinished
from .preflight import health_errors
from .rounds import Round

_KIND, _FINISH = "maintain", "finish_maintenance"


def workers_to_observe(inventory: Inventory, settings: Settings) -> list[str]:
    return [name for name in inventory.workers if inventory.includes(name) and name not in inventory.core]


def questions(settings: Settings) -> ops.Questions:
    return {"drain": True}


def plan(cluster: Cluster) -> Plan:
    settings, workers = cluster.settings, workers_to_observe(cluster.inventory, cluster.settings)
    if not settings.maintenance_tasks and settings.reboot != "always":
        return Plan(
            refusals=["Nothing was asked for. Set quorate_maintenance_tasks, or quorate_reboot=always."]
        )
    first = unfinished.first_things(cluster) or unfinished.python_packages(cluster, workers)
    if first:
        return first
    left = _left(cluster)
    drained = [node.name for node in (_drained(cluster, name) for name in left) if node]
    reasons = [*rolling.membership_is_settled(cluster), *health_errors(cluster)]
    reasons += batches.unseen(cluster, workers, "leave it out with --limit")
    if not _round(cluster).hosts:
        reasons.append("No host of the cluster is within --limit. Widen it.")
    reasons = reasons or list(drains.refusals(cluster, drained))
    if reasons:
        return Plan(refusals=reasons)
    result = unroll(cluster, [_control_plane, _workers, _finish])
    said = [*_round(cluster).warnings(), *drains.warnings(cluster, drained)]
    return replace(
        result, warnings=[*said, *rolling.advice(cluster, [step for step in result.steps if step.undo])]
    )


def _round(cluster: Cluster) -> Round:
    settings = cluster.settings
    hosts = [
        *filter(cluster.inventory.includes, cluster.wanted),
        *workers_to_observe(cluster.inventory, settings),
    ]
    return Round(cluster, _KIND, (posixpath.basename(settings.maintenance_tasks), settings.reboot), hosts)


def _left(cluster: Cluster) -> list[str]:
    """One that an earlier run has begun comes first, and etcd's leader last."""
    turns = _round(cluster)
    done = {name for kind, subject in cluster.done if kind == _KIND for name in subject.split()}
    left = [] if (_FINISH, "") in cluster.done else turns.hosts
    leader = next((name for name in cluster.voting() if cluster.leads(name)), "")
    return sorted(
        (name for name in left if name not in done and not turns.is_done(name)),
        key=lambda name: (MAINTAINING not in cluster.host(name).markers, name == leader),
    )


def _control_plane(cluster: Cluster) -> Step | None:
    left = _left(cluster)
    for name in [name for name in left[:1] if MAINTAINING in cluster.host(name).markers] or left:
        if name not in cluster.wanted:
            continue
        is_member, serves = name in cluster.etcd_hosts, name in cluster.control_plane
        events.require_margin(cluster, [name], whole=True)
        notice = rolling.outage(cluster, name, member=is_member, apiserver=serves)
        undo = [Call(name, ops.EndMaintenance(*service.gate(cluster)))]
        undo += service.back_in_service(cluster, name) if serves else []
        step = _step(cluster, _round(cluster), [name], "the control plane")
        undone = "Its control plane runs again. Its Node stays cordoned until a run has passed."
        return replace(step, undo=undo, notice=notice, pauses_voter=is_member, undone=undone)
    return None


def _workers(cluster: Cluster) -> list[Step]:
    """A batch that an earlier run has begun goes alone, since the control plane may be next."""
    left, turns = _left(cluster), _round(cluster)
    if any(name in cluster.wanted for name in left):
        left = [
            name for name in left if MAINTAINING in cluster.host(name).markers and name not in cluster.wanted
        ]
    return [_step(cluster, turns, names, "workers") for names in batches.of(cluster, left)]


def _step(cluster: Cluster, turns: Round, names: list[str], group: str) -> Step:
    settings = cluster.settings
    reboot = {"always": "reboot", "if_required": "reboot if required"}.get(settings.reboot)
    work = [
        "drain" * any(_drained(cluster, name) for name in names),
        "stop the control plane" * (group != "workers"),
        settings.maintenance_tasks and f"run {posixpath.basename(settings.maintenance_tasks)}",
        reboot,
    ]
    title = f"Maintain {listing(names)}: {listing(filter(None, work))}"
    sequences = [_calls(cluster, turns, name) for name in names]
    return Step(
        _KIND, " ".join(names), title, "it was asked for", sequences, canary=(f"maintain {group}", names[0])
    )


def _calls(cluster: Cluster, turns: Round, name: str) -> list[Call]:
    """The first is on the host itself, which makes that its lane."""
    settings, host, node = cluster.settings, cluster.host(name), _drained(cluster, name)
    server = next((each for each in cluster.serving() if each != name), name)
    is_core = name in cluster.wanted
    # Before the reboot again, in case the tasks have started something.
    stop = [Call(name, ops.StopForMaintenance(settings.allow_outage, settings.timeout))] * is_core
    reboot = flows.Reboot(ops.AskReboot(settings.reboot != "always"), settings.reboot_timeout)
    work = [
        *(
            [*stop, Call(name, flows.RunTasks(settings.maintenance_tasks))]
            if settings.maintenance_tasks
            else ()
        ),
        *([*stop, Call(name, reboot)] if settings.reboot != "never" else ()),
        *[Call(name, ops.EndMaintenance(*service.gate(cluster)))] * is_core,
    ]
    node_name, _was_ready = batches.node_of(cluster, name)
    # A cluster without a network plugin has no Ready Node.
    ready = any(each.ready for each in cluster.api.nodes.values())
    back = [
        Call(name, ops.AwaitNode(node_name, ready, settings.timeout, 0)),
        Call(server, ops.Uncordon([node_name])),
    ]
    host.markers.pop(MAINTAINING, None)
    return [
        Call(name, ops.SetMarkers(put=[MAINTAINING])),
        *([drains.call(cluster, server, node)] if node else ()),
        *(service.out_of_service(cluster, name, work) if name in cluster.control_plane else work),
        *(back if node_name else ()),
        turns.note(name, drop=[MAINTAINING]),
    ]


def _drained(cluster: Cluster, name: str) -> Node | None:
    node = cluster.node_of(name) if cluster.host(name).kubelet.running else None
    return node if node and drains.is_possible(cluster, node) else None


def _finish(cluster: Cluster) -> Step | None:
    calls = _round(cluster).end()
    title, reason = "Note that the maintenance is over", "the next run starts anew"
    return Step(_FINISH, "", title, reason, [calls], is_quiet=True) if calls else None
