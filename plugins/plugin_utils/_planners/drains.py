"""Draining a Node, and the pods that would be lost by it."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ...module_utils._kube import evictions
from .._cluster import Cluster
from .._picture import Node
from .._steps import Call, listing

_MOST_NAMED = 50


def call(cluster: Cluster, server: str, node: Node) -> Call:
    params = {"nodes": [node.name], "timeout": cluster.settings.drain_timeout, "accepted": _accepted(cluster)}
    return Call.private("apiserver/cluster", server, "drain", **params)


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
    hosts = cluster.picture.hosts.values()
    told = next((host.drain_losses for host in hosts if host.drain_losses is not None), {})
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
