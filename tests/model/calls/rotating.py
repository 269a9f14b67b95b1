"""The phases of a rotation, and extending a CA."""

from __future__ import annotations

from typing import Any

from plugins.module_utils._contract import operations as ops
from plugins.plugin_utils._plan import flows

from .. import keys
from ..world import API, PLANE, Machine, World
from .registry import handles, require, require_api
from .rolling import stop_member
from .service import pass_gates, require_another, unpark

Change = ops.Rotate | ops.ExtendCa


def _set(machine: Machine, kind: str, **fields: Any) -> None:
    machine.keys = frozenset({**dict(machine.keys), kind: machine.key(kind)._replace(**fields)}.items())


def _note(machine: Machine, kind: str, phase: str) -> None:
    machine.unmark(f"rotating {kind}")
    machine.mark(f"rotating {kind} g{machine.key(kind).staged} {phase}")


@handles(ops.MakeKeys)
def make_keys(world: World, machine: Machine, op: ops.MakeKeys) -> None:
    for kind in op.kinds:
        require(keys.may_sign(world, machine, kind), "it does not have the old key")
        _set(machine, kind, staged=1 - machine.key(kind).uses, has_secret=True)
        _note(machine, kind, "stage")


def receive(world: World, machine: Machine, source: Machine, path: str) -> None:
    kind, _slash, part = path.partition("/rotation/")[2].partition("/")
    require(source.up and source.key(kind).has_secret, "the source has not staged it")
    _set(machine, kind, staged=source.key(kind).staged, has_secret=part != "public")


def _change_in(op: Any) -> Change | None:
    change = op.place if isinstance(op, flows.Renew) else op
    return change if isinstance(change, Change) else None


def pause(world: World, machine: Machine, op: Any) -> None:
    change = _change_in(op)
    assert change
    for call in op.signers if isinstance(op, flows.Renew) else ():
        signer, asked = world.machines[call.host], call.operation
        has_key = signer.key(asked.kind).has_secret if isinstance(asked, ops.SignUnderNewCa) else signer.pods
        require(signer.up and has_key, "the signer has no key")
    kinds = change.kinds if isinstance(change, ops.Rotate) else ["etcd_ca"]
    if isinstance(change, ops.Rotate) and change.phase == "drop" and keys.ENCRYPTION in kinds:
        require(world.encrypted_with == {machine.key(keys.ENCRYPTION).staged}, "an object needs the old key")
    with_member = "etcd_ca" in kinds and bool(machine.data)
    if with_member:
        stop_member(world, machine, change.allow_outage, park=False)
    if API in machine.pods:
        require_another(world, machine)
    machine.parked |= machine.pods & (PLANE | ({"etcd"} if with_member else set()))
    machine.pending |= {"etcd"} if with_member and machine.unit else set()
    machine.mark(*["extending"] * isinstance(change, ops.ExtendCa))


def write_keys(world: World, machine: Machine, op: Any) -> None:
    change = _change_in(op)
    if isinstance(change, ops.ExtendCa):
        machine.ca_days = 3650 if isinstance(op, flows.Renew) else max(map(int, change.known))
    for kind in change.kinds if isinstance(change, ops.Rotate) else ():
        assert isinstance(change, ops.Rotate)
        own = machine.key(kind)
        require(own.staged is not None, "it does not have the new key")
        trusts = frozenset({own.staged}) if change.phase == "drop" else own.trusts | {own.staged}
        _set(machine, kind, trusts=trusts, uses=own.uses if change.phase == "accept" else own.staged)
        world.encrypted_with |= {machine.key(kind).uses} if kind == keys.ENCRYPTION else set()


def come_back(world: World, machine: Machine, op: Any) -> None:
    unpark(world, machine)


def note_phase(world: World, machine: Machine, op: Any) -> None:
    change = _change_in(op)
    pass_gates(world, machine)
    machine.unmark("extending")
    for kind in change.kinds if isinstance(change, ops.Rotate) else ():
        assert isinstance(change, ops.Rotate)
        _note(machine, kind, change.phase)


for _kind in (ops.Rotate, ops.ExtendCa, flows.Renew):
    for _part in (pause, write_keys, come_back, note_phase):
        handles(_kind, only_if=_change_in)(_part)


@handles(ops.PublishKeys)
def publish(world: World, machine: Machine, op: object = None) -> None:
    require_api(world, machine)


@handles(ops.RewriteObjects)
def rewrite(world: World, machine: Machine, op: object = None) -> None:
    require_api(world, machine)
    world.encrypted_with = frozenset({machine.key(keys.ENCRYPTION).uses})


@handles(ops.FinishRotation)
def forget_rotation(world: World, machine: Machine, op: ops.FinishRotation) -> None:
    for kind in op.kinds:
        _set(machine, kind, staged=None, has_secret=False, is_rotated=True)
        machine.unmark(f"rotating {kind}")
