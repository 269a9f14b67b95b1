"""Single paths through the model, chosen by a seed."""

from __future__ import annotations

import random

from plugins.module_utils._contract import operations as ops
from plugins.plugin_utils._plan import flows

from . import faults, jobs, remedy_jobs, upgrade_jobs
from .progress import RUN_FAILED, Progress
from .situation import LAYOUTS, Situation
from .state import State

_SOURCES = (jobs, jobs, remedy_jobs, upgrade_jobs)
# How likely a fault is before a call on etcd's members, and before any other.
_NEAR_ETCD, _ELSEWHERE = 0.3, 0.02
_MOST_FAILED_RUNS = 3
_ON_ETCD = (flows.AddLearner, flows.Promote, flows.RemoveMember, ops.TakeBackup)


def sample(seed: int, budget: int = 3) -> tuple[str, list[State]]:
    """The name of a job of up to five members that changes etcd, and a path through it."""
    dice = random.Random(f"trace {seed}")
    while True:
        every = dice.choice(_SOURCES).every(dice.choice(LAYOUTS), dice.randint(1, 5))
        name, asked = dice.choice(list(every))
        if any("member" in step.kind or "etcd on" in step.subject for step in asked.plan().steps):
            return name, walk(asked, dice, budget)


def walk(asked: Situation, dice: random.Random, budget: int) -> list[State]:
    """Up to that many faults strike. When no run gets further, the hosts that died come back."""
    progress, path = Progress(asked), [State(asked.world, budget)]
    while True:
        state = path[-1]
        near = state.parts and isinstance(state.parts[0].call.operation, _ON_ETCD)
        if state.faults and dice.random() < (_NEAR_ETCD if near else _ELSEWHERE):
            # The death of a host is what etcd notices most.
            kind = dice.choice([*faults.KINDS, faults.host_dies_or_returns])
            path += dice.sample(struck := list(kind(state)), min(1, len(struck)))
        elif state.trace.count(RUN_FAILED) > _MOST_FAILED_RUNS:
            return path
        elif following := progress.next(state) or _healed(asked, state):
            path.append(following)
        else:
            return path


def _healed(asked: Situation, state: State) -> State | None:
    world = state.world.copy()
    down = [
        name for name, machine in world.machines.items() if not machine.up and asked.world.machines[name].up
    ]
    if not down and not state.misled:
        return None
    world.revive(*down)
    return State(world, state.faults, (*state.trace, f"FAULT HEALS: {', '.join(down) or 'all is known'}"))
