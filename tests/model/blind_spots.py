"""Every goal, while something that works cannot be asked (invariant 12).

A blind spot opens before any part of any call and lasts to the run's end, for planner and modules alike.
Each job also runs with a member or an API server that is down already, where a wrong guess costs most.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import replace

from plugins.plugin_utils._plan.steps import Step

from .answers import CLIENT, SERVING
from .jobs import Job
from .observe import EVERY_HOST, Blind
from .progress import Progress
from .situation import Situation, cluster
from .state import CounterExample, State
from .upgrade_stories import old
from .world import API, Snapshot, World

TITLE = "blind spots"
_MOST_MOVES = 600


def every(layout: str, size: int) -> Iterator[Job]:
    for name, asked in _goals(layout, size).items():
        yield f"{layout} {size}, {TITLE}: {name}", asked
    last = {"etcd": cluster(layout, size).host(size), API: cluster(layout, size).control_plane[-1]}
    for component, host in last.items() if size > 1 else ():
        for name, asked in _goals(layout, size).items():
            down = frozenset({component})
            title = f"{layout} {size}, {TITLE}: {name}, with {component} down on {host}"
            yield title, asked.machine(host, broken=down, hung=down)


def _goals(layout: str, size: int) -> dict[str, Situation]:
    def start() -> Situation:
        return cluster(layout, size).hooks().set(allow_outage=size == 2)

    planes, members = start().control_plane, list(map(start().host, range(1, size + 1)))
    due = frozenset({(SERVING, 10), (CLIENT, 10)})
    valid = frozenset({(SERVING, 300)})
    backed_up = start().machine(members[0], snapshots=(Snapshot(("a1",)),))
    etcd = {} if layout == "stacked" else {"etcd_version": "3.5.21"}
    return {
        "restart etcd": start().play("restart", components="etcd"),
        "restart the API servers": start().play("restart"),
        "a flag for etcd": start().play("reconfigure", etcd_args={"snapshot-count": 5000}),
        "a flag for the API servers": start().play("reconfigure", apiserver_args={"v": 4}),
        "renew": start().play("renew_certs").each(planes, certificates=due),
        "defragment": start().play("defrag").each(members, unused=80),
        "upgrade": old(layout, size, 0, allow_outage=size == 2, **etcd).hooks(),
        "replace the first": start().add(size + 1).remove(1),
        "move the endpoint": start()
        .play("move_endpoint", endpoint="new:6443")
        .each(planes, certificates=valid),
        "remediate": start().play("remediate", remediation_enabled=True, remediation_after=0),
        "back up": start().play("backup"),
        "restore": backed_up.play("restore", restore_from="/backups/1", restore_confirm="kubernetes-ca"),
        "maintain": start().play("maintain", reboot="always"),
        "rotate": start().play("rotate", rotate="etcd_ca"),
        "verify a backup": start().play("verify_backup", verify_from="/a.quorate", backup_password="secret"),
        "health": start().play("health"),
    }


def spots(world: World) -> Iterator[Blind]:
    for name, machine in world.machines.items():
        has = {"ssh": True, "member": bool(machine.data), "api": bool(machine.pods)}
        yield from (Blind(part, name) for part in has if machine.up and has[part])
    yield from (Blind("member", EVERY_HOST), Blind("api", EVERY_HOST))


def explore(asked: Situation) -> int:
    """Raises CounterExample. Returns how many states it saw."""
    run, seen = _OneRun(asked), set[Hashable]()
    for state in list(run.path(State(asked.world, 0))):
        for blind in spots(state.world):
            struck = replace(state.then(f"FAULT: {blind.part} of {blind.host} is unknown"), blind=blind)
            for following in run.path(struck):
                if following.key in seen:
                    break
                seen.add(following.key)
    return len(seen)


class _OneRun(Progress):
    """A run that remembers all its steps, as those must that leave no trace. It is free to refuse."""

    def path(self, start: State) -> Iterator[State]:
        state: State | None = start
        for _ in range(_MOST_MOVES):
            if not state:
                return
            yield state
            state = self.next(state)
            if state and not (state.parts or state.done):
                return
        raise CounterExample("the run does not end", state.trace if state else ())

    def is_hindered(self, state: State) -> bool:
        """In the model, a hung member stays so through a restore."""
        hangs = any("etcd" in machine.broken for machine in state.world.machines.values())
        return (hangs and self.asked.playbook == "restore") or super().is_hindered(state)

    def _decide(self, state: State) -> State | None:
        plan, world = self._plan(state), state.world
        said = [*plan.refusals, *(each.advice for each in plan.conditions)]
        if world.margin >= 0 and any("restore.yml" in each for each in said):
            raise CounterExample("12: a restore is advised while etcd has quorum", state.trace)
        restores = self.asked.playbook == "restore" and plan.steps and not state.done
        if world.margin >= 0 and restores and not self.asked.settings.restore_despite_quorum:
            raise CounterExample("12: a restore begins unasked while etcd has quorum", state.trace)
        return super()._decide(state) if plan.steps and not plan.refusals else None

    def _end_step(self, state: State, step: Step) -> State:
        # Without quorum no member is healthy, so such a plan cannot count those that will be again.
        after = super()._end_step(state, replace(step, voters=0) if step.margin < 0 else step)
        return after if state.undoing else replace(after, done=after.done | {step.key})
