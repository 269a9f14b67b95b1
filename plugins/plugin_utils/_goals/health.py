"""The goal of health.yml: no step, only the conditions."""

from .._cluster.cluster import Cluster
from .._conditions import overall, overview
from .._conditions.model import summarise
from .._plan.steps import Plan
from . import backup
from .preflight import not_one_cluster


def plan(cluster: Cluster) -> Plan:
    if not cluster.inventory.core:
        return Plan(refusals=["The inventory has no host in the group kube_control_plane. List them."])
    warnings = [f"No playbook will change this cluster. {reason}" for reason in not_one_cluster(cluster)]
    warnings += backup.tool_warnings(cluster)
    return Plan(
        warnings=warnings, conditions=summarise(overall.findings(cluster)), overview=overview.of(cluster)
    )
