"""The jobs of scale.yml that the exhaustive check explores. In each, the goal can be reached."""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import replace

from .drive import interruptions
from .situation import LAYOUTS, Situation, cluster

Job = tuple[str, Situation]


def every(layout: str, size: int) -> Iterator[Job]:
    """Each kind of change to a cluster of that size."""

    def start() -> Situation:
        made = cluster(layout, size).hooks()
        first = made.world.machines["cp1"].address
        return made.facts(published=f"https://{first}:6443", cert_names=(first,))

    new = size + 1
    jobs = {"add one": start().add(new), "replace a live one": start().add(new).remove(1)}
    if size in (1, 3):
        jobs["add two"] = start().add(new, new + 1)
    if size > 1:
        jobs["remove one"] = start().remove(1)
        jobs["rebuild a live one in place"] = start().ask("a1")
    if size > 2:
        jobs["remove two"] = start().remove(1, size)
        jobs["remove a dead one"] = start().kill(1).remove(1)
        jobs["replace a dead one"] = start().kill(1).remove(1).add(new)
        jobs["replace a reinstalled one"] = start().reinstall(1).ask("a1")
        jobs["remove by ID, with no host"] = (made := start()).kill(1).unlist(made.host(1)).ask("a1")
    if layout == "external" and size < 4:
        jobs["replace an API server"] = made = start().add_plane("cp3")
        made.leaving.append("cp1")
    if layout != "external" and size < 4:
        jobs["Kubespray, replace the first"] = cluster(layout, size).as_kubespray().add(new).remove(1)
    if layout != "external" and size == 3:
        jobs["Kubespray, replace the dead first"] = cluster(layout, 3).as_kubespray().add(4).kill(1).remove(1)
    if size == 3:
        jobs.update(_of_setups(layout))
    return ((f"{layout} {size}: {name}", job) for name, job in jobs.items())


def _of_setups(layout: str) -> Iterator[Job]:
    yield "an external CA, replace one", cluster(layout, 3).with_external_ca().add(4).remove(1)
    if layout == "external":
        yield "static pods, replace one", cluster(layout, 3).with_etcd_pods().add(4).remove(1)
        return
    yield "keepalived, replace the holder", cluster(layout, 3).with_keepalived().add(4).remove(1)
    yield "keepalived, replace the dead holder", cluster(layout, 3).with_keepalived().add(4).kill(1).remove(1)
    yield "keepalived as a service, rebuild the holder", cluster(layout, 3).with_keepalived(False).ask("a1")
    workers = (
        cluster(layout, 1).add_worker("w1").list_workers("w2", "w3").set(join_workers=True, worker_batch="2")
    )
    yield "replace a worker with two", replace(workers, leaving=["w1"])


def regrets(asked: Situation) -> Iterator[Job]:
    """The job dies at each point, and the operator then wants the hosts that there were before."""
    new = [host for host in sorted(asked.wanted) if not asked.world.machines[host].programs]
    if all(machine.up for machine in asked.world.machines.values()) and not asked.settings.remove_members:
        for part, cut in interruptions(asked):
            yield f"the operator turns back after {part}", replace(cut, leaving=new)


def sample(seed: int, most: int = 7) -> Job:
    """Several changes at once."""
    dice = random.Random(seed)
    layout, size = dice.choice(LAYOUTS), dice.randint(1, most)
    leaving = dice.sample(range(1, size + 1), dice.randint(0, min(size, 3)))
    dead = leaving[: dice.randint(0, (size - 1) // 2)]
    staying = size - len(leaving)
    # A dead member goes first, and its snapshot needs a host that stays.
    dead = dead if staying else []
    new = range(size + 1, size + 1 + dice.randint(not staying, min(2, most - staying)))
    made = cluster(layout, size, dice.randint(1, 3)).add(*new).remove(*leaving).kill(*dead)
    if dice.random() < 0.5:
        made.hooks()
    if dice.random() < 0.3:
        made.add_worker("w1", "https://10.0.0.1:6443")
    return f"seed {seed}, {layout} {size}: add {list(new)}, remove {leaving}, dead {dead}", made
