"""Each host's share of the cluster lock. Only a run called `crashed` lets its lock expire."""

from __future__ import annotations

from ..world import Machine, World
from .registry import handles, require


@handles("quorate/lock:await_free")
def await_free(world: World, machine: Machine, run: str, timeout: float) -> None:
    require(machine.lock in ("", run, "crashed"), "Another run is working on this cluster")
    machine.lock = machine.lock.replace("crashed", "")


@handles("quorate/lock:take")
def take(world: World, machine: Machine, run: str, owner: str, ttl: float) -> None:
    require(machine.lock in ("", run), "Another run is working on this cluster")
    machine.lock = run


@handles("quorate/lock:release")
def release(world: World, machine: Machine, run: str) -> None:
    if machine.lock == run:
        machine.lock = ""
