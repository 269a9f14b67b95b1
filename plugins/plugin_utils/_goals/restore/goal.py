"""The goal of restore.yml: one new etcd cluster with the old data, and nothing that remembers the old one.

The hosts' progress markers say from what, and how far that has come, since the cluster cannot.
"""

from collections.abc import Iterator
from functools import partial

from ....module_utils._contract import operations as ops
from ....module_utils._contract.markers import BOOTSTRAPPING, RESTORING
from ....module_utils._contract.names import APISERVER, confirmation
from ..._cluster.cluster import Cluster
from ..._input.settings import Settings
from ..._plan.steps import Plan, Refusal, unroll
from ..._words import listing
from .. import second_cluster, unfinished, untested
from ..preflight import not_one_cluster, quorum_not_lost
from . import back, blank, fitness, forward, source as sources
from .hosts import BEGIN, FINISH


def questions(settings: Settings) -> ops.Questions:
    return {"restore": sources.path_of(settings), "restore_tool": True}


def plan(cluster: Cluster) -> Plan:
    confirmed = cluster.settings.restore_confirm == name_of(cluster)
    first = (confirmed and second_cluster.stop(cluster)) or unfinished.python_packages(cluster)
    if first:
        return first
    if not sources.has_begun(cluster) and (FINISH, "") in cluster.done:
        return Plan()
    if blank.is_called_for(cluster):
        return blank.plan(cluster)
    reasons = [*not_one_cluster(cluster), *untested.refusals(cluster), *_refusals(cluster)]
    if reasons:
        return Plan(refusals=reasons)
    try:
        source = sources.choose(cluster)
    except Refusal as refusal:
        return Plan(refusals=[str(refusal)])
    if source.id == sources.PREVIOUS:
        reasons = list(back.refusals(cluster))
    else:
        reasons = [*_other_source(cluster, source), *fitness.refusals(cluster, source)]
    if reasons:
        return Plan(refusals=reasons)
    rules = back.RULES if source.id == sources.PREVIOUS else forward.RULES
    return unroll(cluster, [partial(rule, source=source) for rule in rules], _warnings(cluster, source))


def name_of(cluster: Cluster) -> str:
    return next(
        (
            confirmation(host.pki.cluster_name, host.pki.authority)
            for host in cluster.seen
            if host.pki.authority
        ),
        "etcd",
    )


def _refusals(cluster: Cluster) -> Iterator[str]:
    settings = cluster.settings
    if not settings.restore_from and sources.has_begun(cluster):
        yield (
            f"Set quorate_restore_from to finish the restore from {listing(_under_way(cluster))}, or to "
            f"`{sources.PREVIOUS}` to go back."
        )
    elif not settings.restore_from:
        newest = [f"{host.backups[0].path} on {host.name}" for host in cluster.seen if host.backups]
        yield (
            f"Set quorate_restore_from to `{sources.SURVIVOR}`, for the most advanced member that is left, "
            "or to a backup" + (f", such as {listing(newest)}." if newest else ".")
        )
    if settings.restore_confirm != name_of(cluster):
        yield (
            f"A restore stops the cluster on {listing(host.name for host in cluster.seen)} and replaces "
            f"its data. To confirm, name it: quorate_restore_confirm={name_of(cluster)}."
        )
    if not sources.has_begun(cluster) and settings.restore_from != sources.PREVIOUS:
        yield from quorum_not_lost(cluster)
    if sources.is_fetched(settings) and not settings.backup_password:
        yield f"{settings.restore_from} is encrypted. Set quorate_backup_password."
    for host in map(cluster.host, cluster.wanted):
        if not host.seen:
            yield (
                f"{host.name} could not be inspected: {host.unseen} Bring it back or, if it is lost for "
                "good, put it in the group quorate_remove."
            )
        elif (host.name in cluster.etcd_hosts and not host.identity) or (
            host.name in cluster.control_plane and APISERVER not in host.pods
        ):
            yield (
                f"{host.name} is not set up for this cluster. Leave it out, and add it afterwards with "
                "scale.yml."
            )
        elif not host.restore:
            yield f"{host.name} could not be inspected: {' '.join(host.errors)} Repair that and run again."


def _other_source(cluster: Cluster, source: sources.Source) -> Iterator[str]:
    """A new run may start over with another source. A run never changes its own."""
    if any(kind == BEGIN and subject != source.id for kind, subject in cluster.done):
        yield f"The backup has changed during this run, and is now {source.label}. Put the first one back."
    elif _under_way(cluster, but=source) and cluster.serving():
        yield from quorum_not_lost(cluster)


def _under_way(cluster: Cluster, but: sources.Source | None = None) -> list[str]:
    """What the unfinished restore is from."""
    marked = [host for host in map(cluster.host, cluster.wanted) if RESTORING in host.markers]
    if but and sources.is_bootstrapped(cluster, but):
        return []
    labels = {
        found.label
        for h in marked
        if (found := sources.pinned(h)) and not (but and sources.is_pinned(h, but))
    }
    unnamed = any(
        not sources.pinned(h) and (not but or (BOOTSTRAPPING in h.markers and not sources.is_pinned(h, but)))
        for h in marked
    )
    return sorted(labels) or ["a source that an earlier release did not note"] * unnamed


def _warnings(cluster: Cluster, source: sources.Source) -> Iterator[str]:
    gone = [name for name in cluster.inventory.remove if not cluster.host(name).seen]
    if gone:
        yield (
            f"{listing(gone)} must not start again as it is: its old etcd could form a second cluster. Keep "
            "it off or out of the load balancer. Then run scale.yml, to delete its Node and add a "
            "replacement."
        )
    given_up = _under_way(cluster, but=source)
    if given_up:
        yield f"The unfinished restore from {listing(given_up)} is given up. What it has made is moved aside."
    yield from fitness.warnings(cluster, source)
    strays = forward.stray_nodes(cluster) if source.path and sources.is_bootstrapped(cluster, source) else []
    if strays:
        yield (
            f"The backup has brought back {listing(node.name for node in strays)}, which is the Node of no "
            "host that stays. It is deleted unless its kubelet reports."
        )
