"""The keys with which API servers encrypt Secrets, and invariant 13 for them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from plugins.module_utils._contract.encryption import ACCEPTING_FILE, ACCEPTING_PREFIX, FLAG

from .world import API, Machine, World


def path_of(machine: Machine) -> str:
    flag = dict(machine.flags).get((API, FLAG), "")
    return ACCEPTING_FILE if flag.startswith(ACCEPTING_PREFIX) else flag


def load(world: World, machine: Machine) -> None:
    """A server reads its file when it starts, and is taken to write a Secret at once."""
    machine.encrypts_by = dict(machine.files).get(path_of(machine), "")
    world.stored |= {_keys(machine)[0]}


def unreadable(world: World) -> Iterator[str]:
    for name, machine in world.machines.items():
        for kind, key, _ in world.stored - set(_keys(machine)) if machine.runs(API) else ():
            yield f"13: the API server on {name} cannot read what was stored with {kind} {key}"


def prefixes(world: World) -> list[str]:
    return sorted(f"{kind}:v1:{name}" if name else kind for kind, name, _ in world.stored)


def _keys(machine: Machine) -> list[tuple[str, str, str]]:
    """Read without the collection's code."""
    providers: list[dict[str, Any]] = [{"identity": {}}]
    if machine.encrypts_by:
        providers = json.loads(machine.encrypts_by)["resources"][0]["providers"]
    return [
        (kind, key["name"], key["secret"])
        for provider in providers
        for kind, body in provider.items()
        for key in body.get("keys", [{"name": "", "secret": ""}])
    ]
