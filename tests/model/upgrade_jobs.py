"""The jobs of upgrade-cluster.yml that the exhaustive check explores."""

from __future__ import annotations

import random
from collections.abc import Iterator
from typing import Any

from .drive import until
from .jobs import Job
from .situation import LAYOUTS, Situation
from .upgrade_stories import old, with_etcd_flags
from .world import API, KUBEADM_FLAGS


def _start(layout: str, size: int, workers: int = 0, **wish: Any) -> Situation:
    return old(layout, size, workers, **{"allow_outage": size == 2, **wish}).hooks()


def every(layout: str, size: int) -> Iterator[Job]:
    # Stacked etcd follows kubeadm's choice.
    with_etcd: dict[str, Any] = {} if layout == "stacked" else {"etcd_version": "3.5.21"}
    jobs = {
        "a minor, with etcd": _start(layout, size, 1, **with_etcd),
        "etcd alone": _start(layout, size, etcd="3.4.23", kube_version=None, etcd_version="3.5.30"),
    }
    if size == 2:
        jobs["etcd, with no consent to an outage"] = _start(layout, size, allow_outage=False, **with_etcd)
    if size in (1, 3):
        jobs["a patch release"] = _start(layout, size, 2, kube_version="1.32.9")
        jobs["through two minors"] = _start(layout, size, at="1.31.2", kube_version="1.32.3,1.33.4")
        jobs["etcd to 3.7"] = with_etcd_flags(
            _start(layout, size, kube_version=None, etcd_version="3.7.0"),
            {"experimental-memory-mlock": "true"},
        )
    if size == 3:
        edited = _start(layout, size, hand_edits="keep", keep_etcd=True)
        jobs["with a hand edit"] = edited.machine("cp2", flags=KUBEADM_FLAGS | {((API, "v"), "4")})
        cut = until(_start(layout, size), "upgrade_apiserver on cp1")
        jobs["after a failed gate"] = cut.machine("cp1", broken=frozenset({API}), hung=frozenset({API}))
    return ((f"{layout} {size}: upgrade {name}", job) for name, job in jobs.items())


def sample(seed: int, most: int = 7) -> Job:
    dice = random.Random(f"upgrade {seed}")
    layout, size, workers = dice.choice(LAYOUTS), dice.randint(1, most), dice.randint(0, 3)
    wish: dict[str, Any] = {"kube_version": dice.choice(["1.32.9", "1.33.4", None])}
    wish |= {"etcd_version": "3.5.30"} if not wish["kube_version"] or dice.random() < 0.4 else {}
    wish |= {"worker_batch": dice.choice(["1", "2", "100%"]), "allow_outage": size == 2}
    made = old(layout, size, workers, **wish)
    made.world.leader = dice.choice(made.world.voters).id
    if dice.random() < 0.5:
        made.hooks()
    versions = f"Kubernetes {wish['kube_version']}, etcd {wish.get('etcd_version')}"
    return f"seed {seed}, {layout} {size}: upgrade to {versions}, {workers} workers", made
