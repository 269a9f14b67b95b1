"""Workers, for the goals that change each of them in place."""

from collections.abc import Iterable, Iterator, Sequence

from .._cluster.cluster import Cluster


def of(cluster: Cluster, names: Sequence[str]) -> list[list[str]]:
    size = cluster.worker_batch
    return [list(names[start : start + size]) for start in range(0, len(names), size)]


def unseen(cluster: Cluster, names: Iterable[str], way_out: str) -> Iterator[str]:
    for host in map(cluster.host, names):
        if not host.seen or host.errors:
            cause = host.unseen or " ".join(host.errors)
            yield f"The worker {host.name} could not be inspected: {cause} Bring it back, or {way_out}."


def node_of(cluster: Cluster, name: str) -> tuple[str, bool]:
    """The name of the host's Node, if it has one, and whether that must be Ready after a change."""
    node = cluster.node_of(name) if cluster.host(name).pki.kubeconfigs else None
    return (node.name, node.ready) if node else ("", False)
