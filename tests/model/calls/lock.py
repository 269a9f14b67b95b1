"""Each host's share of the cluster lock. Only a run called `crashed` lets its lock expire."""

from __future__ import annotations

from plugins.module_utils._contract import operations as ops

from ..world import Machine, World
from .registry import handles, require


@handles(ops.AwaitLock)
def await_free(world: World, machine: Machine, op: ops.AwaitLock) -> None:
    require(machine.lock in ("", op.run, "crashed"), "Another run is working on this cluster")
    machine.lock = machine.lock.replace("crashed", "")


@handles(ops.TakeLock)
def take(world: World, machine: Machine, op: ops.TakeLock) -> None:
    require(machine.lock in ("", op.run), "Another run is working on this cluster")
    machine.lock = op.run


@handles(ops.ReleaseLock)
def release(world: World, machine: Machine, op: ops.ReleaseLock) -> None:
    if machine.lock == op.run:
        machine.lock = ""
