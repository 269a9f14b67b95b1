"""Rules that upgrade etcd, one member and one version at a time."""

from ....module_utils._contract import configuration, flags as _flags, operations as ops, releases
from ....module_utils._contract.names import V2_CHECK
from ..._cluster.cluster import Cluster
from ..._input.versions import Version
from ..._plan.flows import Call
from ..._plan.steps import Step, through_api
from ..._words import listing
from .. import binaries, etcd_runtime, rolling
from . import etcd_flags, preparation, versions


def upgrade(cluster: Cluster) -> Step | None:
    running = versions.of_members(cluster)
    for version in versions.etcd_path(cluster, versions.next_target(cluster)):
        for name in rolling.hosts_of(cluster, "etcd"):
            lags = running.get(name, version) < version
            lags |= running.get(name) == version and etcd_flags.are_lost(cluster, name, version)
            if lags and cluster.inventory.includes(name) and not with_kubelet(cluster, name):
                first = _check_v2_store(cluster, running, version) or preparation.first_snapshot(cluster)
                return first or _member(cluster, name, running[name], version)
    return None


def with_kubelet(cluster: Cluster, name: str) -> Version | None:
    """A patch release that waits for the kubelet's step, which stops the member anyway."""
    target, running = versions.next_target(cluster), versions.of_member(cluster, name)
    if not (target and running and cluster.stacked and cluster.inventory.limit is None):
        return None
    ahead = [each for each in versions.etcd_path(cluster, target) if each > running]
    is_patch = len(ahead) == 1 and ahead[0].minor == running.minor
    if not is_patch or running < versions.least_etcd(cluster, target):
        return None
    stops = versions.kubelet_lags(cluster, name, target) and versions.kubelet_stops_pods(
        cluster, name, target
    )
    moves_flags = etcd_flags.changes(rolling.current_flags(cluster.host(name), "etcd"), ahead[0])
    return ahead[0] if stops and not moves_flags else None


def show(cluster: Cluster, name: str, version: Version) -> None:
    """In the draft."""
    etcd_runtime.of(cluster).show_version(name, version, versions.tag_of(cluster, version))
    if member := cluster.member_of(name):
        member.version = str(version)


def pin(cluster: Cluster) -> Step | None:
    """kubeadm-config names what runs, unless that is kubeadm's own choice (invariant 10)."""
    running, settings = set(versions.of_members(cluster).values()), cluster.settings
    if not cluster.stacked or len(running) != 1 or any(with_kubelet(cluster, n) for n in cluster.etcd_hosts):
        return None
    (version,), pin = running, versions.pinned_tag(cluster)
    default = versions.default_tag(cluster, versions.next_target(cluster) or versions.recorded(cluster))
    if default and Version.parse(default) == version:
        wanted = pin if pin and pin != cluster.api.our_etcd_pin and Version.parse(pin) == version else ""
    elif default or pin or settings.etcd_version or settings.keep_etcd:
        wanted = next(host.pods["etcd"].tag for host in cluster.seen if "etcd" in host.pods)
    else:
        return None
    if wanted == pin:
        return None
    configuration.set_field(cluster.api.configuration, "etcd", "imageTag", wanted)
    cluster.api.our_etcd_pin = wanted
    calls = through_api(cluster, ops.PinEtcd(wanted))
    if not wanted:
        return Step(
            "unpin_etcd", "", "Unpin etcd in kubeadm-config", "kubeadm's own choice has reached it", calls
        )
    title = f"Pin etcd {wanted} in kubeadm-config"
    notice = f"etcd is pinned to {wanted} in kubeadm-config, until kubeadm's own choice reaches it."
    return Step("pin_etcd", wanted, title, "so that kubeadm keeps it", calls, notice=notice)


def _check_v2_store(cluster: Cluster, running: dict[str, Version], version: Version) -> Step | None:
    """On every member that has yet to leave it, before the first of them does."""

    def leaves(each: Version) -> bool:
        return any(row.leaves_v2_store for row in releases.etcd(each))

    names = [
        name
        for name, own in running.items()
        # `all` does not waive it: that is meant for kubeadm, and is common on the very clusters with v2 data.
        if not leaves(own) and V2_CHECK.lower() not in map(str.lower, cluster.waived_checks(name))
    ]
    if not names or not leaves(version) or ("check_v2_store", "") in cluster.done:
        return None
    sequences = [[Call(name, ops.CheckV2Store(cluster.settings.timeout))] for name in names]
    title = f"Check the v2 store and the stored members on {listing(names)}"
    return Step("check_v2_store", "", title, f"etcd {version} fails on what is left of either", sequences)


def _member(cluster: Cluster, name: str, before: Version, version: Version) -> Step:
    host = cluster.host(name)
    runtime = etcd_runtime.of(cluster)
    lack, tag = (
        binaries.lacking(cluster, name, runtime.for_upgrade(version)),
        versions.tag_of(cluster, version),
    )
    flags = rolling.current_flags(host, "etcd")
    moved = etcd_flags.changes(flags, version, etcd_flags.are_strict(host))
    new = releases.etcd(version)[len(releases.etcd(before)) :]
    log = Call(name, ops.LeaveV2Log(4 * cluster.settings.timeout))
    # Before the new program is in place, since anything may restart the member from then on.
    first = [log] if any(row.leaves_v2_log for row in new) else []
    step = rolling.restart(
        cluster,
        name,
        "etcd",
        kind="upgrade_etcd",
        title=f"Upgrade etcd on {name} to {version}",
        reason=f"it runs {before}; followers go first" + ("; its flags follow" if moved else ""),
        change=rolling.Change(moved, tag=tag),
        diff=_flags.diff(flags, moved),
        first=[*first, *(binaries.install(cluster, name, lack, fetched=True) if lack else ())],
    )
    show(cluster, name, version)
    after = {flag: values for flag, values in {**flags, **moved}.items() if values}
    if cluster.stacked:
        host.pods["etcd"].flags = after
    elif host.etcd:
        host.etcd.settings = {flag: values[-1] for flag, values in after.items()}
    return step
