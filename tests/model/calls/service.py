"""Taking API servers out of service and back, and the load balancer's hooks."""

from __future__ import annotations

from plugins.module_utils._contract import operations as ops
from plugins.module_utils._contract.safety import Stop
from plugins.plugin_utils._plan import flows

from .. import guards
from ..world import API, Machine, World
from .registry import handles, require, require_api


def require_another(world: World, machine: Machine) -> bool:
    """The module's own check before it stops an API server. True if that is the only one."""
    verdict = guards.may_stop_apiserver(world, machine)
    require(verdict is not Stop.UNSAFE, "no other API server is known to serve")
    return verdict is Stop.OUTAGE


@handles(flows.Hook, on=lambda op: "")
def hook(world: World, machine: None, op: flows.Hook) -> None:
    address = {op.facts["address"]}
    world.backends = world.backends - address if "before" in op.path else world.backends | address


@handles(ops.SetMarkers)
def mark(world: World, machine: Machine, op: ops.SetMarkers) -> None:
    for name in op.drop:
        machine.unmark(name)
    machine.mark(*op.put)


def pass_gate(world: World, machine: Machine, op: object = None) -> None:
    require_api(world, machine)
    machine.pending -= {API}


@handles(ops.Resume)
def unpark(world: World, machine: Machine, op: object = None) -> None:
    machine.kubelet |= bool(machine.pods)
    machine.unit = "active" if machine.unit == "paused" else machine.unit
    machine.note(*sorted(machine.parked))
    machine.pending, machine.parked = machine.pending | machine.parked, frozenset()


@handles(ops.Resume)
def pass_gates(world: World, machine: Machine, op: object = None) -> None:
    if API in machine.pending:
        require_api(world, machine)
    require(all(map(machine.runs, machine.pending)), "a component does not start")
    machine.pending = frozenset()


@handles(ops.AwaitServing)
def await_serving(world: World, machine: Machine, op: object = None) -> None:
    require_api(world, machine)


@handles(ops.StopSecondCluster)
def stop_second_apiserver(world: World, machine: Machine, op: ops.StopSecondCluster) -> None:
    require(not machine.data or machine.cluster_id != op.ours, "its member is of the cluster that stays")
    machine.mark("leaving")
    machine.parked |= machine.pods & {API}


@handles(ops.StopSecondCluster)
def stop_second_member(world: World, machine: Machine, op: object = None) -> None:
    machine.parked, machine.unit = machine.pods, machine.unit and "parked"
