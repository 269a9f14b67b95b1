"""Getting kubeadm, the kubelet, kubectl and etcd onto a host."""

from collections.abc import Mapping

from ...module_utils._contract import operations as ops
from ...module_utils._contract.names import STAGING_PATH
from .._cluster.cluster import Cluster
from .._plan import flows
from .._plan.flows import Call
from .._plan.steps import Refusal
from .._words import listing


def lacking(cluster: Cluster, name: str, wanted: Mapping[str, str]) -> dict[str, str]:
    host = cluster.host(name)
    wrapped = [h.name for h in cluster.seen if h.etcd and h.etcd.in_docker] if "etcd" in wanted else []
    if wrapped:
        raise Refusal(
            f"{listing(wrapped)}: etcd runs in Docker, where members are neither added nor upgraded. "
            "Have Kubespray move it to etcd_deployment_type: host first."
        )
    return {
        p: v for p, v in wanted.items() if host.system.binaries.get(p) != v or host.system.install_interrupted
    }


def describe(binaries: Mapping[str, str]) -> str:
    return listing(f"{program} {version}" for program, version in binaries.items())


def fetch(cluster: Cluster, name: str, binaries: Mapping[str, str]) -> list[Call]:
    return [*copies(cluster, name, binaries), Call(name, ops.Fetch(dict(binaries), origin(cluster)))]


def install(cluster: Cluster, name: str, binaries: Mapping[str, str], *, fetched: bool = False) -> list[Call]:
    call = Call(name, ops.Install(dict(binaries), origin(cluster), cluster.bin_dir(name)))
    return [call] if fetched else [*copies(cluster, name, binaries), call]


def copies(cluster: Cluster, name: str, binaries: Mapping[str, str], place: str = STAGING_PATH) -> list[Call]:
    """What the controller must copy to the host before these can be fetched."""
    settings = cluster.settings
    if binaries and settings.install_method == "none":
        raise Refusal(
            f"{name} needs {describe(binaries)}, but quorate_install_method is none. "
            "Install that yourself, or choose another method."
        )
    if not binaries or settings.install_method != "directory":
        return []
    if not settings.install_directory:
        raise Refusal("quorate_install_method is directory, so set quorate_install_directory too.")
    homes = {p: f"{'etcd' if p == 'etcd' else 'kubernetes'}-{version}/" for p, version in binaries.items()}
    absent = [
        home + p
        for p, home in homes.items()
        if cluster.offered is not None and home + p not in cluster.offered
    ]
    if absent:
        raise Refusal(
            f"{name} needs {describe(binaries)}, but {settings.install_directory} has no {listing(absent)}. "
            "Put that there, or ask for a version that it has."
        )
    # etcd's companions come with it.
    places = {
        f"{settings.install_directory}/{home}{p * (p != 'etcd')}": f"{place}/{p}-{binaries[p]}/"
        for p, home in homes.items()
    }
    return [Call(name, flows.CopyBinaries(places))]


def origin(cluster: Cluster) -> ops.Origin:
    given = cluster.settings
    return ops.Origin(
        method=given.install_method,
        checksums=given.install_checksums,
        urls=given.install_urls,
        repository=given.package_repository,
    )
