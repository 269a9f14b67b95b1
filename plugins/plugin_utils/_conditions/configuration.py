"""The condition ConfigurationInSync."""

from collections.abc import Iterator
from typing import Any

from ...module_utils._contract import configuration, flags as _flags
from ...module_utils._contract.addresses import in_flags
from ...module_utils._contract.names import APISERVER, COMPONENTS
from ...module_utils._contract.observation import Pod
from .._cluster.cluster import Cluster
from .._words import listing
from . import agreement
from .model import Check, Condition

_CHECK = Check("ConfigurationInSync")
# Flags that rightly differ between nodes, or are judged on their own.
_PER_NODE = {"etcd-servers", "name", "initial-cluster", "initial-cluster-state"}


def findings(cluster: Cluster) -> Iterator[Condition]:
    if not cluster.observed.api or not cluster.observed.etcd:
        yield _CHECK.unknown(
            "InspectionFailed",
            "kubeadm-config or the member list cannot be read.",
            "Repair the API or etcd first.",
        )
    joined = [host for host in cluster.seen if not cluster.is_new(host.name)]
    for component in COMPONENTS:
        pods = {host.name: host.pods[component] for host in joined if component in host.pods}
        yield from _between_nodes(cluster, component, pods)
        yield from agreement.findings(_CHECK, pods) if component == APISERVER else ()
        if cluster.observed.api:
            yield from _against_record(cluster, component, pods)
    if cluster.observed.etcd:
        yield from _etcd_servers(cluster, [host.name for host in joined if APISERVER in host.pods])
        if not cluster.stacked:
            yield from _versions("etcd", {m.name: m.version for m in cluster.etcd.members if m.version})
    pin = configuration.section(cluster.api.configuration, "etcd").get("imageTag")
    ours = pin and pin == cluster.api.our_etcd_pin
    yield _CHECK.good("InSync", f"An upgrade has pinned etcd to {pin} in kubeadm-config." if ours else "")


def _etcd_servers(cluster: Cluster, names: list[str]) -> Iterator[Condition]:
    for name in names:
        current = cluster.etcd_servers(name)
        fitting = cluster.fitting_servers(current, name, cluster.etcd.voters)
        if set(current) != set(fitting):
            message = f"--etcd-servers on {name} is {','.join(current)}, not {','.join(fitting)}."
            yield _CHECK.warning("EtcdServersDrifted", message, "Run scale.yml.", name)


def _versions(what: str, versions: dict[str, str]) -> Iterator[Condition]:
    if len(set(versions.values())) > 1:
        found = listing(f"{version} on {name}" for name, version in versions.items())
        yield _CHECK.warning("VersionsDiffer", f"{what} is {found}.", "Run upgrade-cluster.yml.")


def _between_nodes(cluster: Cluster, component: str, pods: dict[str, Pod]) -> Iterator[Condition]:
    yield from _versions(component, {name: pod.version for name, pod in pods.items()})
    general: list[dict[str, Any]] = [
        in_flags(pod.flags, _own_places(cluster, name)) for name, pod in pods.items()
    ]
    names = sorted({flag for flags in general for flag in flags} - _PER_NODE)
    differing = [f"--{flag}" for flag in names if any(f.get(flag) != general[0].get(flag) for f in general)]
    if differing:
        message = f"The nodes differ in {listing(differing)} of {component}."
        yield _CHECK.warning("FlagsDiffer", message, "Set or remove them with reconfigure.yml.")
    named = sorted({flag for pod in pods.values() for flag in pod.files})
    files = [f"--{f}" for f in named if len({pod.files[f] for pod in pods.values() if f in pod.files}) > 1]
    if files:
        message = f"The nodes differ in the file of {listing(files)} of {component}."
        yield _CHECK.warning("FilesDiffer", message, "Give it in quorate_files, and run reconfigure.yml.")


def _against_record(cluster: Cluster, component: str, pods: dict[str, Pod]) -> Iterator[Condition]:
    recorded = cluster.api.configuration
    wanted = configuration.extra_args(recorded, component)
    version = str(recorded.get("kubernetesVersion", "")).removeprefix("v")
    for name, pod in pods.items():
        differing = [f"--{flag}" for flag in _flags.differences(pod.flags, wanted)]
        if component != "etcd" and version and pod.version != version:
            differing.append("its version")
        if differing:
            message = f"{component} on {name} differs from kubeadm-config in {listing(differing)}."
            advice = "Bring them together with reconfigure.yml or upgrade-cluster.yml."
            yield _CHECK.warning("DiffersFromKubeadmConfig", message, advice, name)


def _own_places(cluster: Cluster, name: str) -> dict[str, str]:
    return dict.fromkeys(
        [*cluster.host(name).system.addresses, cluster.address(name), cluster.peer_host(name)], "ADDRESS"
    )
