"""Maintenance, the kubelet's configuration, and a soak."""

from __future__ import annotations

from plugins.module_utils._contract import operations as ops
from plugins.plugin_utils._plan import flows

from ..world import API, PLANE, Machine, World, updated
from .registry import handles, require, require_api
from .rolling import stop_member
from .service import pass_gates, require_another, unpark


@handles(ops.StopForMaintenance)
def stop_control_plane(world: World, machine: Machine, op: ops.StopForMaintenance) -> None:
    stop_member(world, machine, op.allow_outage, park=False)
    if API in machine.live_pods:
        require_another(world, machine)
    machine.parked |= machine.pods & PLANE


@handles(ops.StopForMaintenance)
def stop_etcd(world: World, machine: Machine, op: object = None) -> None:
    machine.parked = machine.pods
    if machine.unit:
        machine.unit, machine.pending = "paused", machine.pending | {"etcd"}


def _disturb(world: World, machine: Machine) -> None:
    assert not (machine.live_pods or machine.unit == "active"), "the control plane was not stopped"
    node = world.nodes.get(machine.node_name)
    assert not node or node.cordoned or len(world.nodes) == 1, "the Node was not drained"
    machine.maintained = True


@handles(flows.RunTasks, only_if=lambda op: "patch" in op.path)
def run_tasks(world: World, machine: Machine, op: object = None) -> None:
    _disturb(world, machine)


@handles(flows.Reboot)
def reboot(world: World, machine: Machine, op: flows.Reboot) -> None:
    if not op.ask.only_if_required:
        _disturb(world, machine)
        unpark(world, machine)


handles(ops.EndMaintenance)(unpark)
handles(ops.EndMaintenance)(pass_gates)


@handles(ops.AwaitNode)
def await_node(world: World, machine: Machine, op: object = None) -> None:
    require(world.serving and machine.node_name in world.nodes, "its Node is not Ready")


@handles(ops.ChangeKubelet)
def write_kubelet_config(world: World, machine: Machine, op: ops.ChangeKubelet) -> None:
    machine.mark("configuring")
    machine.kubelet_settings = updated(machine.kubelet_settings, op.patch)


@handles(ops.ChangeKubelet)
def pass_kubelet_gate(world: World, machine: Machine, op: object = None) -> None:
    await_node(world, machine)
    machine.unmark("configuring")


@handles(ops.RecordKubelet)
def record_kubelet(world: World, machine: Machine, op: ops.RecordKubelet) -> None:
    require_api(world, machine)
    world.kubelet_settings = updated(world.kubelet_settings, op.patch)


@handles(ops.Soak)
def soak(world: World, machine: Machine, op: ops.Soak) -> None:
    require(all(map(machine.runs, machine.pods)), "a component has exited")
    machine.unmark(op.marker)
