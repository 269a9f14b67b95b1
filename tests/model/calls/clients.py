"""Changing where clients find the API: the endpoint, the workers' proxies and advertised addresses."""

from __future__ import annotations

from plugins.module_utils._contract import operations as ops

from ..world import API, Machine, World, updated
from .registry import handles, require, require_api
from .service import pass_gate, require_another


@handles(ops.MoveEndpoint)
def move_endpoint(world: World, machine: Machine, op: ops.MoveEndpoint) -> None:
    require_api(world, machine)
    require(world.answers_at(op.endpoint), "the API does not answer there")
    world.endpoint, world.published = (
        op.endpoint,
        f"https://{op.endpoint}" if op.published else world.published,
    )


@handles(ops.FollowProxy)
def rewrite_list(world: World, machine: Machine, op: ops.FollowProxy) -> None:
    require(all(name in world.serving for name in op.add), "it cannot reach an API server")
    machine.mark("reloading proxy")
    machine.proxy = tuple(sorted({*machine.proxy, *op.add.values()} - set(op.drop)))


@handles(ops.FollowProxy)
def reload_proxy(world: World, machine: Machine, op: object = None) -> None:
    require(any(world.machines[name].address in machine.proxy for name in world.serving), "it does not serve")
    machine.unmark("reloading proxy")


@handles(ops.RecordMembers)
def record_members(world: World, machine: Machine, op: ops.RecordMembers) -> None:
    machine.recorded = tuple(op.endpoints)


@handles(ops.Readdress)
def readdress(world: World, machine: Machine, op: ops.Readdress) -> None:
    require(op.address == machine.address, "that is not its address")
    require_another(world, machine)
    machine.flags = updated(machine.flags, {(API, "advertise-address"): None})
    machine.pending |= {API}


handles(ops.Readdress)(pass_gate)
