"""Stopping the lost hosts that came back after a restore. It comes first: they take writes that are lost."""

from ...module_utils._contract import operations as ops
from .._cluster import ownership
from .._cluster.cluster import Cluster
from .._plan.flows import Call
from .._plan.steps import Plan, Step
from .._words import listing
from . import service
from .preflight import not_one_cluster


def stop(cluster: Cluster) -> Plan | None:
    """Only while our own cluster works, so that a mistaken inventory cannot stop the one that does."""
    hosts, inventory = cluster.observed.hosts, cluster.inventory
    names = [name for name in ownership.strangers(hosts, inventory) if ownership.is_in_service(hosts[name])]
    if not names or not any(voter.healthy for voter in cluster.etcd.voters) or any(not_one_cluster(cluster)):
        return None
    sequences = [
        [
            *(service.host_hook(cluster, name, service.LEAVE, before=True) if hosts[name].pods else ()),
            Call(name, ops.StopSecondCluster(cluster.etcd.cluster_id, cluster.settings.timeout)),
        ]
        for name in names
    ]
    step = Step(
        "stop_second_cluster",
        listing(names),
        f"Withdraw {listing(names)}, and stop the second cluster there",
        f"the wanted hosts have etcd cluster {cluster.etcd.cluster_id}",
        sequences,
        notice=f"What clients wrote to {listing(names)} since the restore is only in the etcd data there.",
    )
    return Plan([step], partial=True)
