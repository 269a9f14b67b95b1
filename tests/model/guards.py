"""The modules' own checks. They ask the real safety functions, and know only what their host could see."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import replace

from plugins.module_utils._contract import safety
from plugins.module_utils._contract.safety import EtcdFacts, MemberFacts, State, Stop

from .observe import CLEAR, Blind, apiserver_state, survey
from .world import Machine, World

_BLIND = ContextVar("blind", default=CLEAR)


@contextlib.contextmanager
def seeing(blind: Blind) -> Iterator[None]:
    """What the observation misses, the modules miss too."""
    token = _BLIND.set(blind)
    try:
        yield
    finally:
        _BLIND.reset(token)


def etcd(world: World) -> EtcdFacts:
    """By any voter that answers, or else by the member list in the host's database."""
    silent = _BLIND.get().members(world)
    if any(voter.id not in silent for voter in world.live_voters):
        return survey(world, silent).facts()
    return EtcdFacts([MemberFacts(member.id, member.learner) for member in world.members])


def reads_etcd(world: World, machine: Machine) -> bool:
    """Whether a voter that the host is set up to ask serves it a read."""
    return bool(world.leader) and _BLIND.get().reaches_etcd(world, machine)


def may_stop_member(world: World, machine: Machine, allow_outage: bool) -> bool:
    """As `_etcd/margin.py`."""
    if not any(member.id == machine.data for member in world.running):
        return True
    facts = etcd(world)
    members = [replace(each, runs=True) if each.id == machine.data else each for each in facts.members]
    verdict = replace(facts, members=members).may_stop(machine.data, allow_outage=allow_outage)
    return verdict in (Stop.SAFE, Stop.OUTAGE)


def may_stop_apiserver(world: World, machine: Machine) -> Stop:
    """As `_pods/apiserver.py`."""
    blind = _BLIND.get()
    (name,) = (name for name, each in world.machines.items() if each is machine)
    serving = {world.machines[each].address for each in world.serving}
    answering = {world.machines[each].address for each in world.serving if not blind.hides("api", each)}
    listed = serving | {node.address for node in world.nodes.values() if node.control_plane}
    others = [State.UP if each in answering else State.UNKNOWN for each in listed - {machine.address}]
    return safety.may_stop_apiserver(apiserver_state(world, name, blind), others if answering else None)
