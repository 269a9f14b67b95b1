"""Getting kubeadm, the kubelet, kubectl and etcd onto a host."""

from __future__ import annotations

from collections.abc import Mapping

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


def _copies(cluster: Cluster, name: str, programs: Mapping[str, str]) -> list[Call]:
    settings = cluster.settings
    if settings.install_method == "none":
        raise Refusal(
            f"{name} needs {describe(programs)}, but quorate_install_method is none. "
            "Install that yourself, or choose another method."
        )
    if settings.install_method != "directory":
        return []
    if not settings.install_directory:
        raise Refusal("quorate_install_method is directory, so set quorate_install_directory too.")
    files = [
        {
            "from": f"{settings.install_directory}/"
            + (f"etcd-{version}/" if program == "etcd" else f"kubernetes-{version}/{program}"),
            "to": f"/var/lib/quorate/staged/{program}-{version}/",
        }
        for program, version in programs.items()
    ]
    return [Call("node/stage", name, {"files": files})]


def _call(cluster: Cluster, name: str, action: str, **params: object) -> Call:
    settings = cluster.settings
    source = {"method": settings.install_method, "checksums": dict(settings.install_checksums)}
    # URLs may carry credentials.
    secrets = {"urls": dict(settings.install_urls), "repository": settings.package_repository}
    return Call("node/install", name, {"action": action, "params": {**params, **source}, "secrets": secrets})
