"""Remediation's record, the steps of a restore, and winning back space."""

from __future__ import annotations

import json

from plugins.module_utils._contract import operations as ops
from plugins.plugin_utils._plan import flows

from .. import backups
from ..world import CLUSTER_ID, LOCAL, PLANE, Machine, Member, World, updated
from .registry import handles, require, require_api
from .rolling import stop_member
from .service import mark, pass_gates, unpark


@handles(ops.WriteLedger)
def write_ledger(world: World, machine: Machine, op: ops.WriteLedger) -> None:
    require_api(world, machine)
    world.ledger = json.dumps(op.record)


@handles(flows.RunTasks, only_if=lambda op: "patch" not in op.path)
def create_cluster(world: World, machine: Machine, op: flows.RunTasks) -> None:
    require("good" in op.path, "kubeadm init failed")


@handles(flows.FetchBackup)
def fetch_backup(world: World, machine: Machine, op: flows.FetchBackup) -> None:
    require(machine.snapshots and op.export.password, "there is nothing to encrypt, or nothing to do it with")


@handles(flows.UploadBackup)
def upload(world: World, machine: Machine, op: flows.UploadBackup) -> None:
    require(op.unpack.password, "it cannot be decrypted")
    machine.files = updated(machine.files, {f"{op.unpack.directory}/backup": op.file})


@handles(ops.CheckBackup)
def check_backup(world: World, machine: Machine, op: ops.CheckBackup) -> None:
    require(backups.digest_at(machine, op.path) == op.sha256, "it is not the backup that the plan names")


@handles(ops.EquipFromBackup)
def equip_from_backup(world: World, machine: Machine, op: ops.EquipFromBackup) -> None:
    check_backup(world, machine, ops.CheckBackup(op.path, op.sha256))
    require(
        not world.serving and "kubeadm" in dict(machine.programs), "the cluster lives, or kubeadm is missing"
    )
    machine.mark("restoring", f"rebuilding {op.sha256}")
    machine.pods = machine.parked = PLANE | {"etcd"}
    machine.node_name = machine.member_name = op.name
    machine.server, machine.etcd_servers = f"https://{world.endpoint}", (LOCAL,)


@handles(ops.StartKubelet)
def start_kubelet(world: World, machine: Machine, op: object = None) -> None:
    machine.kubelet = True
    machine.note("kubelet")


@handles(ops.ReplaceNodes)
def replace_nodes(world: World, machine: Machine, op: ops.ReplaceNodes) -> None:
    label_node(world, machine, ops.LabelNode(op.name, True, 0))
    world.nodes[op.name] = world.nodes[op.name]._replace(address=machine.address)
    delete_silent_nodes(
        world, machine, ops.DeleteSilentNodes([n for n, e in world.nodes.items() if e.control_plane])
    )


@handles(flows.VerifyBackup, on=lambda op: "")
def verify_backup(world: World, machine: None, op: flows.VerifyBackup) -> None:
    require(op.password, "it cannot be decrypted")


@handles(ops.StopForRestore)
def stop(world: World, machine: Machine, op: ops.StopForRestore) -> None:
    machine.mark("restoring")
    machine.parked |= machine.pods & ({"etcd"} if op.component == "etcd" else PLANE)
    machine.unit = "parked" if machine.unit and op.component == "etcd" else machine.unit


@handles(ops.Bootstrap)
def build(world: World, machine: Machine, op: ops.Bootstrap) -> None:
    require(not any(m.runs(each) for m in world.machines.values() for each in PLANE), "a cache would stay")
    if "restore built" not in machine.marks:
        require(op.source or machine.data, "it has no data")
        require(not machine.lacks_etcdutl or "etcd" in dict(machine.staged), "it has no etcdutl")
        if op.source:
            check_backup(world, machine, ops.CheckBackup(op.source, op.sha256))
        machine.built = backups.cluster_from(op.sha256)
    machine.mark("restore founder", "restore built")


@handles(ops.Bootstrap)
def keep_old_data(world: World, machine: Machine, op: object = None) -> None:
    if machine.built:
        forget_data(world, machine)


@handles(ops.Bootstrap)
def move_in(world: World, machine: Machine, op: object = None) -> None:
    if machine.built:
        machine.data, machine.cluster_id, machine.built = f"r{machine.built}", machine.built, ""


@handles(ops.Bootstrap)
def found(world: World, machine: Machine, op: ops.Bootstrap) -> None:
    require(all(m is machine or not m.runs("etcd") for m in world.machines.values()), "two clusters run")
    world.previous = world.previous or (world.members, frozenset(world.nodes.items()))
    world.members, world.cluster_id = (Member(machine.data, op.name, machine.address),), machine.cluster_id
    world.nodes = dict(backups.nodes_at(machine, op.source) or world.previous[1])
    machine.parked, machine.unit = machine.parked - {"etcd"}, machine.unit and "active"


@handles(ops.Bootstrap)
def note_founded(world: World, machine: Machine, op: object = None) -> None:
    require(machine.runs("etcd"), "the restored member does not start")
    mark(world, machine, ops.SetMarkers(["restore founded"], ["restore built"]))


@handles(ops.ForgetData)
def forget_data(world: World, machine: Machine, op: object = None) -> None:
    require(not machine.runs("etcd"), "etcd runs on this host")
    machine.previous = machine.previous or (machine.data, machine.cluster_id)
    machine.data = ""


@handles(ops.PutDataBack)
def put_data_back(world: World, machine: Machine, op: object = None) -> None:
    if machine.previous:
        require(not machine.runs("etcd"), "etcd runs on this host")
        (machine.data, machine.cluster_id), machine.previous = machine.previous, None


@handles(ops.StartOldMember)
def start_old_member(world: World, machine: Machine, op: object = None) -> None:
    require(not machine.previous, "it does not have its old data back")
    running = {each.cluster_id for each in world.machines.values() if each.runs("etcd")}
    require(running <= {CLUSTER_ID}, "two clusters run")
    if world.previous:
        world.members, world.nodes = world.previous[0], dict(world.previous[1])
    world.cluster_id, world.previous = CLUSTER_ID, None
    machine.parked, machine.unit = machine.parked - {"etcd"}, machine.unit and "active"


@handles(ops.LabelNode)
def label_node(world: World, machine: Machine, op: ops.LabelNode) -> None:
    require_api(world, machine)
    require(op.name in world.nodes or "kubelet" in machine.events, "a kubelet registers only as it starts")
    world.register(machine)
    world.nodes[op.name] = world.nodes[op.name]._replace(control_plane=True)


@handles(ops.DeleteSilentNodes)
def delete_silent_nodes(world: World, machine: Machine, op: ops.DeleteSilentNodes) -> None:
    require_api(world, machine)
    for name in set(op.names) - {m.node_name for m in world.machines.values() if m.up and m.kubelet}:
        world.nodes.pop(name, None)


@handles(ops.FinishRestore)
def end_way_back(world: World, machine: Machine, op: object = None) -> None:
    machine.previous = None


@handles(ops.FinishRestore)
def drop_marks(world: World, machine: Machine, op: ops.FinishRestore) -> None:
    mark(world, machine, ops.SetMarkers(drop=op.drop))


@handles(ops.Compact)
def compact(world: World, machine: Machine, op: object = None) -> None:
    require(world.voter_for(machine) and world.leader, "no voter with a leader answers")
    for each in world.machines.values():
        each.unused = max(each.unused, 50) if each.data else 0


@handles(ops.Defragment)
def pause(world: World, machine: Machine, op: ops.Defragment) -> None:
    require(machine.runs("etcd"), "it has no healthy member")
    stop_member(world, machine, op.allow_outage, op.park)


@handles(ops.Defragment)
def defragment(world: World, machine: Machine, op: object = None) -> None:
    machine.unused = 0
    unpark(world, machine)
    pass_gates(world, machine)


@handles(ops.Disarm)
def disarm(world: World, machine: Machine, op: object = None) -> None:
    require(not any(each.unused for each in world.machines.values()), "the alarm would come back")
    world.alarm = ""
