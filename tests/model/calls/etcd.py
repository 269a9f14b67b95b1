"""Membership and snapshots, with the checks of the etcd modules and of etcd itself."""

from __future__ import annotations

from plugins.module_utils._contract import operations as ops
from plugins.plugin_utils._plan import flows

from .. import etcd_rules, guards
from ..world import Machine, Member, Snapshot, World, host, peer_url
from .registry import handles, require


def _all_voters_serve(world: World) -> bool:
    return all(voter.healthy for voter in guards.etcd(world).voters)


def _require_quorum(world: World, machine: Machine) -> None:
    require(guards.reads_etcd(world, machine), "no voter with a leader answers")


@handles(flows.AddLearner, on=lambda op: op.voter)
def add_learner(world: World, machine: Machine, op: flows.AddLearner) -> None:
    _require_quorum(world, machine)
    present = world.member_at(host(op.peer_urls[0]))
    require(all(each.name != op.name for each in world.members if each != present), "the name is taken")
    if not present:
        refusal = etcd_rules.add_learner(world, host(op.peer_urls[0]), machine.version("etcd"))
        require(not refusal, refusal)
        require(not world.alarm and _all_voters_serve(world), "there is an alarm, or a voter is down")
        world.added += 1
        world.members += (Member(f"f{world.added:02}", "", host(op.peer_urls[0]), learner=True),)


@handles(flows.AddLearner)
def start_member(world: World, machine: Machine, op: flows.AddLearner) -> None:
    require(not machine.data, "the data directory is not empty")
    require("etcd" in machine.parked or machine.unit == "parked", "it has no parked settings")
    require(world.stacked or world.etcd_pods or "etcd" in dict(machine.programs), "etcd is not installed")
    machine.listening = False
    machine.unmark("member")
    if world.stacked:
        machine.parked, machine.kubelet = machine.parked - {"etcd"}, True
    else:
        machine.unit = "active"
    machine.initial_cluster = ",".join(f"{m.name or op.name}={peer_url(m.address)}" for m in world.members)
    member = world.member_at(machine.address)
    if member and not member.name and machine.open and machine.runs("etcd"):
        machine.data, machine.cluster_id = member.id, world.cluster_id
        world.swap(member, member._replace(name=machine.member_name))


@handles(ops.BlockLearnerPort)
def shield(world: World, machine: Machine, op: ops.BlockLearnerPort) -> None:
    require(not world.stacked and host(op.client_url) == machine.address, "it is not this host's port")


@handles(flows.Promote)
def promote(world: World, machine: Machine, op: flows.Promote) -> None:
    asked = [m for m in world.machines.values() if m.up and m.address in map(host, op.endpoints)]
    _require_quorum(world, asked[0] if asked else machine)
    member = world.member_at(host(op.peer_urls[0]))
    require(member, "no member has that peer URL")
    if member and member.learner:
        require(_all_voters_serve(world), "a voter is down")
        require(member in world.running, "the learner does not catch up")
        world.swap(member, member._replace(learner=False))


@handles(flows.RemoveMember)
def remove_member(world: World, machine: Machine, op: flows.RemoveMember) -> None:
    _require_quorum(world, machine)
    member = next(
        (m for m in world.members if m.id == op.member_id or peer_url(m.address) in op.peer_urls), None
    )
    if not member:
        return
    live = [voter.id for voter in world.live_voters if voter != member]
    if not member.learner:
        require(not op.only_learner, "it is a voter")
        facts = guards.etcd(world)
        require(facts.keeps_majority_without(member.id), "no healthy majority would be left")
        require(not facts.is_removed_out_of_turn(member.id), "it is alive while another voter is down")
        require(not etcd_rules.remove(world, member), "etcd refuses it")
    if world.leader == member.id:
        world.leader = max(live, key=lambda each: each in op.prefer_leaders)
    world.swap(member)


@handles(ops.TakeBackup)
def take_snapshot(world: World, machine: Machine, op: ops.TakeBackup) -> None:
    reachable = {machine.address, *world.stores(machine)} & {voter.address for voter in world.live_voters}
    require(reachable and world.leader, "no healthy voter to back up")
    machine.snapshots += (Snapshot(tuple(op.members), reason=op.reason, run=machine.lock),)


@handles(ops.SetEtcdSettings)
def set_etcd_settings(world: World, machine: Machine, op: ops.SetEtcdSettings) -> None:
    require(machine.unit == "active" and not world.etcd_pods, "it has no unit")
    machine.initial_cluster = op.settings["initial-cluster"]
