"""Draining, stopping and cleaning a host, and making the others forget it."""

from __future__ import annotations

from plugins.module_utils._contract import operations as ops

from ..world import API, PLANE, Machine, World, host
from .registry import handles, require, require_api
from .service import require_another


@handles(ops.Drain)
def drain(world: World, machine: Machine, op: ops.Drain) -> None:
    require_api(world, machine)
    for name in op.nodes:
        require(any(m.node_name == name and m.up for m in world.machines.values()), "its pods do not stop")
        for own in (each for each in world.machines.values() if each.node_name == name):
            require(all(kind in op.accepted for _pod, kind in own.workloads), "the drain would lose a pod")
            own.workloads = frozenset()
        world.nodes[name] = world.nodes[name]._replace(cordoned=True)


@handles(ops.Uncordon)
def uncordon(world: World, machine: Machine, op: ops.Uncordon) -> None:
    require_api(world, machine)
    for name in world.nodes.keys() & op.nodes:
        world.nodes[name] = world.nodes[name]._replace(cordoned=False)


@handles(ops.DeleteNode)
def delete_node(world: World, machine: Machine, op: ops.DeleteNode) -> None:
    require_api(world, machine)
    world.nodes.pop(op.node, None)


@handles(ops.FollowMembership)
def follow_membership(world: World, machine: Machine, op: ops.FollowMembership) -> None:
    require_api(world, machine)
    world.etcd_endpoints = tuple(op.etcd_endpoints) or world.etcd_endpoints
    world.cert_names = tuple(name for name in world.cert_names if name not in op.departed)
    world.published = op.server if host(world.published) in op.departed else world.published


@handles(ops.RepointKubeconfigs)
def rewrite_kubeconfig(world: World, machine: Machine, op: ops.RepointKubeconfigs) -> None:
    if "kubelet.conf" in op.files:
        machine.mark("repointing kubelet.conf")
        machine.server = op.server


@handles(ops.RepointKubeconfigs)
def restart_kubelet(world: World, machine: Machine, op: object = None) -> None:
    machine.unmark("repointing")
    world.register(machine)


@handles(ops.StopControlPlane)
def stop_controllers(world: World, machine: Machine, op: object = None) -> None:
    require(not require_another(world, machine), "it is the only API server")
    machine.parked |= machine.pods & (PLANE - {API})


@handles(ops.StopControlPlane)
def stop_apiserver(world: World, machine: Machine, op: object = None) -> None:
    machine.parked |= machine.pods & {API}


@handles(ops.Clean)
def stop_pods(world: World, machine: Machine, op: ops.Clean) -> None:
    machine.listening = False
    if op.kubernetes:
        machine.mark("leaving")
        machine.workloads = frozenset()
        machine.keepalived = machine.keepalived and ("released" if machine.in_pods else machine.keepalived)
        machine.parked, machine.kubelet, machine.server, machine.node_name = machine.pods, False, "", ""


@handles(ops.Clean)
def move_data_aside(world: World, machine: Machine, op: object = None) -> None:
    machine.parked |= machine.pods & {"etcd"}
    machine.data = machine.unit = machine.initial_cluster = machine.member_name = ""
    machine.broken -= {"etcd"}


@handles(ops.Clean)
def move_files_aside(world: World, machine: Machine, op: ops.Clean) -> None:
    if op.kubernetes:
        machine.pods = machine.parked = machine.pending = machine.broken = frozenset()
        machine.etcd_servers = machine.recorded = ()
        machine.keepalived = "" if machine.in_pods else machine.keepalived
    counts = {mark for mark in machine.marks if mark.startswith("first")}
    machine.unmark("" if op.kubernetes else "member")
    machine.marks |= counts
