"""The goal of scale.yml: the members and control-plane nodes are those of the inventory."""

from __future__ import annotations

from collections.abc import Callable, Collection

from ..._cluster import Cluster
from ..._conditions.model import Condition
from ..._inventory import Inventory
from ..._settings import Settings
from ..._steps import Plan, Step, unroll
from .. import unfinished
from . import advertised, changes, followers, joins, leavings, preparation, proxies
from .refusals import refusals, warnings


def workers_to_observe(inventory: Inventory, settings: Settings) -> tuple[str, ...]:
    """A worker's kubelet may name a node that leaves."""
    return inventory.workers if inventory.remove or settings.remove_members else ()


def plan(
    cluster: Cluster, tolerates: Callable[[Condition], bool] = lambda _: False, stopped: Collection[str] = ()
) -> Plan:
    """What is parked on a host that leaves, or on one of `stopped`, is not brought back."""
    going = [each.host or "" for each in changes.departures(cluster)]
    first = unfinished.first_things(cluster, exempt=[*going, *stopped])
    if not first and (going or changes.new_control_planes(cluster)):
        first = unfinished.python_packages(cluster, proxies.dependants(cluster))
    if first:
        return first
    mended = advertised.mended(cluster)
    reasons = refusals(mended, tolerates)
    return Plan(refusals=reasons) if reasons else unroll(cluster, RULES, warnings(mended))


def _start_stacked_control_plane(cluster: Cluster) -> Step | None:
    """With external etcd it waits for the last member, so that it starts with the final list."""
    return joins.start_control_plane(cluster) if cluster.stacked else None


def _uncordon(cluster: Cluster) -> Step | None:
    going = {each.host for each in changes.departures(cluster)}
    return unfinished.uncordon(cluster, [name for name in cluster.wanted if name not in going])


# In order of precedence.
RULES = (
    advertised.readdress,
    advertised.unrecord,
    joins.drop_dead_learner,
    followers.move_endpoint,
    leavings.clean,
    preparation.install,
    preparation.equip,
    preparation.check_peers,
    followers.repoint_kubeconfigs,
    followers.forget_departed,
    leavings.remove_dead,
    joins.promote,
    joins.join_member,
    _start_stacked_control_plane,
    leavings.make_way,
    joins.start_control_plane,
    proxies.add,
    followers.repoint_apiserver,
    proxies.drop,
    followers.record_endpoints,
    followers.record_members,
    leavings.remove_live,
    followers.record_initial_cluster,
    _uncordon,
)
