"""Getting kubeadm, the kubelet, kubectl and etcd onto a host."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ...module_utils._host.installers.staging import STAGING
from .._cluster import Cluster
from .._steps import Call, Refusal, listing


def lacking(cluster: Cluster, name: str, wanted: Mapping[str, str]) -> dict[str, str]:
    host = cluster.host(name)
    wrapped = [h.name for h in cluster.seen if h.etcd and h.etcd.in_docker] if "etcd" in wanted else []
    if wrapped:
        raise Refusal(
            f"{listing(wrapped)}: etcd runs in Docker, where members are neither added nor upgraded. "
            "Have Kubespray move it to etcd_deployment_type: host first."
        )
    return {p: v for p, v in wanted.items() if host.programs.get(p) != v or host.install_interrupted}


def describe(programs: Mapping[str, str]) -> str:
    return listing(f"{program} {version}" for program, version in programs.items())


def fetch(cluster: Cluster, name: str, programs: Mapping[str, str]) -> list[Call]:
    return [*_copies(cluster, name, programs), _call(cluster, name, "fetch", programs=dict(programs))]


def install(cluster: Cluster, name: str, programs: Mapping[str, str], *, fetched: bool = False) -> list[Call]:
    call = _call(cluster, name, "install", programs=dict(programs), bin_dir=cluster.bin_dir(name))
    return [call] if fetched else [*_copies(cluster, name, programs), call]


def files(
    cluster: Cluster, name: str, programs: Mapping[str, str], place: Path = STAGING
) -> list[dict[str, str]]:
    """What the controller must copy to the host before these can be fetched."""
    settings = cluster.settings
    if programs and settings.install_method == "none":
        raise Refusal(
            f"{name} needs {describe(programs)}, but quorate_install_method is none. "
            "Install that yourself, or choose another method."
        )
    if not programs or settings.install_method != "directory":
        return []
    if not settings.install_directory:
        raise Refusal("quorate_install_method is directory, so set quorate_install_directory too.")
    homes = {p: f"{'etcd' if p == 'etcd' else 'kubernetes'}-{version}/" for p, version in programs.items()}
    absent = [
        home + p
        for p, home in homes.items()
        if cluster.offered is not None and home + p not in cluster.offered
    ]
    if absent:
        raise Refusal(
            f"{name} needs {describe(programs)}, but {settings.install_directory} has no {listing(absent)}. "
            "Put that there, or ask for a version that it has."
        )
    return [
        # etcd's companions come with it.
        {
            "from": f"{settings.install_directory}/{home}{p * (p != 'etcd')}",
            "to": f"{place}/{p}-{programs[p]}/",
        }
        for p, home in homes.items()
    ]


def sourced(cluster: Cluster, action: str, params: Mapping[str, object]) -> dict[str, object]:
    """The arguments of a call that may fetch."""
    settings = cluster.settings
    source = {"method": settings.install_method, "checksums": dict(settings.install_checksums)}
    # URLs may carry credentials.
    secrets = {"urls": dict(settings.install_urls), "repository": settings.package_repository}
    return {"action": action, "params": {**params, **source}, "secrets": secrets}


def _copies(cluster: Cluster, name: str, programs: Mapping[str, str]) -> list[Call]:
    copied = files(cluster, name, programs)
    return [Call("node/stage", name, {"files": copied})] if copied else []


def _call(cluster: Cluster, name: str, action: str, **params: object) -> Call:
    return Call("node/install", name, sourced(cluster, action, params))
