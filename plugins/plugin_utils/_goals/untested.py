"""Versions that are newer than any that the collection knows."""

from collections.abc import Iterable, Iterator

from ...module_utils._contract import releases
from ...module_utils._contract.names import CONTROL_PLANE
from .._cluster.cluster import Cluster
from .._input.versions import Version
from .._words import listing

_NEWEST = {"Kubernetes": (1, max(releases.KUBERNETES)), "etcd": (3, max(releases.ETCD))}


def warnings(
    cluster: Cluster, kubernetes: Iterable[Version] = (), etcd: Iterable[Version] = ()
) -> Iterator[str]:
    """For what runs, and for these further versions."""
    pods = [(component, pod) for host in cluster.seen for component, pod in host.pods.items()]
    planes = [pod.version for component, pod in pods if component in CONTROL_PLANE]
    members = [pod.version for component, pod in pods if component == "etcd"]
    members += [h.system.binaries.get("etcd", "") for h in cluster.seen if h.etcd and "etcd" not in h.pods]
    members += [member.version for member in cluster.etcd.members]
    found: dict[str, list[object]] = {"Kubernetes": [*kubernetes, *planes], "etcd": [*etcd, *members]}
    for product, newest in _NEWEST.items():
        newer = sorted({each for each in map(Version.of, found[product]) if each and each[:2] > newest})
        if newer:
            known = ".".join(map(str, newest))
            yield f"{product} {listing(newer)} is untested: this release knows up to {known}."


def refusals(
    cluster: Cluster, kubernetes: Iterable[Version] = (), etcd: Iterable[Version] = ()
) -> Iterator[str]:
    for warning in () if cluster.settings.allow_untested else warnings(cluster, kubernetes, etcd):
        yield f"{warning} Take a later release, or go on at your own risk with quorate_allow_untested=true."
