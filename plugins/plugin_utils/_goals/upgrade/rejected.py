"""What a target would not start with, on any node that is to get it."""

from collections.abc import Iterator
from typing import Any

from ....module_utils._contract import configuration, flags as _flags, releases
from ....module_utils._contract.names import CONTROL_PLANE
from ..._cluster.cluster import Cluster
from ..._input.versions import Version
from ..._words import listing
from . import kubelet_edits, versions

_GATE = "--feature-gates="
_KUBELET_FILES = "the ConfigMap kubelet-config, or the kubelet's own file or flags"


def arguments(cluster: Cluster) -> dict[str, dict[str, list[str]]]:
    """What a kubelet can judge: its own flags, and all feature gates. For each, the hosts by component."""
    found: dict[str, dict[str, list[str]]] = {}
    for name in _kubelets(cluster):
        flags = cluster.host(name).kubelet.flags
        gates = kubelet_edits.future(cluster, name).get("featureGates")
        own = [f"--{flag}=" for flag in flags if flag != "feature-gates"]
        for argument in (*own, *_gates(flags, gates if isinstance(gates, dict) else {})):
            found.setdefault(argument, {}).setdefault("kubelet", []).append(name)
    for name, component, flags in _components(cluster):
        for argument in _gates(flags, {}):
            found.setdefault(argument, {}).setdefault(component, []).append(name)
    return found


def refusals(cluster: Cluster) -> Iterator[str]:
    """Each finding is named once, for the first target that has it."""
    said: set[tuple[str, ...]] = set()
    used = arguments(cluster) if versions.remaining(cluster) else {}
    for target in versions.remaining(cluster):
        for check in (_by_the_kubelet, _removed_flags, _cgroups, _runtimes):
            for key, text in check(cluster, target, used):
                yield from [text] * (key not in said)
                said.add(key)


def waived_checks(cluster: Cluster, name: str, target: Version) -> list[str]:
    """kubeadm objects to cgroup v1 even where the kubelet has been told to accept it."""
    objects = cluster.host(name).upgrade.cgroup_v1 and any(
        row.fails_on_cgroup_v1 for row in releases.kubernetes(target)
    )
    return [*cluster.waived_checks(name), *["SystemVerification"] * objects]


_Findings = Iterator[tuple[tuple[str, ...], str]]
_Used = dict[str, dict[str, list[str]]]


def _by_the_kubelet(cluster: Cluster, target: Version, used: _Used) -> _Findings:
    obsolete = {flag for row in releases.kubernetes(target) for flag in row.obsolete_kubelet_flags}
    for argument, reason in versions.foreseen(cluster, target).get("rejections", {}).items():
        for component, names in used.get(argument, {}).items() if reason else ():
            flag = argument.strip("-=")
            if flag in obsolete:
                names = [
                    name for name in names if flag not in cluster.host(name).upgrade.kubeadm_kubelet_flags
                ]
            what = argument.replace(_GATE, "the feature gate ").rstrip("=")
            fate = reason.removeprefix("feature ") if "locked" in reason else "is removed"
            where = f"of {_KUBELET_FILES}" if argument.startswith(_GATE) else "of its unit, and restart it"
            way = where if component == "kubelet" else "with reconfigure.yml"
            if names:
                text = f"{component} {target} would not start, because {what} {fate}. Take it out {way}."
                yield (argument, component), f"{listing(names)}: {text}"


def _removed_flags(cluster: Cluster, target: Version, _used: _Used) -> _Findings:
    hosts: dict[tuple[str, str], list[str]] = {}
    for name, component, flags in _components(cluster):
        for row in releases.kubernetes(target):
            for flag in set(row.removed_flags.get(component, ())) & set(flags):
                hosts.setdefault((component, flag), []).append(name)
    for (component, flag), names in sorted(hosts.items()):
        yield (
            (flag, component),
            f"{listing(names)}: {component} {target} has no --{flag}. Take it out with reconfigure.yml.",
        )


def _cgroups(cluster: Cluster, target: Version, _used: _Used) -> _Findings:
    def fails(name: str) -> bool:
        by_flag = _flags.last(cluster.host(name).kubelet.flags, "fail-cgroupv1")
        return (by_flag or str(kubelet_edits.future(cluster, name).get("failCgroupV1"))).lower() != "false"

    if any(row.fails_on_cgroup_v1 for row in releases.kubernetes(target)):
        names = [name for name in _kubelets(cluster) if cluster.host(name).upgrade.cgroup_v1 and fails(name)]
        if names:
            yield (
                ("cgroups",),
                f"{listing(names, 50)}: the kubelet {target} does not start with cgroup v1. Boot with cgroup "
                f"v2, or set `failCgroupV1: false` in {_KUBELET_FILES}.",
            )


def _runtimes(cluster: Cluster, target: Version, _used: _Used) -> _Findings:
    least = {name: minor for row in releases.kubernetes(target) for name, minor in row.runtimes.items()}
    for runtime, minor in least.items():
        old = [
            f"{name} ({version})"
            for name in _kubelets(cluster)
            if (node := cluster.node_of(name))
            and node.runtime.startswith(f"{runtime}://")
            and (version := Version.of(node.runtime.partition("://")[2]))
            and version[:2] < minor
        ]
        if old:
            yield (
                (runtime,),
                f"The kubelet {target} needs {runtime} {minor[0]}.{minor[1]} or later. Upgrade that first, "
                f"on {listing(old, 50)}.",
            )


def _kubelets(cluster: Cluster) -> list[str]:
    last = versions.remaining(cluster)[-1]
    return [name for name in versions.kubelet_hosts(cluster) if versions.kubelet_lags(cluster, name, last)]


def _components(cluster: Cluster) -> Iterator[tuple[str, str, _flags.Flags]]:
    """The flags that each will have: those of its manifest and of kubeadm-config, less the dropped edits."""
    last = versions.remaining(cluster)[-1]
    for name in filter(cluster.inventory.includes, cluster.control_plane):
        host = cluster.host(name)
        for component in CONTROL_PLANE if versions.control_plane_lags(cluster, name, last) else ():
            edits = host.upgrade.hand_edits.get(component)
            dropped = edits["flags"] if edits and cluster.settings.hand_edits == "drop" else ()
            own = {flag: on for flag, on in host.pods[component].flags.items() if flag not in dropped}
            yield name, component, {**configuration.extra_args(cluster.api.configuration, component), **own}


def _gates(flags: _flags.Flags, configured: dict[str, Any]) -> list[str]:
    """A gate may be prefixed with its component, of which `kube` is the default."""
    pairs = (item.removeprefix("kube:").partition("=") for item in _flags.items(flags, "feature-gates"))
    gates = {**configured, **{gate.strip(): value.strip() for gate, _equals, value in pairs}}
    return [
        f"{_GATE}{gate}={str(value).lower()}"
        for gate, value in gates.items()
        if value is not None and ":" not in str(gate)
    ]
