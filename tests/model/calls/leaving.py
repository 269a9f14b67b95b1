"""Draining, stopping and cleaning a host, and making the others forget it."""

from __future__ import annotations

from ..world import API, PLANE, Machine, World, host
from .registry import handles, require, require_api
from .service import require_another


@handles("apiserver/cluster:drain")
def drain(world: World, machine: Machine, nodes: list[str], timeout: float, accepted: list[str]) -> None:
    require_api(world, machine)
    for name in nodes:
        require(any(m.node_name == name and m.up for m in world.machines.values()), "its pods do not stop")
        for own in (each for each in world.machines.values() if each.node_name == name):
            require(all(kind in accepted for _pod, kind in own.workloads), "the drain would lose a pod")
            own.workloads = frozenset()
        world.nodes[name] = world.nodes[name]._replace(cordoned=True)


@handles("apiserver/cluster:uncordon")
def uncordon(world: World, machine: Machine, nodes: list[str]) -> None:
    require_api(world, machine)
    for name in world.nodes.keys() & nodes:
        world.nodes[name] = world.nodes[name]._replace(cordoned=False)


@handles("apiserver/cluster:delete_node")
def delete_node(world: World, machine: Machine, node: str) -> None:
    require_api(world, machine)
    world.nodes.pop(node, None)


@handles("apiserver/cluster:follow_membership")
def follow_membership(
    world: World, machine: Machine, departed: list[str], server: str, etcd_endpoints: list[str]
) -> None:
    require_api(world, machine)
    world.etcd_endpoints = tuple(etcd_endpoints) or world.etcd_endpoints
    world.cert_names = tuple(name for name in world.cert_names if name not in departed)
    world.published = server if host(world.published) in departed else world.published


@handles("node/change:repoint_kubeconfigs")
def rewrite_kubeconfig(world: World, machine: Machine, files: list[str], server: str, **_: object) -> None:
    if "kubelet.conf" in files:
        machine.mark("repointing kubelet.conf")
        machine.server = server


@handles("node/change:repoint_kubeconfigs")
def restart_kubelet(world: World, machine: Machine, **_: object) -> None:
    machine.unmark("repointing")
    world.register(machine)


@handles("node/change:stop_control_plane")
def stop_controllers(world: World, machine: Machine, timeout: float) -> None:
    require(not require_another(world, machine), "it is the only API server")
    machine.parked |= machine.pods & (PLANE - {API})


@handles("node/change:stop_control_plane")
def stop_apiserver(world: World, machine: Machine, timeout: float) -> None:
    machine.parked |= machine.pods & {API}


@handles("node/change:clean")
def stop_pods(world: World, machine: Machine, kubernetes: bool, **_: object) -> None:
    machine.listening = False
    if kubernetes:
        machine.mark("leaving")
        machine.workloads = frozenset()
        machine.parked, machine.kubelet, machine.server, machine.node_name = machine.pods, False, "", ""


@handles("node/change:clean")
def move_data_aside(world: World, machine: Machine, member: bool, **_: object) -> None:
    if member:
        machine.parked |= machine.pods & {"etcd"}
        machine.data = machine.unit = machine.initial_cluster = machine.member_name = ""
        machine.broken -= {"etcd"}


@handles("node/change:clean")
def move_files_aside(world: World, machine: Machine, kubernetes: bool, **_: object) -> None:
    if kubernetes:
        machine.pods = machine.parked = machine.pending = machine.broken = frozenset()
        machine.etcd_servers = machine.recorded = ()
    counts = {mark for mark in machine.marks if mark.startswith("first")}
    machine.unmark("" if kubernetes else "member")
    machine.marks |= counts
