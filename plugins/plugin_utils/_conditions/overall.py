"""All findings on a cluster."""

from collections.abc import Iterator

from .._cluster.cluster import Cluster
from .._words import listing
from . import configuration, etcd, nodes
from .model import ERROR, Check, Condition

COMPONENTS_HEALTHY = "ControlPlaneComponentsHealthy"


def findings(cluster: Cluster) -> list[Condition]:
    leaving = [
        name for name in cluster.inventory.remove if cluster.member_of(name) or cluster.host(name).pods
    ]
    of_nodes = [
        each for name in sorted({*cluster.wanted, *leaving}) for each in nodes.findings(cluster, name)
    ]
    return [
        *etcd.findings(cluster),
        *_components(cluster, of_nodes),
        _endpoint(cluster),
        *configuration.findings(cluster),
        *of_nodes,
    ]


def _components(cluster: Cluster, of_nodes: list[Condition]) -> Iterator[Condition]:
    check = Check(COMPONENTS_HEALTHY)
    kinds = {kind for component, kind in nodes.POD_CONDITIONS.items() if component != "etcd"}
    bad = [each for each in of_nodes if each.type in kinds and each.severity == ERROR]
    hosts = listing(sorted({each.host for each in bad}))
    if any(each.status == "False" for each in bad):
        yield check.error("ComponentsUnhealthy", f"Not all components are healthy on {hosts}.", "")
    elif bad:
        yield check.unknown("InspectionFailed", f"The components on {hosts} could not be inspected.", "")
    yield check.good(message=f"API servers that serve: {len(cluster.serving())}.")


def _endpoint(cluster: Cluster) -> Condition:
    check, api = Check("EndpointHealthy"), cluster.observed.api
    if not api:
        causes = " ".join(error for host in cluster.seen if host.serves for error in host.errors)
        return check.unknown("InspectionFailed", causes or "No API server serves.", "Repair one first.")
    if not api.endpoint:
        return check.good("NoEndpoint", "The cluster has no controlPlaneEndpoint.")
    if api.endpoint_problem:
        message = f"The API does not answer through {api.endpoint}: {api.endpoint_problem}."
        return check.error("EndpointUnreachable", message, "Check the load balancer and its backends.")
    return check.good()
