"""Invariants 14 and 15, which hold alike for every playbook."""

from __future__ import annotations

from collections.abc import Iterator

from plugins.module_utils._contract.encryption import ACCEPTING_MOUNT, FLAG

from . import drive
from .answers import rendered
from .situation import Situation
from .state import CounterExample, Move
from .world import World


def check_refusal(asked: Situation) -> str:
    """With no fault, a whole run that ends in a refusal has stopped nothing. Returns the outcome."""

    def at_work(world: World) -> set[object]:
        return {*world.live_voters, *world.serving}

    before = at_work(asked.world)
    loop, titles = drive.run(asked)
    if loop.report.outcome == "refused" and not before <= at_work(asked.world):
        raise CounterExample(f"14: after a stop, the run is refused: {loop.report.errors[0]}", titles)
    return loop.report.outcome


def unasked_changes(asked: Situation, move: Move) -> Iterator[str]:
    """A flag or a mount changes only if the step names it, or as kubeadm-config has it in an upgrade."""
    if not move.actor:
        return
    old, new = move.before.machines[move.actor], move.after.machines[move.actor]
    lost = () if asked.settings.hand_edits == "drop" else sorted(old.kubelet_settings - new.kubelet_settings)
    yield from (
        f"15: the kubelet's {field} on {move.actor} changes unasked"
        for field, _value in lost
        if field not in asked.settings.kubelet_config
    )
    if not (old.pods or old.unit) or not (new.pods or new.unit):
        return
    had, has = old.flags | old.mounts, new.flags | new.mounts
    changed = {name for (_component, name), _value in had ^ has}
    if move.step.kind == "upgrade_control_plane":
        recorded = dict(rendered(move.after) | move.after.mounts)
        changed = {name for (component, name), _value in had ^ has if (component, name) not in recorded}
        changed = set() if asked.settings.hand_edits == "drop" else changed
    # The plan shows the first phase of an encryption change as the flag that the user has asked for.
    changed -= {ACCEPTING_MOUNT, FLAG} if move.step.kind == "accept_keys" else set()
    said = " ".join([move.step.title, move.step.reason, *move.step.diff])
    yield from (f"15: {name} on {move.actor} changes unasked" for name in sorted(changed) if name not in said)
