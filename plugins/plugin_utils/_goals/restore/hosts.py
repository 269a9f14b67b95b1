"""The rules that a restore and its way back share: marking, stopping and starting the hosts."""

from dataclasses import replace

from ....module_utils._contract import operations as ops
from ....module_utils._contract.markers import BOOTSTRAPPED, BOOTSTRAPPING, BUILT, RESTORING, SOURCE
from ....module_utils._contract.names import APISERVER, CONTROL_PLANE
from ....module_utils._contract.observation import Host
from ..._cluster.cluster import Cluster
from ..._plan.flows import Call
from ..._plan.steps import Refusal, Step, on_hosts
from ..._words import listing
from .. import service
from .source import PREVIOUS, Source, is_bootstrapped, is_pinned

BEGIN, FINISH = "begin_restore", "finish_restore"


def leave_hook(cluster: Cluster, host: str, address: str, node_name: str) -> list[Call]:
    """Not for an address that a replacement has taken over."""
    if any(address in cluster.names(name) for name in cluster.control_plane):
        return []
    return service.hook(cluster, service.LEAVE, before=True, host=host, address=address, node_name=node_name)


def withdraw(cluster: Cluster, source: Source) -> Step | None:
    """First, while the old cluster may still know the address of a host that cannot tell it."""
    hooks = {}
    for host in map(cluster.host, () if ("withdraw", "") in cluster.done else cluster.inventory.remove):
        may_serve = cluster.stacked or host.name not in cluster.inventory.leaving_etcd_only
        if APISERVER in host.pods or (may_serve and not host.seen):
            member, node = cluster.member_of(host.name), cluster.node_of(host.name)
            known = [*(node.addresses if node else ()), *([member.address] if member else ())]
            address = cluster.address(host.name)
            address = known[0] if known and not host.seen and address not in known else address
            hooks[host.name] = leave_hook(cluster, host.name, address, cluster.node_name(host.name))
    names = [name for name, calls in hooks.items() if calls]
    if not names:
        return None
    reason = "if it came back, it would serve the old data"
    calls = [each for name in names for each in hooks[name]]
    return Step("withdraw", "", f"Withdraw {listing(names)} from the load balancer", reason, [calls])


def begin(cluster: Cluster, source: Source) -> Step | None:
    """The progress of a restore from anything else goes in the same write, so that this one starts over."""
    hosts = [h for h in cluster.seen if h.pods or h.identity or RESTORING in h.markers]
    hosts = [host for host in hosts if not is_pinned(host, source)]
    if is_bootstrapped(cluster, source) or not hosts:
        return None
    sequences = []
    for host in hosts:
        stale = [marker for marker in _own_markers(host) if marker != RESTORING]
        sequences.append([Call(host.name, ops.SetMarkers(put=[RESTORING, source.marker], drop=stale))])
        host.markers = {marker: age for marker, age in host.markers.items() if marker not in stale}
        host.markers.update({RESTORING: 0, source.marker: 0})
    title = f"Begin to restore from {source.label}"
    reason = "each host notes it, so that no later run finishes the job with other data"
    return Step(BEGIN, source.id, title, reason, sequences, may_stop=False)


def stop_control_planes(cluster: Cluster, source: Source) -> Step | None:
    hosts = [
        h for h in cluster.seen if any(not pod.parked for c, pod in h.pods.items() if c in CONTROL_PLANE)
    ]
    if not hosts:
        return None
    for host in hosts:
        host.markers[RESTORING] = 0
        host.pods = {
            c: replace(pod, parked=True, healthy=False) if c in CONTROL_PLANE else pod
            for c, pod in host.pods.items()
        }
    sequences = [[_stop(cluster, host, "control plane")] for host in hosts]
    title = f"Stop the control plane on {listing(host.name for host in hosts)}"
    way_back = f" Until then, quorate_restore_from={PREVIOUS} goes back." if source.id != PREVIOUS else ""
    notice = f"The API is away until the restore ends.{way_back}"
    reason = "their caches hold the old state"
    return Step(
        "stop_control_planes", "", title, reason, sequences, notice=notice, notice_passes=True, may_stop=False
    )


def stop_members(cluster: Cluster, hosts: list[Host], reason: str) -> Step | None:
    for host in hosts:
        host.markers[RESTORING], host.etcd = 0, None
    if hosts and not any(host.etcd for host in cluster.seen):
        cluster.observed.etcd = None
    work = {host.name: ops.StopForRestore("etcd", cluster.settings.timeout) for host in hosts}
    return on_hosts("stop_members", "Stop etcd on {}", reason, work, may_stop=False)


def start_control_planes(cluster: Cluster, source: Source) -> Step | None:
    """One that failed its gate in an earlier run starts anew, since it reads its files only then."""
    failing = {} if ("start_control_planes", "") in cluster.done else _failing(cluster)
    # A spare that has replaced a host was part of the previous cluster.
    spares = cluster.inventory.spares if source.id == PREVIOUS else ()
    hosts = [
        host
        for host in map(cluster.host, (*cluster.control_plane, *spares))
        if host.name in failing
        or any(p.parked or p.pending for c, p in host.pods.items() if c in CONTROL_PLANE)
    ]
    if not hosts:
        return None
    sequences = []
    for host in hosts:
        current = cluster.etcd_servers(host.name)
        servers = cluster.fitting_servers(current, host.name, cluster.etcd.voters)
        gate = (cluster.settings.timeout, 0)
        runs = host.name in failing and not host.pods[failing[host.name]].parked
        calls = [_stop(cluster, host, "control plane")] if runs else []
        calls += [service.repoint(host.name, servers, gate)] if set(servers) != set(current) else []
        sequences.append([*calls, Call(host.name, ops.Resume(*gate))])
        host.pods = {
            c: replace(pod, parked=False, pending=False, healthy=True) for c, pod in host.pods.items()
        }
    title = f"Start the control plane on {listing(host.name for host in hosts)}"
    return Step("start_control_planes", "", title, "etcd is whole again", sequences, may_stop=False)


def require_service(cluster: Cluster, source: Source) -> None:
    """The run waits for a refusal to lift, so this is a gate too."""
    for name, component in _failing(cluster).items():
        raise Refusal(
            f"The restore is not over while {component} on {name} is unhealthy: "
            f"{cluster.host(name).pods[component].problem.rstrip('.')}. Repair that and run again, or put "
            "the host in the group quorate_remove."
        )


def restart_kubelets(cluster: Cluster, source: Source) -> Step | None:
    hosts = [cluster.host(name) for name in (*cluster.control_plane, *cluster.inventory.workers)]
    running = [host.name for host in hosts if host.kubelet.running]
    if ("restart_kubelets", "") in cluster.done or not running:
        return None
    sequences = [[Call(name, ops.RestartKubelet(cluster.settings.timeout))] for name in running]
    unseen = [host.name for host in hosts if not host.seen]
    notice = f"Restart the kubelet on {listing(unseen)} yourself: it could not be reached." if unseen else ""
    title = f"Restart the kubelet on {listing(running)}"
    return Step(
        "restart_kubelets", "", title, "it remembers the old state", sequences, notice=notice, may_stop=False
    )


def finish(cluster: Cluster, source: Source) -> Step | None:
    """The bootstrap host's markers go last: until then, they tell a new run to stop nothing."""
    hosts = sorted(
        (host for host in cluster.seen if RESTORING in host.markers or "previous" in host.restore),
        key=lambda host: (host.name in cluster.wanted, BOOTSTRAPPED in host.markers),
    )
    if not hosts:
        return None
    calls = [Call(host.name, ops.FinishRestore(_own_markers(host))) for host in hosts]
    for host in hosts:
        host.markers.pop(RESTORING, None)
        host.restore.pop("previous", None)
    return Step(FINISH, "", "Note that the restore is over", "other playbooks may run again", [calls])


def _stop(cluster: Cluster, host: Host, component: str) -> Call:
    return Call(host.name, ops.StopForRestore(component, cluster.settings.timeout))


def _own_markers(host: Host) -> list[str]:
    ours = RESTORING, BOOTSTRAPPING, BOOTSTRAPPED, BUILT
    return [marker for marker in host.markers if marker in ours or marker.startswith(f"{SOURCE} ")]


def _failing(cluster: Cluster) -> dict[str, str]:
    """By host. Every API server must serve. Of the components that elect a leader, one is enough."""
    hosts = list(map(cluster.host, cluster.control_plane))
    failing: dict[str, str] = {}
    for component in CONTROL_PLANE:
        health = {host.name: host.pods[component].healthy for host in hosts if component in host.pods}
        for name, healthy in health.items():
            if not healthy and (component == APISERVER or not any(health.values())):
                failing.setdefault(name, component)
    return failing
