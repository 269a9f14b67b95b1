"""etcd's flags move with its version."""

from collections.abc import Iterator

from ....module_utils._contract import configuration, flags as _flags, operations as ops, releases
from ....module_utils._contract.observation import Host
from ..._cluster.cluster import Cluster
from ..._input.versions import Version
from ..._plan.flows import Call
from ..._plan.steps import Step
from ..._words import listing
from ..rolling import current_flags
from . import versions

_OFF = ("off", "false", "f", "0", "")


def changes(flags: _flags.Flags, version: Version, strict: bool = True) -> _flags.Flags:
    """What keeps their meaning at that version. An empty list removes a flag."""
    rows, removed = releases.etcd(version), _removed(version)
    # etcd only warns of a variable that it does not know, as Kubespray's ETCD_PROXY=off is.
    changed: _flags.Flags = {
        flag: [] for flag in flags if strict and flag in removed and _is_off(flag, flags)
    }
    gates = _flags.items(flags, "feature-gates")
    for flag in flags if any(row.renames_experimental for row in rows) else ():
        if not flag.startswith("experimental-") or flag in removed:
            continue
        changed[flag] = []
        gate, successor = releases.ETCD_GATES.get(flag), flag.removeprefix("experimental-")
        if not gate and successor not in flags:
            changed[successor] = flags[flag]
        elif gate and not any(each.startswith(f"{gate}=") for each in gates):
            gates.append(f"{gate}={str(not _is_off(flag, flags)).lower()}")
            changed["feature-gates"] = [",".join(gates)]
    # 3.5's default. Later versions do not start with it.
    if _flags.last(flags, "v2-deprecation") == "not-yet" and any(row.leaves_v2_store for row in rows):
        changed["v2-deprecation"] = []
    return changed


def are_strict(host: Host) -> bool:
    return not host.etcd or host.etcd.kind != "systemd" or host.etcd.has_flags


def are_lost(cluster: Cluster, name: str, version: Version) -> bool:
    """Whether the member already runs that version, with variables that it passes over."""
    dropped = any(row.drops_experimental for row in releases.etcd(version))
    return dropped and bool(
        changes(current_flags(cluster.host(name), "etcd"), version, are_strict(cluster.host(name)))
    )


def refusals(cluster: Cluster, version: Version) -> Iterator[str]:
    for name, running in versions.of_members(cluster).items():
        flags = current_flags(cluster.host(name), "etcd")
        new = _removed(version) - _removed(running)
        gone = [f"--{flag}" for flag in flags if flag in new and not _is_off(flag, flags)]
        if gone:
            yield f"{name}: etcd {version} has no {listing(gone)}. Remove that first, with reconfigure.yml."


def record(cluster: Cluster) -> Step | None:
    """kubeadm-config follows once every member has (invariant 10)."""
    running = versions.of_members(cluster)
    if not cluster.stacked or not running:
        return None
    version, flags = min(running.values()), configuration.extra_args(cluster.api.configuration, "etcd")
    changed = changes(flags, version)
    live = [current_flags(cluster.host(name), "etcd") for name in running]
    if not changed or any(changes(each, version) for each in live):
        return None
    if "feature-gates" in changed:
        # It replaces the gates that kubeadm would write, so it must hold those too.
        changed["feature-gates"] = live[0].get("feature-gates", changed["feature-gates"])
    lines = _flags.diff(flags, changed)
    configuration.set_extra_args(cluster.api.configuration, "etcd", changed)
    call = Call(cluster.serving()[0], ops.EditKubeadmConfig({"etcd": {"flags": changed}}))
    title = "Write etcd's new flags into kubeadm-config"
    return Step("record_etcd_flags", str(version), title, "the members have them", [[call]], diff=lines)


def _removed(version: Version) -> set[str]:
    return {flag for row in releases.etcd(version) for flag in row.removed_flags}


def _is_off(flag: str, flags: _flags.Flags) -> bool:
    return flags[flag][-1].lower() in _OFF
