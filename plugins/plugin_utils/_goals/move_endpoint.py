"""The goal of move_endpoint.yml: the cluster and its nodes find the API at quorate_endpoint."""

from collections.abc import Iterator
from dataclasses import replace

from ...module_utils._contract import operations as ops
from ...module_utils._contract.addresses import endpoint_url, host_of, is_loopback
from .._cluster.cluster import Cluster
from .._input.settings import Settings
from .._plan.steps import Plan, Step, unroll
from .._words import listing
from . import endpoint, renewal, unfinished

# On a control-plane node, kubeadm points these at that node's own server on purpose.
_LOCAL = ("controller-manager.conf", "scheduler.conf", "kubelet.conf")


def questions(settings: Settings) -> ops.Questions:
    return {"endpoint": settings.endpoint}


def plan(cluster: Cluster) -> Plan:
    if not cluster.settings.endpoint:
        return Plan(refusals=["Set quorate_endpoint to the name or address that leads to the API servers."])
    cluster = unfinished.as_it_runs(cluster)
    packages = unfinished.python_packages(cluster, cluster.inventory.workers)
    if packages:
        return packages
    naming = replace(cluster.settings, apiserver_names=(host_of(cluster.settings.endpoint),), renew_within=0)
    dead = cluster.inventory.remove
    members = [member.id for member in map(cluster.member_of, dead) if member]
    first = renewal.plan(replace(cluster, settings=naming), [*dead, *members])
    reasons = [*first.refusals, *_refusals(cluster)]
    if reasons or first.partial:
        return Plan(refusals=reasons) if reasons else first
    rest = unroll(cluster, [_repoint, _record])
    return replace(first, steps=[*first.steps, *rest.steps])


def _refusals(cluster: Cluster) -> Iterator[str]:
    wanted = cluster.settings.endpoint
    if is_loopback(host_of(wanted)):
        yield f"{wanted} is loopback, at which a node that joins finds nothing. Give another address."
    unseen = [name for name in cluster.inventory.workers if not cluster.host(name).seen]
    if unseen:
        yield (
            f"{listing(unseen)} could not be inspected, and would keep the old endpoint. Bring it back, or "
            "take it out of the group kube_node."
        )
    cut_off = [
        host for _name, host in sorted(cluster.observed.hosts.items()) if host.answers.wanted_endpoint_problem
    ]
    if cut_off:
        yield (
            f"{listing(host.name for host in cut_off)}: no API server of this cluster answers at {wanted} "
            f"({cut_off[0].answers.wanted_endpoint_problem}). Make it lead to them, and pass TLS through."
        )


def _is_old(cluster: Cluster, server: str, nodes: set[str]) -> bool:
    was_endpoint = cluster.api.endpoint and server == endpoint_url(cluster.api.endpoint)
    return server != endpoint_url(cluster.settings.endpoint) and bool(
        was_endpoint or host_of(server) in nodes
    )


def _node_names(cluster: Cluster) -> set[str]:
    return set().union(*map(cluster.names, (*cluster.control_plane, *cluster.inventory.remove)))


def _repoint(cluster: Cluster) -> list[Step]:
    steps, nodes, new = [], _node_names(cluster), endpoint_url(cluster.settings.endpoint)
    for name in (*cluster.control_plane, *cluster.inventory.workers):
        files = [
            file
            for file, server in cluster.host(name).pki.kubeconfigs.items()
            if _is_old(cluster, server, nodes)
            and not (file in _LOCAL and host_of(server) in cluster.names(name))
        ]
        steps.append(endpoint.repoint(cluster, name, files, new, "they name the old endpoint, or one node"))
    return list(filter(None, steps))


def _record(cluster: Cluster) -> Step | None:
    api, nodes = cluster.api, _node_names(cluster)
    published = [
        record for record, server in api.published_servers.items() if _is_old(cluster, server, nodes)
    ]
    is_recorded = api.endpoint and endpoint_url(api.endpoint) == endpoint_url(cluster.settings.endpoint)
    if is_recorded and not published:
        return None
    return endpoint.move(cluster, cluster.settings.endpoint, published, "for nodes that join later")
