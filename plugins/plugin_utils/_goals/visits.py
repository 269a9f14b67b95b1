"""Steps in which a host's keys change while all that reads them is stopped."""

from collections.abc import Collection
from dataclasses import replace

from ...module_utils._contract.rotation import ETCD_CA
from .._cluster.cluster import Cluster
from .._plan.steps import Step
from . import batches, events, rolling, service

# The Node's name, whether it must be Ready, quorate_allow_outage, the time-out and the time to settle.
Terms = tuple[str, bool, bool, float, float]


def order(cluster: Cluster) -> list[str]:
    """The control-plane and etcd hosts, with etcd's leader last."""
    members = rolling.hosts_of(cluster, "etcd")
    return [*(name for name in cluster.wanted if name not in members), *members]


def terms(cluster: Cluster, name: str) -> Terms:
    return (*batches.node_of(cluster, name), cluster.settings.allow_outage, *service.gate(cluster))


def guarded(cluster: Cluster, name: str, kinds: Collection[str], step: Step) -> Step:
    """A control-plane or etcd host's step, under the rules for stopping its member and its API server."""
    is_member, serves = ETCD_CA in kinds and name in cluster.etcd_hosts, name in cluster.control_plane
    events.require_margin(cluster, [name])
    notice = rolling.outage(cluster, name, member=is_member, apiserver=serves)
    step = replace(step, notice=notice, pauses_voter=is_member, undone=service.READMITTED)
    return service.around(cluster, name, step, stops_api=serves)
