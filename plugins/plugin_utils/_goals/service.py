"""Taking an API server out of service and back: hooks, the floating address, and who serves meanwhile."""

from collections.abc import Sequence
from dataclasses import replace

from ...module_utils._contract import operations as ops
from ...module_utils._contract.markers import WITHDRAWN
from ...module_utils._contract.safety import State, Stop, may_stop_apiserver
from .._cluster import liveness
from .._cluster.cluster import Cluster
from .._plan import flows
from .._plan.flows import Call
from .._plan.steps import Refusal, Step
from . import endpoint, floating

JOIN, LEAVE, RESTART = "join", "leave", "restart"
# What is said after `back_in_service`, where the step's change is not rolled back.
READMITTED = "Its API server serves, and is back in the load balancer."


def hook(
    cluster: Cluster, event: str, *, before: bool, host: str, address: str, node_name: str
) -> list[Call]:
    path = cluster.settings.lb_hook_before if before else cluster.settings.lb_hook_after
    facts = {"event": event, "host": host, "address": address, "node_name": node_name}
    return [Call(host, flows.Hook(path, facts))] if path else []


def host_hook(cluster: Cluster, name: str, event: str, *, before: bool) -> list[Call]:
    address, node_name = cluster.address(name), cluster.node_name(name)
    return hook(cluster, event, before=before, host=name, address=address, node_name=node_name)


def withdraw(cluster: Cluster, name: str, event: str) -> list[Call]:
    """The marker tells the next run, if this one ends early, that the other hook is still owed."""
    marked = cluster.settings.lb_hook_after
    marker = [Call(name, ops.SetMarkers(put=[f"{WITHDRAWN} {event}"]))] if marked else []
    moves = floating.release(cluster, name, leaves=event == LEAVE)
    return [*marker, *host_hook(cluster, name, event, before=True), *moves]


def readmit(cluster: Cluster, name: str, event: str) -> list[Call]:
    """Undo `withdraw` for this event."""
    calls = host_hook(cluster, name, JOIN if event == LEAVE else event, before=False)
    calls = calls and [*calls, Call(name, ops.SetMarkers(drop=[f"{WITHDRAWN} {event}"]))]
    return [*calls, *floating.offer(cluster, name)]


def out_of_service(cluster: Cluster, name: str, calls: Sequence[Call]) -> list[Call]:
    return [*withdraw(cluster, name, RESTART), *calls, *readmit(cluster, name, RESTART)]


def back_in_service(cluster: Cluster, name: str) -> list[Call]:
    """The undo of `out_of_service`, which every step with that needs. Only a server that serves returns."""
    hooks = readmit(cluster, name, RESTART)
    proofs = [Call(name, ops.Resume(*gate(cluster))), Call(name, ops.AwaitServing(*gate(cluster)))]
    return hooks and [*proofs, *hooks]


def around(
    cluster: Cluster, name: str, step: Step, first: Sequence[Call] = (), stops_api: bool = True
) -> Step:
    """The step, with the host's API server out of service for its calls."""
    (calls,) = step.sequences
    if not stops_api:
        return replace(step, sequences=[[*first, *calls]])
    return replace(
        step, sequences=[[*first, *out_of_service(cluster, name, calls)]], undo=back_in_service(cluster, name)
    )


def outage_notice(cluster: Cluster, name: str) -> str:
    """Invariants 3 and 12, for a restart of this host's API server: nothing, an announcement or a refusal."""
    borrowed = endpoint.borrowed_address(cluster, name)
    if borrowed:
        raise Refusal(borrowed)
    own = liveness.apiserver(cluster, name)
    joined = [other for other in cluster.control_plane if not cluster.is_new(other)]
    others = [other for other in dict.fromkeys([*joined, *cluster.serving()]) if other != name]
    verdict = may_stop_apiserver(own, [liveness.apiserver(cluster, other) for other in others])
    if verdict is Stop.OUTAGE:
        return f"{name} has the only API server, so the API is away for a short time."
    if verdict is Stop.UNSAFE and own is State.UP:
        raise Refusal(f"{name} has the only API server that serves. Repair the one on {others[0]} first.")
    if verdict is Stop.UNSAFE:
        raise Refusal(
            f"The API server on {name} could not be asked, but may be the last that serves. Repair what "
            "health.yml names. If its process hangs, end that by hand."
        )
    is_moved = cluster.settings.lb_hook_before or floating.can_release(cluster, name)
    if own is State.DOWN or is_moved or not endpoint.is_served_only_by(cluster, name):
        return ""
    return (
        f"{name} holds the address of {cluster.api.endpoint}, so the API is away there until this "
        "restart ends or the address moves."
    )


def repoint(name: str, servers: Sequence[str], waits: tuple[float, float]) -> Call:
    """Restart a host's API server with these --etcd-servers. `waits` is as `gate` gives it."""
    return Call(name, flows.RestartApiServer(*waits, {"etcd-servers": [",".join(servers)]}, {}, {}, False))


def gate(cluster: Cluster) -> tuple[float, float]:
    """The time-out, and the time to settle."""
    return cluster.settings.timeout, cluster.settings.lb_settle
