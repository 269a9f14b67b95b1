"""Remediation's record, the steps of a restore, and winning back space."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from .. import backups
from ..world import CLUSTER_ID, PLANE, Machine, Member, World, updated
from .registry import handles, require, require_api
from .rolling import stop_member
from .service import mark, pass_gates, unpark


@handles("apiserver/cluster:write_ledger")
def write_ledger(world: World, machine: Machine, record: dict[str, Any]) -> None:
    require_api(world, machine)
    world.ledger = json.dumps(record)


@handles("node/first")
def create_cluster(world: World, machine: Machine, path: str) -> None:
    require("good" in path, "kubeadm init failed")


@handles("etcd_member/fetch")
def fetch_backup(world: World, machine: Machine, password: str, **_: object) -> None:
    require(machine.snapshots and password, "there is nothing to encrypt, or nothing to do it with")


@handles("etcd_member/upload")
def upload(world: World, machine: Machine, file: str, directory: str, password: str) -> None:
    require(password, "it cannot be decrypted")
    machine.files = updated(machine.files, {f"{directory}/backup": file})


@handles("etcd_member/recover:check_backup")
def check_backup(world: World, machine: Machine, path: str, sha256: str) -> None:
    require(backups.digest_at(machine, path) == sha256, "it is not the backup that the plan names")


@handles("etcd_member/recover:stop")
def stop(world: World, machine: Machine, component: str, timeout: float) -> None:
    machine.mark("restoring")
    machine.parked |= machine.pods & ({"etcd"} if component == "etcd" else PLANE)
    machine.unit = "parked" if machine.unit and component == "etcd" else machine.unit


@handles("etcd_member/recover:found")
def build(world: World, machine: Machine, source: str, sha256: str, **_: object) -> None:
    require(not any(m.runs(each) for m in world.machines.values() for each in PLANE), "a cache would stay")
    if "restore built" not in machine.marks:
        require(source or machine.data, "it has no data")
        if source:
            check_backup(world, machine, source, sha256)
        machine.built = backups.cluster_from(sha256)
    machine.mark("restore founder", "restore built")


@handles("etcd_member/recover:found")
def keep_old_data(world: World, machine: Machine, **_: object) -> None:
    if machine.built:
        forget_data(world, machine)


@handles("etcd_member/recover:found")
def move_in(world: World, machine: Machine, **_: object) -> None:
    if machine.built:
        machine.data, machine.cluster_id, machine.built = f"r{machine.built}", machine.built, ""


@handles("etcd_member/recover:found")
def found(world: World, machine: Machine, name: str, source: str, **_: object) -> None:
    require(all(m is machine or not m.runs("etcd") for m in world.machines.values()), "two clusters run")
    world.previous = world.previous or (world.members, frozenset(world.nodes.items()))
    world.members, world.cluster_id = (Member(machine.data, name, machine.address),), machine.cluster_id
    world.nodes = dict(backups.nodes_at(machine, source) or world.previous[1])
    machine.parked, machine.unit = machine.parked - {"etcd"}, machine.unit and "active"


@handles("etcd_member/recover:found")
def note_founded(world: World, machine: Machine, **_: object) -> None:
    require(machine.runs("etcd"), "the restored member does not start")
    mark(world, machine, put=["restore founded"], drop=["restore built"])


@handles("etcd_member/recover:forget_data")
def forget_data(world: World, machine: Machine) -> None:
    require(not machine.runs("etcd"), "etcd runs on this host")
    machine.previous = machine.previous or (machine.data, machine.cluster_id)
    machine.data = ""


@handles("etcd_member/recover:put_data_back")
def put_data_back(world: World, machine: Machine) -> None:
    if machine.previous:
        require(not machine.runs("etcd"), "etcd runs on this host")
        (machine.data, machine.cluster_id), machine.previous = machine.previous, None


@handles("etcd_member/recover:start_member")
def start_old_member(world: World, machine: Machine) -> None:
    require(not machine.previous, "it does not have its old data back")
    running = {each.cluster_id for each in world.machines.values() if each.runs("etcd")}
    require(running <= {CLUSTER_ID}, "two clusters run")
    if world.previous:
        world.members, world.nodes = world.previous[0], dict(world.previous[1])
    world.cluster_id, world.previous = CLUSTER_ID, None
    machine.parked, machine.unit = machine.parked - {"etcd"}, machine.unit and "active"


@handles("etcd_member/recover:label_node")
def label_node(world: World, machine: Machine, name: str, tainted: bool, timeout: float) -> None:
    require_api(world, machine)
    require(name in world.nodes or "kubelet" in machine.events, "a kubelet registers only as it starts")
    world.register(machine)
    world.nodes[name] = world.nodes[name]._replace(control_plane=True)


@handles("etcd_member/recover:delete_silent_nodes")
def delete_silent_nodes(world: World, machine: Machine, names: Sequence[str]) -> None:
    require_api(world, machine)
    for name in set(names) - {m.node_name for m in world.machines.values() if m.up and m.kubelet}:
        world.nodes.pop(name, None)


@handles("etcd_member/recover:finish")
def end_way_back(world: World, machine: Machine, drop: Sequence[str]) -> None:
    machine.previous = None


@handles("etcd_member/recover:finish")
def drop_marks(world: World, machine: Machine, drop: Sequence[str]) -> None:
    mark(world, machine, drop=drop)


@handles("etcd_member/maintain:compact")
def compact(world: World, machine: Machine, timeout: float) -> None:
    require(world.voter_for(machine) and world.leader, "no voter with a leader answers")
    for each in world.machines.values():
        each.unused = max(each.unused, 50) if each.data else 0


@handles("etcd_member/maintain:defragment")
def pause(world: World, machine: Machine, park: bool, allow_outage: bool, **_: object) -> None:
    require(machine.runs("etcd"), "it has no healthy member")
    stop_member(world, machine, allow_outage, park)


@handles("etcd_member/maintain:defragment")
def defragment(world: World, machine: Machine, **_: object) -> None:
    machine.unused = 0
    unpark(world, machine)
    pass_gates(world, machine)


@handles("etcd_member/maintain:disarm")
def disarm(world: World, machine: Machine, timeout: float) -> None:
    require(not any(each.unused for each in world.machines.values()), "the alarm would come back")
    world.alarm = ""
