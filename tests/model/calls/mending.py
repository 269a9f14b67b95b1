"""Remediation's record, the steps of a restore, and winning back space."""

from __future__ import annotations

import json
from typing import Any

from ..world import PLANE, Machine, Member, World
from .registry import handles, require, require_api
from .rolling import stop_member
from .service import pass_gates, unpark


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
def upload(world: World, machine: Machine, directory: str, password: str, **_: object) -> None:
    require(password, "it cannot be decrypted")
    machine.files |= {(f"{directory}/backup", "a backup")}


@handles("etcd_member/recover:check_backup")
def check_backup(world: World, machine: Machine, path: str) -> None:
    require(path in dict(machine.files) or machine.snapshots, "there is no such backup")


@handles("etcd_member/recover:stop")
def stop(world: World, machine: Machine, component: str, timeout: float) -> None:
    machine.mark("restoring")
    machine.parked |= machine.pods & ({"etcd"} if component == "etcd" else PLANE)
    machine.unit = "parked" if machine.unit and component == "etcd" else machine.unit


@handles("etcd_member/recover:found")
def build(world: World, machine: Machine, source: str, **_: object) -> None:
    require(source or machine.data, "it has no data")
    require(not any(m.runs(each) for m in world.machines.values() for each in PLANE), "a cache would stay")
    machine.mark("restore founder")
    machine.data, machine.cluster_id = "r1", "c2"


@handles("etcd_member/recover:found")
def found(world: World, machine: Machine, name: str, **_: object) -> None:
    require(all(m is machine or not m.runs("etcd") for m in world.machines.values()), "two clusters run")
    world.members, world.cluster_id = (Member("r1", name, machine.address),), "c2"
    machine.parked, machine.unit = machine.parked - {"etcd"}, machine.unit and "active"


@handles("etcd_member/recover:found")
def note_founded(world: World, machine: Machine, **_: object) -> None:
    machine.mark("restore founded")


@handles("etcd_member/recover:forget_data")
def forget_data(world: World, machine: Machine) -> None:
    require(not machine.runs("etcd"), "etcd runs on this host")
    machine.data = ""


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
