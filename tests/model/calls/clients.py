"""Changing where clients find the API: the endpoint, the workers' proxies and advertised addresses."""

from __future__ import annotations

from ..world import API, Machine, World, updated
from .registry import handles, require, require_api
from .service import pass_gate, require_another


@handles("apiserver/cluster:move_endpoint")
def move_endpoint(world: World, machine: Machine, endpoint: str, published: list[str]) -> None:
    require_api(world, machine)
    require(world.answers_at(endpoint), "the API does not answer there")
    world.endpoint, world.published = endpoint, f"https://{endpoint}" if published else world.published


@handles("node/change:follow_proxy")
def rewrite_list(
    world: World, machine: Machine, add: dict[str, str], drop: list[str], timeout: float
) -> None:
    require(all(name in world.serving for name in add), "it cannot reach an API server")
    machine.mark("reloading proxy")
    machine.proxy = tuple(sorted({*machine.proxy, *add.values()} - set(drop)))


@handles("node/change:follow_proxy")
def reload_proxy(world: World, machine: Machine, **_: object) -> None:
    require(any(world.machines[name].address in machine.proxy for name in world.serving), "it does not serve")
    machine.unmark("reloading proxy")


@handles("node/change:record_members")
def record_members(world: World, machine: Machine, endpoints: list[str]) -> None:
    machine.recorded = tuple(endpoints)


@handles("node/change:readdress")
def readdress(world: World, machine: Machine, address: str, **_: object) -> None:
    require(address == machine.address, "that is not its address")
    require_another(world, machine)
    machine.flags = updated(machine.flags, {(API, "advertise-address"): None})
    machine.pending |= {API}


handles("node/change:readdress")(pass_gate)
