"""Taking API servers out of service and back, and the load balancer's hooks."""

from __future__ import annotations

from collections.abc import Sequence

from plugins.module_utils._contract.safety import Stop

from .. import guards
from ..world import API, Machine, World
from .registry import handles, require, require_api


def require_another(world: World, machine: Machine) -> bool:
    """The module's own check before it stops an API server. True if that is the only one."""
    verdict = guards.may_stop_apiserver(world, machine)
    require(verdict is not Stop.UNSAFE, "no other API server is known to serve")
    return verdict is Stop.OUTAGE


@handles("apiserver/hook", on="")
def hook(world: World, machine: None, path: str, facts: dict[str, str]) -> None:
    address = {facts["address"]}
    world.backends = world.backends - address if "before" in path else world.backends | address


@handles("node/change:mark")
def mark(world: World, machine: Machine, put: Sequence[str] = (), drop: Sequence[str] = ()) -> None:
    machine.mark(*put)
    for name in drop:
        machine.unmark(name)


@handles("apiserver/restart")
def write_manifest(world: World, machine: Machine, flags: dict[str, str], **_: object) -> None:
    require(API in machine.pods, "it is no control-plane node")
    require_another(world, machine)
    machine.etcd_servers = tuple(flags["etcd-servers"].split(","))
    machine.parked, machine.pending = machine.parked - {API}, machine.pending | {API}


@handles("apiserver/restart")
def pass_gate(world: World, machine: Machine, **_: object) -> None:
    require_api(world, machine)
    machine.pending -= {API}


@handles("node/change:resume")
def unpark(world: World, machine: Machine, **_: object) -> None:
    machine.kubelet |= bool(machine.pods)
    machine.note(*sorted(machine.parked))
    machine.pending, machine.parked = machine.pending | machine.parked, frozenset()


@handles("node/change:resume")
def pass_gates(world: World, machine: Machine, **_: object) -> None:
    if API in machine.pending:
        require_api(world, machine)
    require(all(map(machine.runs, machine.pending)), "a component does not start")
    machine.pending = frozenset()


@handles("node/change:await_serving")
def await_serving(world: World, machine: Machine, **_: object) -> None:
    require_api(world, machine)


@handles("node/change:stop_second_cluster")
def stop_second_apiserver(world: World, machine: Machine, ours: str, timeout: float) -> None:
    require(not machine.data or machine.cluster_id != ours, "its member is of the cluster that stays")
    machine.mark("leaving")
    machine.parked |= machine.pods & {API}


@handles("node/change:stop_second_cluster")
def stop_second_member(world: World, machine: Machine, **_: object) -> None:
    machine.parked, machine.unit = machine.pods, machine.unit and "parked"
