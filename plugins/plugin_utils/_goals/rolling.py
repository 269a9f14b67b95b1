"""Restarting one component on one host, in the order and under the rules that keep the cluster serving."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ...module_utils._contract import flags as _flags, operations as ops
from ...module_utils._contract.encryption import Accepting
from ...module_utils._contract.flags import Flags
from ...module_utils._contract.markers import JOINING, LEAVING
from ...module_utils._contract.names import APISERVER, Mount
from ...module_utils._contract.observation import Host
from ...module_utils._contract.safety import State, Stop
from .._cluster import liveness
from .._cluster.cluster import Cluster
from .._conditions.model import Condition
from .._conditions.nodes import POD_CONDITIONS
from .._plan import flows
from .._plan.flows import Call
from .._plan.steps import UNDONE, Refusal, Step
from .._words import listing
from . import service

SHUTDOWN_DELAY = "shutdown-delay-duration"


@dataclass
class Change:
    """For one component on one host."""

    flags: _flags.Flags = field(default_factory=dict)
    mounts: dict[str, Mount | None] = field(default_factory=dict)
    # Files to write, and those that are right but newer than the process.
    files: dict[str, str] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    tag: str = ""
    accept: Accepting | None = None

    def __bool__(self) -> bool:
        return bool(self.flags or self.mounts or self.files or self.unread)


def hosts_of(cluster: Cluster, component: str) -> list[str]:
    """In the order of their restarts: what is down, what is unknown, the rest, and etcd's leader last."""
    names = cluster.etcd_hosts if component == "etcd" else cluster.control_plane
    return sorted(
        names,
        key=lambda name: (
            _state(cluster, name, component),
            component == "etcd" and cluster.leads(name),
            name,
        ),
    )


def _state(cluster: Cluster, name: str, component: str) -> State:
    if is_up(cluster, name, component):
        return State.UP
    if component == "etcd":
        return liveness.member(cluster, name)
    return liveness.apiserver(cluster, name) if component == APISERVER else State.DOWN


def is_up(cluster: Cluster, name: str, component: str) -> bool:
    host, member = cluster.host(name), cluster.member_of(name)
    if component == "etcd":
        return bool(member and member.healthy)
    return (
        host.kubelet.running
        if component == "kubelet"
        else component in host.pods and host.pods[component].healthy
    )


def current_flags(host: Host, component: str) -> Flags:
    if component in host.pods:
        return host.pods[component].flags
    return {name: [value] for name, value in host.etcd.settings.items()} if host.etcd else {}


def restart(
    cluster: Cluster,
    name: str,
    component: str,
    *,
    kind: str,
    title: str,
    reason: str,
    change: Change | None = None,
    diff: Sequence[str] = (),
    first: Sequence[Call] = (),
) -> Step:
    """The step, with the draft showing the component new and healthy."""
    host, member = cluster.host(name), cluster.member_of(name)
    stops_api = component == APISERVER or (component == "etcd" and cluster.stacked)
    notice = outage(cluster, name, member=component == "etcd", apiserver=stops_api)
    change = Change() if change is None else change
    given = (*service.gate(cluster), change.flags, change.mounts, change.files)
    if component == APISERVER:
        calls = [Call(name, flows.RestartApiServer(*given, True, change.accept))]
    else:
        calls = [Call(name, ops.Restart(component, *given, change.tag, cluster.settings.allow_outage))]
    for restarted in {component, *([APISERVER] if stops_api else [])} & set(host.pods):
        host.pods[restarted].healthy, host.pods[restarted].age = True, 0
    if component == "etcd" and host.etcd:
        host.etcd.age = 0
    if component == "etcd" and member:
        member.healthy = True
    # A version is never rolled back.
    undone = service.READMITTED if kind == "upgrade_etcd" else UNDONE
    step = Step(
        kind, f"{component} on {name}", title, reason, [calls], notice=notice, diff=diff, undone=undone
    )
    return service.around(
        cluster,
        name,
        replace(step, pauses_voter=component == "etcd", canary=(f"{kind} {component}", name)),
        first,
        stops_api,
    )


def outage(cluster: Cluster, name: str, *, member: bool, apiserver: bool) -> str:
    """Invariants 2, 3 and 12, for stopping these on a host: nothing, an announcement, or a refusal."""
    of_member = _quorum_notice(cluster, name) if member else ""
    of_apiserver = service.outage_notice(cluster, name) if apiserver else ""
    return of_member or of_apiserver


def plain_restart(cluster: Cluster, name: str, component: str, reason: str) -> Step:
    """With no change. The kubelet counts as a component here."""
    title = f"Restart {component} on {name}"
    if component != "kubelet":
        return restart(cluster, name, component, kind="restart", title=title, reason=reason)
    cluster.host(name).kubelet.running = True
    for pod in cluster.host(name).pods.values():
        pod.healthy = True
    if cluster.stacked and (member := cluster.member_of(name)):
        member.healthy = True
    calls = [
        Call(name, ops.RestartKubelet(cluster.settings.timeout)),
        Call(name, ops.AwaitPods(*service.gate(cluster))),
    ]
    return Step("restart", f"kubelet on {name}", title, reason, [calls], canary=("restart kubelet", name))


def repaired_by_restart(
    cluster: Cluster, restarts: Collection[tuple[str, str]]
) -> Callable[[Condition], bool]:
    """Tolerates what follows from a host's component being down, if that one is to be restarted anyway."""
    down = {(name, component) for name, component in restarts if not is_up(cluster, name, component)}
    members = {name for name, component in down if component == "etcd"}
    # The rest of a node's control plane falls with its API server, and that with a stacked member.
    nodes = {name for name, component in down if component in (APISERVER, "kubelet")}
    nodes |= members if cluster.stacked else set()

    def tolerates(finding: Condition) -> bool:
        own = {
            (finding.host, component) for component, kind in POD_CONDITIONS.items() if kind == finding.type
        }
        if own:
            return finding.reason not in ("PodMissing", "PodInspectionFailed") and bool(
                own & down or finding.host in nodes
            )
        if finding.type == "EtcdMemberHealthy" or finding.reason == "MemberUnhealthy":
            return not members.isdisjoint({finding.host, *finding.about})
        if finding.reason in ("NoLeader", "QuorumUnknown", "NoMemberReachable"):
            return bool(members)
        return (
            finding.reason == "InspectionFailed"
            and not finding.type.startswith("Certificates")
            and bool(down)
        )

    return tolerates


def membership_is_settled(cluster: Cluster, but: Collection[str] = ()) -> Iterator[str]:
    """Only scale.yml works on a cluster that differs from its inventory."""
    leaving = [n for n in cluster.inventory.remove if cluster.member_of(n) or cluster.host(n).pods]
    leaving = [name for name in leaving if name not in but]
    joining = [name for name in cluster.control_plane if cluster.is_new(name)]
    joining += [
        name for name in cluster.etcd_hosts if cluster.host(name).seen and not cluster.host(name).etcd
    ]
    joining += [host.name for host in cluster.seen if {JOINING, LEAVING} & set(host.markers)]
    if leaving or joining:
        yield f"{listing(sorted({*leaving, *joining}))} must first join or leave. Run scale.yml."
    known = list(map(cluster.node_of, cluster.inventory.core))
    for node in cluster.api.nodes.values():
        if node.control_plane and node not in known:
            yield (
                f"The control-plane Node {node.name} is no host of the inventory. List it in "
                "kube_control_plane."
            )


def advice(cluster: Cluster, steps: Iterable[Step]) -> Iterator[str]:
    """We add no flag unasked, but say where one would spare the clients."""
    servers = [host for host in cluster.seen if APISERVER in host.pods]
    abrupt = [host.name for host in servers if SHUTDOWN_DELAY not in host.pods[APISERVER].flags]
    is_open = abrupt and len(servers) > 1 and cluster.settings.graceful_shutdown is None
    if is_open and any(_stops_api(cluster, step) for step in steps):
        yield (
            f"The API server on {listing(abrupt)} stops without warning the load balancer, so some requests "
            "may be slow. To repair that, run reconfigure.yml with quorate_graceful_shutdown=true."
        )


def _stops_api(cluster: Cluster, step: Step) -> bool:
    return step.kind in (
        "upgrade_control_plane",
        "repoint_apiserver",
        "maintain",
        "rotate",
        "extend_ca",
    ) or step.subject.startswith((APISERVER, "etcd on") if cluster.stacked else APISERVER)


def _quorum_notice(cluster: Cluster, name: str) -> str:
    state = _state(cluster, name, "etcd")
    if state is State.DOWN:
        return ""
    own = liveness.member_id(cluster, name)
    verdict = liveness.etcd(cluster).may_stop(own, allow_outage=cluster.settings.allow_outage)
    if verdict is Stop.SAFE:
        return ""
    if verdict is Stop.OUTAGE:
        return f"etcd has no quorum while the member on {name} restarts, so the API is away for a short time."
    if verdict is Stop.NEEDS_CONSENT:
        raise Refusal(
            f"etcd has two voters, so restarting the one on {name} stops the cluster for a short time. "
            "Add a third first, or accept that with quorate_allow_outage=true."
        )
    if state is State.UNKNOWN:
        raise Refusal(
            f"The member on {name} does not serve us, but may be voting, and no majority is known to be "
            "healthy without it. Repair what health.yml names. If its process hangs, end that by hand."
        )
    raise Refusal(f"etcd would lose its quorum while the member on {name} restarts. Repair the others first.")
