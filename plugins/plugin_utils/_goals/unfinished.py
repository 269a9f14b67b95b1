"""What comes before any goal, because the cluster cannot be seen properly until it is done."""

from collections.abc import Collection
from dataclasses import replace

from ...module_utils._contract import operations as ops
from ...module_utils._contract.markers import JOINING, LEAVING, RESTORING, WITHDRAWN
from ...module_utils._contract.names import APISERVER
from .._cluster.cluster import Cluster
from .._plan import flows
from .._plan.flows import Call
from .._plan.steps import Plan, Step, on_hosts, through_api
from .._words import listing
from . import floating, second_cluster, service
from .preflight import not_one_cluster


def first_things(
    cluster: Cluster, exempt: Collection[str] = (), *, etcd_alone: bool = False, offers: bool = True
) -> Plan | None:
    """A refusal, or the steps to take before planning again; None if the way is clear.

    Without `offers`, the goal itself offers a floating address that has been released.
    """
    refusals = [*not_one_cluster(cluster, etcd_alone=etcd_alone), *restore_under_way(cluster)]
    if refusals:
        return Plan(refusals=refusals)
    if stop := second_cluster.stop(cluster):
        return stop
    steps = list(
        filter(None, (_resume(cluster, name, offers) for name in cluster.wanted if name not in exempt))
    )
    return python_packages(cluster) or (Plan(steps, partial=True) if steps else None)


def python_packages(cluster: Cluster, workers: Collection[str] = ()) -> Plan | None:
    others = (cluster.host(name) for name in workers if name not in cluster.inventory.core)
    lacking = [host for host in (*cluster.seen, *others) if host.system.missing_packages]
    apart = [host for host in lacking if not host.system.python.startswith(("/usr/bin/", "/usr/libexec/"))]
    reasons = [
        f"{host.name}: Ansible has chosen {host.system.python}, which lacks PyYAML and gets none from a "
        "package. Set ansible_python_interpreter=/usr/bin/python3, or install PyYAML for that one."
        for host in apart
    ] or [
        f"{host.name}: Python lacks {listing(host.system.missing_packages)}. Install it there, or "
        "set quorate_install_python_packages=true."
        for host in lacking
        if not cluster.settings.install_python_packages
    ]
    work = {host.name: flows.InstallPackages(host.system.missing_packages) for host in lacking}
    step = on_hosts(
        "packages", "Install Python packages on {}", "the modules need them", work, is_preliminary=True
    )
    return Plan(refusals=reasons) if reasons else Plan([step], partial=True) if step else None


def as_it_runs(cluster: Cluster) -> Cluster:
    """For a goal to which scale.yml sends its user, whose inventory already says who is to come and go."""
    listed = cluster.inventory
    clear = [
        h
        for h in cluster.seen
        if not (h.system.missing_packages or h.errors or {JOINING, LEAVING} & {*h.markers})
    ]
    planes = set(listed.control_plane) - {host.name for host in clear if not host.pods}
    members = set(listed.etcd) - {host.name for host in clear if not host.etcd}
    serving, voting = ({*names} & {*listed.remove} for names in (cluster.serving(), cluster.voting()))
    planes |= serving
    members |= serving if cluster.stacked else voting
    # A worker that is to be promoted is a worker until then.
    promoted = {name for name in listed.control_plane if cluster.host(name).pki.kubeconfigs} - planes
    running = replace(
        listed,
        control_plane=tuple(sorted(planes)),
        etcd=tuple(sorted(members)),
        workers=tuple(sorted({*listed.workers, *promoted})),
        remove=tuple(name for name in listed.remove if name not in {*planes, *members}),
    )
    return replace(cluster, inventory=running) if running.control_plane else cluster


def restore_under_way(cluster: Cluster) -> list[str]:
    """Bringing its stopped members back would start the old cluster beside the new one."""
    names = [host.name for host in cluster.seen if RESTORING in host.markers and host.name in cluster.wanted]
    return [f"A restore is unfinished on {listing(names)}. Run restore.yml again."] if names else []


def _resume(cluster: Cluster, name: str, offers: bool) -> Step | None:
    host = cluster.host(name)
    if {JOINING, LEAVING} & set(host.markers) or (cluster.stacked and not host.etcd and host.data is None):
        return None
    removed = cluster.etcd.leader and host.etcd and not cluster.member_of(name)
    if cluster.stacked and removed:
        return None
    open_pods = [component for component, pod in host.pods.items() if pod.parked or pod.pending]
    open_pods += ["etcd"] if host.etcd and host.etcd.pending and not removed else []
    owed = [marker.partition(" ")[2] for marker in host.markers if marker.startswith(WITHDRAWN)]
    hooks = [call for event in owed for call in service.readmit(cluster, name, event)]
    hooks = hooks or (floating.offer(cluster, name) if offers and floating.is_released(host) else [])
    open_pods += [f"the block of port {port}" for port in host.system.blocked_ports]
    if not open_pods and not (hooks and host.serves):
        return None
    resume = Call(name, ops.Resume(*service.gate(cluster)))
    calls = [*(_reconnect(cluster, name) if APISERVER in open_pods else ()), resume, *hooks]
    left = listing(open_pods) or ("the load balancer hook" if owed else "the floating address")
    reason = f"an earlier run left {left} unfinished"
    return Step("resume", name, f"Bring {name} back into service", reason, [calls], is_preliminary=True)


def _reconnect(cluster: Cluster, name: str) -> list[Call]:
    """An API server whose members have all left meanwhile could never pass its gate."""
    current, voters = cluster.etcd_servers(name), cluster.etcd.voters
    if cluster.stacked or not voters or any(cluster.reaches(s, voter) for s in current for voter in voters):
        return []
    return [service.repoint(name, cluster.fitting_servers(current, name, voters), service.gate(cluster))]


def uncordon(cluster: Cluster, staying: Collection[str]) -> Step | None:
    """A rule: lift the cordons that an earlier run of ours left on these hosts."""
    ours = {node.name for node in cluster.api.nodes.values() if node.our_cordon}
    nodes = [node for node in map(cluster.node_of, staying if ours else ()) if node and node.our_cordon]
    if not nodes:
        return None
    for node in nodes:
        node.our_cordon = False
    names = [node.name for node in nodes]
    calls = through_api(cluster, ops.Uncordon(names))
    return Step("uncordon", listing(names), f"Uncordon {listing(names)}", "an earlier run cordoned it", calls)
