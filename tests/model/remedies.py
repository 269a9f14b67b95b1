"""The invariants and the goal of remediate.yml. A remedy that has begun is held to those of scale.yml."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from . import goals, invariants
from .situation import Situation
from .state import Move
from .world import API, PLANE, World


def is_ill(world: World, name: str) -> bool:
    machine = world.machines[name]
    joined = machine.pods or machine.data
    silent = (machine.data or machine.has_etcd) and machine.data not in [v.id for v in world.live_voters]
    away = machine.pods and not (name in world.serving and all(map(machine.runs, PLANE)))
    return bool(not machine.up or not joined or silent or away or "joining" in machine.marks)


def needs_remedy(asked: Situation, world: World, name: str) -> bool:
    """It is unhealthy, or has only one of the two parts that it is listed for."""
    scaling, machine = _as_scaling(asked, world), world.machines[name]
    lacks_member = name in scaling.wanted_members and not machine.data
    lacks_plane = name in scaling.wanted_planes and API not in machine.pods
    return is_ill(world, name) or lacks_member or lacks_plane


def is_beyond_restart(world: World, name: str) -> bool:
    """Nobody can know that without having tried."""
    return bool(name and world.machines[name].broken - world.machines[name].hung)


def replaced(world: World) -> set[str]:
    return {entry.get("replaces", "") for entry in _entries(world).values()}


def broken_by(asked: Situation, move: Move) -> Iterator[str]:
    yield from invariants.broken_by(_as_scaling(asked, move.before), move)


def misjudged(asked: Situation, move: Move) -> Iterator[str]:
    scaling, before, patient = _as_scaling(asked, move.before), move.before, move.step.subject
    yield from invariants.misjudged(scaling, move)
    yield from goals.misjudged(scaling, move)
    if move.step.kind == "begin_remedy":
        # A port that does not answer is an failure. SSH that does not is none.
        silent = move.blind in (("member", patient), ("api", patient))
        if not (needs_remedy(asked, before, patient) or silent):
            yield f"2: a remedy begins on {patient}, which is well"
        if sum(entry["active"] for entry in _entries(move.after).values()) > 1:
            yield "5: two remedies are under way"


def obstacles(asked: Situation, world: World) -> Iterator[str]:
    scaling = _as_scaling(asked, world)
    dead = [name for name in sorted(scaling.wanted) if not world.machines[name].up]
    unused = [
        world.machines[name] for name in asked.spares if name not in (*scaling.wanted, *scaling.leaving)
    ]
    if world.margin < 0 or not world.serving:
        yield "quorum or the API is lost"
    yield from (f"{name} has no SSH" for name in scaling.wanted if not world.machines[name].ssh)
    if not any(m.up and not (m.data or m.has_etcd) for m in unused):
        yield from (f"{name} is dead, and no spare is free" for name in dead)
        for name in scaling.wanted_planes if not world.stacked or len(world.voters) == 1 else ():
            if world.machines[name].broken - world.machines[name].hung - {"etcd"}:
                yield f"{name} can be neither repaired nor rebuilt, and no spare is free"
    stricken = {*dead, *(name for name in scaling.wanted if _has_lost_member(world, name))}
    if len(stricken) > 1 and not any(_restart_would_help(world, name) for name in stricken):
        yield "nothing joins or leaves while another host or member is down"


def shortfalls(asked: Situation, world: World) -> Iterator[str]:
    scaling = _as_scaling(asked, world)
    yield from goals.shortfalls(scaling, world)
    if any(map(_is_unfinished, _entries(world).values())):
        yield "not so: no attempt is open"
    if (len(scaling.wanted_members), len(scaling.wanted_planes)) != (
        len(asked.wanted_members),
        len(asked.wanted_planes),
    ):
        yield "not so: the cluster has its size"


def _has_lost_member(world: World, name: str) -> bool:
    return any(voter.address == world.machines[name].address for voter in world.down)


def _restart_would_help(world: World, name: str) -> bool:
    machine = world.machines[name]
    return bool(machine.up and machine.data) and not is_beyond_restart(world, name)


def _entries(world: World) -> dict[str, dict[str, Any]]:
    return dict(json.loads(world.ledger).get("hosts", {}))


def _as_scaling(asked: Situation, world: World) -> Situation:
    """The same job as an operator would ask it of scale.yml, after the remedies that have begun."""
    entries = _entries(world)
    heirs = {
        entry["replaces"]: name
        for name, entry in entries.items()
        if entry.get("replaces") and name not in asked.wanted and _is_in_force(world, name, entry)
    }

    def heir(name: str) -> str:
        return heir(heirs[name]) if name in heirs else name

    rebuilt = tuple(e["member"] for e in entries.values() if e.get("member") and e["remedy"] == "rebuild")
    # A host that was reinstalled, and then died, has only its address in common with its member.
    orphans = tuple(m.id for name in heirs if (m := world.member_at(world.machines[name].address)))
    return replace(
        asked,
        world=world,
        control_plane=list(map(heir, asked.control_plane)),
        etcd=list(map(heir, asked.etcd)),
        leaving=list(heirs),
        settings=replace(asked.settings, remove_members=(*rebuilt, *orphans)),
    )


def _is_in_force(world: World, spare: str, entry: dict[str, Any]) -> bool:
    """A replacement lapses if its attempt is over, the old host is still in, and no spare is."""

    def is_in(name: str) -> bool:
        return bool(world.member_at(world.machines[name].address)) or name in world.serving

    heirs = [(name, each) for name, each in _entries(world).items() if each.get("replaces") == spare]
    under_way = any(_is_unfinished(each) or is_in(name) for name, each in [(spare, entry), *heirs])
    return under_way or not is_in(entry["replaces"])


def _is_unfinished(entry: dict[str, Any]) -> bool:
    return bool(entry["active"] or entry.get("paused"))
