"""Who holds which key in a rotation, and invariant 13 for that."""

from __future__ import annotations

from collections.abc import Iterator

from .world import API, Machine, World

ENCRYPTION = "encryption_key"


def is_concerned(machine: Machine, kind: str) -> bool:
    return API in machine.pods or bool({"etcd_ca": machine.data, "cluster_ca": machine.node_name}.get(kind))


def may_sign(world: World, machine: Machine, kind: str) -> bool:
    """Whether it has the old private key."""
    if kind.endswith("_ca") and world.external_ca:
        return False
    return bool(machine.data) if kind == "etcd_ca" else API in machine.pods


def locked_out(world: World) -> Iterator[str]:
    for kind in {kind for machine in world.machines.values() for kind, _keys in machine.keys}:
        holders = {name: each.key(kind) for name, each in world.machines.items() if is_concerned(each, kind)}
        needed = {each.uses for each in holders.values()} | (
            world.encrypted_with if kind == ENCRYPTION else set()
        )
        for name, own in holders.items():
            if not needed <= own.trusts:
                yield f"13: {name} does not accept a {kind} that is in use"
            if own.has_secret and not may_sign(world, world.machines[name], kind):
                yield f"{name} gets a private {kind} that it did not have"
