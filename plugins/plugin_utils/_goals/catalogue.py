"""What each playbook asks of the loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...module_utils._contract import operations as ops
from .._cluster.cluster import Cluster
from .._input.inventory import Inventory
from .._input.settings import Settings
from .._plan.steps import Plan
from . import backup, defrag, health, maintain, move_endpoint, renewal, restart, soak, verify_backup
from .reconfigure import goal as reconfigure
from .remediate import goal as remediate
from .restore import goal as restore
from .rotate import goal as rotate
from .scale import goal as scale
from .upgrade import goal as upgrade


@dataclass(frozen=True)
class Goal:
    plan: Callable[[Cluster], Plan]
    # Hosts beyond the control plane and etcd. They are observed at the start, and after a step on them.
    workers: Callable[[Inventory, Settings], Sequence[str]] = lambda inventory, settings: ()
    # What the hosts are asked beyond the usual.
    questions: Callable[[Settings], ops.Questions] = lambda settings: {}
    # Workers that are needed only in some clusters, which the first observation tells.
    further_workers: Callable[[Cluster], Sequence[str]] = lambda cluster: ()
    # Whether that question costs too much to repeat once the plan is under way.
    asks_drain_once: bool = False
    with_pem: bool = False
    with_spares: bool = False
    honours_limit: bool = False
    read_only: bool = False
    # Whether the user's tasks run on the hosts. Each is then a lane, so that it has its own variables.
    runs_users_tasks: bool = False
    # Whether it works on the controller alone, and contacts no host.
    is_local: bool = False

    def plan_for(self, cluster: Cluster) -> Plan:
        return soak.added(cluster, self.plan(cluster))

    def questions_for(self, inventory: Inventory, settings: Settings) -> ops.Questions:
        asked = self.questions(settings)
        return {**asked, "drain": True} if "drain" in asked and inventory.leaving_workers else asked


GOALS = {
    "scale": Goal(scale.plan, scale.workers_to_observe, scale.questions, scale.further_workers),
    "move_endpoint": Goal(
        move_endpoint.plan, lambda inventory, _: inventory.workers, move_endpoint.questions, with_pem=True
    ),
    "upgrade": Goal(
        upgrade.plan, upgrade.workers_to_observe, upgrade.questions, asks_drain_once=True, honours_limit=True
    ),
    "reconfigure": Goal(reconfigure.plan, reconfigure.workers_to_observe, reconfigure.questions),
    "maintain": Goal(
        maintain.plan,
        maintain.workers_to_observe,
        maintain.questions,
        asks_drain_once=True,
        honours_limit=True,
        runs_users_tasks=True,
    ),
    "rotate": Goal(rotate.plan, rotate.workers_to_observe, rotate.questions),
    "verify_backup": Goal(verify_backup.plan, is_local=True),
    "restart": Goal(restart.plan, honours_limit=True),
    "renew_certs": Goal(renewal.plan, lambda inventory, _: inventory.workers, with_pem=True),
    "health": Goal(health.plan, questions=backup.questions, read_only=True),
    "remediate": Goal(
        remediate.plan, questions=remediate.questions, further_workers=remediate.workers, with_spares=True
    ),
    "backup": Goal(backup.plan, questions=backup.questions),
    "restore": Goal(restore.plan, lambda inventory, _: inventory.workers, restore.questions),
    "defrag": Goal(defrag.plan),
}
