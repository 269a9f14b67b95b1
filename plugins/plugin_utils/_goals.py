"""What each playbook asks of the loop."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ._cluster import Cluster
from ._inventory import Inventory
from ._planners.scale import goal as scale
from ._settings import Settings
from ._steps import Plan


@dataclass(frozen=True)
class Goal:
    plan: Callable[[Cluster], Plan]
    # Hosts beyond the control plane and etcd. They are observed at the start, and after a step on them.
    workers: Callable[[Inventory, Settings], Sequence[str]] = lambda inventory, settings: ()
    # What the hosts are asked beyond the usual.
    questions: Callable[[Settings], dict[str, Any]] = lambda settings: {}
    honours_limit: bool = False


GOALS = {
    "scale": Goal(scale.plan, scale.workers_to_observe),
}
