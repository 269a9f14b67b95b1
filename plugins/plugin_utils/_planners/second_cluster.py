"""Stopping the lost hosts that came back after a restore. It comes first: they take writes that are lost."""

from __future__ import annotations

from .. import _ownership
from .._cluster import Cluster
from .._preflight import not_one_cluster
from .._steps import Call, Plan, Step, listing
from . import service


def stop(cluster: Cluster) -> Plan | None:
    """Only while our own cluster works, so that a mistaken inventory cannot stop the one that does."""
    hosts, inventory = cluster.picture.hosts, cluster.inventory
    names = [name for name in _ownership.strangers(hosts, inventory) if _ownership.is_in_service(hosts[name])]
    if not names or not any(voter.healthy for voter in cluster.etcd.voters) or any(not_one_cluster(cluster)):
        return None
    params = {"ours": cluster.etcd.cluster_id, "timeout": cluster.settings.timeout}
    threads = [
        [
            *(service.host_hook(cluster, name, service.LEAVE, before=True) if hosts[name].pods else ()),
            Call.private("node/change", name, "stop_second_cluster", **params),
        ]
        for name in names
    ]
    step = Step(
        "stop_second_cluster",
        listing(names),
        f"Withdraw {listing(names)}, and stop the second cluster there",
        f"the wanted hosts have etcd cluster {cluster.etcd.cluster_id}",
        threads,
        notice=f"What clients wrote to {listing(names)} since the restore is only in the etcd data there.",
    )
    return Plan([step], partial=True)
