"""The goal of scale.yml: the members and control-plane nodes are those of the inventory."""

from collections.abc import Callable, Collection, Sequence

from ....module_utils._contract import operations as ops
from ....module_utils._contract.markers import REBUILDING
from ..._cluster.cluster import Cluster
from ..._conditions.model import Condition
from ..._input.inventory import Inventory
from ..._input.settings import Settings
from ..._plan.flows import Call
from ..._plan.steps import Plan, Refusal, Step, unroll
from .. import unfinished
from . import (
    advertised,
    advice,
    balancers,
    changes,
    joins,
    leavings,
    preparation,
    proxies,
    references,
    workers,
)
from .refusals import of_joining, refusals, warnings


def workers_to_observe(inventory: Inventory, settings: Settings) -> tuple[str, ...]:
    """A worker's kubelet may name a node that leaves."""
    return inventory.workers if inventory.remove or settings.remove_members or settings.join_workers else ()


def further_workers(cluster: Cluster) -> Sequence[str]:
    return [*dict.fromkeys([*proxies.workers(cluster), *workers.cordoned(cluster)])]


def questions(settings: Settings) -> ops.Questions:
    return {"drain": False}


def plan(cluster: Cluster) -> Plan:
    return advice.checked(cluster, converge(cluster))


def converge(
    cluster: Cluster, tolerates: Callable[[Condition], bool] = lambda _: False, stopped: Collection[str] = ()
) -> Plan:
    """What is parked on a host that leaves, or on one of `stopped`, is not brought back."""
    going = [each.host or "" for each in changes.departures(cluster)]
    first = unfinished.first_things(cluster, exempt=[*going, *stopped], offers=False)
    if not first and (going or changes.new_control_planes(cluster)):
        first = unfinished.python_packages(cluster, proxies.dependants(cluster))
    if not first and (joining := workers.joining(cluster)):
        first = unfinished.python_packages(cluster, joining)
    if first:
        return first
    repaired = advertised.repaired(cluster)
    reasons = refusals(repaired, tolerates)
    return Plan(refusals=reasons) if reasons else unroll(cluster, RULES, warnings(repaired))


def _require_way_back(cluster: Cluster) -> None:
    """A host that is rebuilt shows as joining only once it is out. What refuses it then must do so now."""
    taken_out = any(kind in ("remove_member", "clean") for kind, _subject in cluster.done)
    if taken_out and (reasons := of_joining(cluster)):
        raise Refusal(" ".join(dict.fromkeys(reasons)))


def _start_stacked_control_plane(cluster: Cluster) -> Step | None:
    """With external etcd it waits for the last member, so that it starts with the final list."""
    return joins.start_control_plane(cluster) if cluster.stacked else None


def _uncordon(cluster: Cluster) -> Step | None:
    going = {each.host for each in changes.departures(cluster)}
    fit = [*cluster.wanted, *workers.left_drained(cluster)]
    return unfinished.uncordon(cluster, [name for name in fit if name not in going])


def _end_rebuild(cluster: Cluster) -> Step | None:
    """The last part of a restore onto blank hosts is this goal's, whichever playbook finishes it."""
    for host in cluster.seen:
        if markers := [each for each in host.markers if each.startswith(REBUILDING)]:
            host.markers = {each: age for each, age in host.markers.items() if each not in markers}
            calls = [[Call(host.name, ops.SetMarkers(drop=markers))]]
            return Step("finish_restore", "", "Note that the restore is over", "all hosts have joined", calls)
    return None


# In order of precedence.
RULES = (
    _require_way_back,
    advertised.readdress,
    advertised.unrecord,
    joins.drop_dead_learner,
    references.move_endpoint,
    balancers.follow,
    balancers.offer,
    leavings.clean,
    preparation.install,
    preparation.equip,
    preparation.check_peers,
    references.repoint_kubeconfigs,
    references.forget_departed,
    leavings.remove_dead,
    joins.promote,
    joins.join_member,
    _start_stacked_control_plane,
    leavings.make_way,
    joins.start_control_plane,
    proxies.add,
    references.repoint_apiserver,
    proxies.drop,
    references.record_endpoints,
    references.record_members,
    leavings.remove_live,
    references.record_initial_cluster,
    _uncordon,
    workers.join,
    workers.remove,
    _end_rebuild,
)
