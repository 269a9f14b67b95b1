"""Moving the floating address, and the lists of keepalived and haproxy."""

from __future__ import annotations

from plugins.module_utils._contract import operations as ops

from ..world import Machine, World
from .registry import handles, require


@handles(ops.ReleaseAddress)
def release_address(world: World, machine: Machine, op: ops.ReleaseAddress) -> None:
    held, before = world.machines.get(world.holder) is machine, machine.keepalived
    machine.keepalived = "released" if before == "running" else before
    world.elect()
    if held and not world.holder:
        machine.keepalived = before
        require(False, "no other host takes the address")


@handles(ops.OfferAddress)
def offer_address(world: World, machine: Machine, op: ops.OfferAddress) -> None:
    machine.keepalived = machine.keepalived and "running"


@handles(ops.FollowBalancer)
def write_lists(world: World, machine: Machine, op: ops.FollowBalancer) -> None:
    machine.mark("reloading balancer")
    machine.backends = machine.backends.union(op.backends.values()).difference(op.drop)
    machine.peers = machine.peers.union(op.peers).difference(op.drop)


@handles(ops.FollowBalancer)
def reload_lists(world: World, machine: Machine, op: ops.FollowBalancer) -> None:
    machine.unmark("reloading balancer")
