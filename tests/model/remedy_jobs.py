"""The jobs of remediate.yml that the exhaustive check explores. Each has a spare."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator

from .drive import until
from .jobs import Job
from .mending_stories import ETCD, NOW, SCHEDULER, hung, remediate
from .situation import LAYOUTS, Situation, cluster
from .world import API

# Makes the host of that member unhealthy, or else an API server's.
Illness = Callable[[Situation, int], Situation]


def _plane(asked: Situation, number: int) -> str:
    return asked.control_plane[(number - 1) % len(asked.control_plane)]


OF_THE_PLANE: dict[str, Illness] = {
    "a hung scheduler": lambda asked, n: hung(asked, _plane(asked, n)),
    "a hung API server": lambda asked, n: hung(asked, _plane(asked, n), frozenset({API})),
    "a scheduler that no restart repairs": lambda asked, n: asked.machine(_plane(asked, n), broken=SCHEDULER),
}
OF_THE_MEMBER: dict[str, Illness] = {
    "a stopped kubelet": lambda asked, n: asked.machine(_plane(asked, n), kubelet=False),
    "a hung member": lambda asked, n: hung(asked, asked.host(n), ETCD),
    "a corrupt member": lambda asked, n: asked.machine(asked.host(n), broken=ETCD, crashing=ETCD),
    "a reinstalled host": lambda asked, n: asked.reinstall(n),
    "a dead host": lambda asked, n: asked.kill(n),
}


def _start(layout: str, size: int) -> Situation:
    made = remediate(layout, size).hooks()
    return made.spare(made.host(9))


def _learner(layout: str, size: int) -> Situation:
    """A join to that size died before the promotion. Like every member's, its address is listed."""
    growing = cluster(layout, size - 1).add(size).hooks().facts(clock=NOW)
    growing.variables(growing.host(size), address=growing.world.machines[growing.host(size)].address)
    cut = until(growing, f"start_member on {growing.host(size)}").spare(growing.host(9))
    return cut.play("remediate", remediation_enabled=True, remediation_after=0)


def every(layout: str, size: int) -> Iterator[Job]:
    illnesses = OF_THE_PLANE | (OF_THE_MEMBER if size > 2 else {})
    jobs = {name: strike(_start(layout, size), 1) for name, strike in illnesses.items()}
    jobs["nothing"] = _start(layout, size)
    if size > 1:
        jobs["a learner"] = _learner(layout, size)
        jobs["a stuck learner"] = (made := _learner(layout, size)).machine(made.host(size), broken=ETCD)
    if size == 3:
        jobs["a dead host and a hung scheduler"] = hung(_start(layout, size).kill(1), "cp2")
    if size == 5:
        jobs["a dead host and a hung member"] = hung(made := _start(layout, size).kill(1), made.host(2), ETCD)
    if layout == "external" and size < 4:
        jobs["a dead API server's host"] = _start(layout, size).machine("cp1", up=False)
    return ((f"{layout} {size}: remediate {name}", job) for name, job in jobs.items())


def sample(seed: int, most: int = 7) -> Job:
    """Up to two hosts are unhealthy at once, within etcd's margin."""
    dice = random.Random(f"remediate {seed}")
    layout, size = dice.choice(LAYOUTS), dice.randint(3, most)
    made, said = remediate(layout, size), []
    made.spare(*map(made.host, range(8, 8 + dice.randint(1, 2))))
    for name in made.spares:
        made.variables(name, address=made.world.machines[name].address)
    for count, number in enumerate(dice.sample(range(1, size + 1), dice.randint(1, 2)), 1):
        illnesses = OF_THE_PLANE | (OF_THE_MEMBER if count <= (size - 1) // 2 else {})
        name = dice.choice(list(illnesses))
        illnesses[name](made, number)
        said.append(f"{name} ({number})")
    if dice.random() < 0.5:
        made.hooks()
    return f"seed {seed}, {layout} {size}: remediate {' and '.join(said)}", made
