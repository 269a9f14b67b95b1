"""Draining a Node, and the pods that would be lost by it."""

from collections.abc import Collection, Iterator

from ...module_utils._contract import evictions, operations as ops
from ...module_utils._contract.observation import Node
from .._cluster.cluster import Cluster
from .._plan.flows import Call
from .._words import listing

_MOST_NAMED = 50


def call(cluster: Cluster, server: str, node: Node) -> Call:
    return Call(server, ops.Drain([node.name], cluster.settings.drain_timeout, _accepted(cluster)))


def is_possible(cluster: Cluster, node: Node) -> bool:
    """A lone node's pods have nowhere to go, and those of a dead kubelet cannot be stopped."""
    return len(cluster.api.nodes) > 1 and node.ready


def refusals(cluster: Cluster, nodes: Collection[str]) -> Iterator[str]:
    for kind, pods in _losses(cluster, nodes):
        what, variable = evictions.KINDS[kind]
        if kind not in _accepted(cluster):
            yield (
                f"Pods {what} would be deleted for good, which `kubectl drain` refuses too: {pods}. Move or "
                f"delete them, or consent with {variable}=true."
            )


def warnings(cluster: Cluster, nodes: Collection[str]) -> Iterator[str]:
    for kind, pods in _losses(cluster, nodes):
        yield f"Pods {evictions.KINDS[kind][0]} are lost with this run: {pods}."


def _losses(cluster: Cluster, nodes: Collection[str]) -> Iterator[tuple[str, str]]:
    """By the latest look. A server that could not list the pods says so among its errors."""
    hosts = cluster.observed.hosts.values()
    told = next((host.answers.drain_losses for host in hosts if host.answers.drain_losses is not None), {})
    found = {node: told[node] for node in nodes if node in told}
    for kind in evictions.KINDS:
        if pods := evictions.named(found, kind):
            yield kind, listing(pods, _MOST_NAMED)


def _accepted(cluster: Cluster) -> list[str]:
    consents = {
        evictions.NO_CONTROLLER: cluster.settings.drain_force,
        evictions.EMPTY_DIR: cluster.settings.drain_delete_emptydir_data,
    }
    return [kind for kind, given in consents.items() if given]
