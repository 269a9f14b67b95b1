"""The conditions of each control-plane and etcd host."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ...module_utils._contract import rotation
from ...module_utils._contract.names import APISERVER, telling_lines
from ...module_utils._contract.observation import Host, Pod
from .._cluster.cluster import Cluster
from .._words import listing
from .model import Check, Condition

POD_CONDITIONS = {
    APISERVER: "APIServerPodHealthy",
    "kube-controller-manager": "ControllerManagerPodHealthy",
    "kube-scheduler": "SchedulerPodHealthy",
    "etcd": "EtcdPodHealthy",
}
_STARTING_SECONDS = 30
_LONGEST_BACK_OFF = 300
# How a request fails while an API server, or the member behind it, is away. A denial is not among them.
_OUTAGE = re.compile(
    r"connection (refused|reset|lost)|no route to host|i/o timeout|handshake timeout|timed out"
    r"|deadline exceeded|\bEOF\b|GOAWAY|rpc error|etcdserver:|unable to handle the request|is shutting down"
)
_EXPIRY_WARNING_DAYS = 30
# A CA takes longer to replace, and should outlast what it signs.
CA_WARNING_DAYS = 365
_JOIN = "Run scale.yml."
_REMEDIATE = "Repair the cause, or run remediate.yml."


def findings(cluster: Cluster, name: str) -> Iterator[Condition]:
    host = cluster.host(name)
    in_control_plane = name in cluster.control_plane or APISERVER in host.pods
    in_etcd = name in cluster.etcd_hosts or bool(cluster.member_of(name))
    for component, kind in POD_CONDITIONS.items():
        if in_etcd if component == "etcd" else in_control_plane:
            yield _process(cluster, host, component, Check(kind, name))
    if in_etcd:
        yield from _member(cluster, name)
    yield _joined(cluster, host, in_control_plane, in_etcd)
    yield from _certificates(host)
    yield replace(_ports(host), blocks=False)
    yield from _floating_address(cluster, host)
    if host.errors:
        advice = "Most changes are refused until then."
        yield Check("Inspected", name).warning("InspectionFailed", " ".join(host.errors), advice)


def is_recovering(host: Host) -> bool:
    """Whether a component is down that needs only time.

    A controller manager or scheduler exits when it cannot renew its lease, and a successor exits if a
    request fails as it takes over. Either may come seconds after the API server or member at fault is back.
    """
    return any(_is_starting(pod) or _was_cut_off(host, pod) for pod in _in_the_kubelets_care(host))


def back_off(host: Host) -> int:
    """The most seconds for which the kubelet holds back a component that an outage has ended.

    It waits 10 s before a second restart, and twice as long before each further one.
    """
    restarts = [
        pod.restarts
        for pod in _in_the_kubelets_care(host)
        if _was_cut_off(host, pod) and pod.restarts and (pod.age or 0) < _STARTING_SECONDS
    ]
    return min(10 << (max(restarts) - 1), _LONGEST_BACK_OFF) if restarts else 0


def _in_the_kubelets_care(host: Host) -> list[Pod]:
    return [pod for pod in host.pods.values() if host.kubelet.running and not (pod.healthy or pod.parked)]


def _was_cut_off(host: Host, pod: Pod) -> bool:
    words = "\n".join(pod.last_lines)
    # Without its API server, a new start would end in the same way.
    is_back = APISERVER in host.pods and host.pods[APISERVER].healthy
    is_client = pod is not host.pods.get("etcd")
    return "leaderelection lost" in words.lower() or (is_back and is_client and bool(_OUTAGE.search(words)))


def _is_starting(pod: Pod) -> bool:
    return pod.age is not None and pod.age < _STARTING_SECONDS and not pod.restarts


def _floating_address(cluster: Cluster, host: Host) -> Iterator[Condition]:
    for each in host.tools.address_managers:
        if each.state in ("released", "new"):
            cause, advice = f"A run has left {each.program} stopped", _JOIN
        elif each.state == "stopped" and cluster.api.endpoint_hosts & set(each.addresses):
            cause, advice = f"{each.program} does not run", "See its log, and start it."
        else:
            continue
        message = f"{cause}, so the floating address cannot move here."
        yield Check("Joined", host.name).warning("AddressNotOffered", message, advice)


def _unseen(check: Check, host: Host, reason: str) -> Condition:
    return check.unknown(
        reason,
        f"The host could not be inspected: {host.unseen}",
        "Bring it back or, if it is gone for good, put it in the group quorate_remove and run scale.yml.",
    )


def _process(cluster: Cluster, host: Host, component: str, check: Check) -> Condition:
    if not host.seen:
        return _unseen(check, host, "PodInspectionFailed")
    if component == "etcd" and not cluster.stacked:
        return _unit(cluster, host, check)
    pod = host.pods.get(component)
    if pod and pod.healthy:
        return check.good()
    if not pod and (host.errors or host.system.missing_packages):
        cause = " ".join(host.errors) or f"{listing(host.system.missing_packages)} must be installed."
        return check.unknown("PodInspectionFailed", f"Its manifests could not be read: {cause}", "")
    if cluster.is_new(host.name) and (not pod or pod.parked):
        return check.warning("PodProvisioning", f"{component} is not started yet.", _JOIN)
    if not pod:
        return check.error(
            "PodMissing", f"{component} has no manifest.", "Put it back, or run remediate.yml."
        )
    if pod.parked:
        return check.error(
            "PodMissing", f"A run took {component} out of service.", "Run that playbook again."
        )
    if _is_starting(pod):
        return check.error("PodProvisioning", f"{component} is starting: {pod.problem}.", "Wait for it.")
    ending = f" Its last exit code was {pod.exit_code}." if pod.exit_code is not None else ""
    lines = f" Its last lines: {' | '.join(telling_lines(pod.last_lines, 3))}" if pod.last_lines else ""
    if not host.kubelet.running and pod.age is None:
        return check.error("PodFailed", f"Neither {component} nor the kubelet runs.", "Start the kubelet.")
    if pod.restarts and (pod.age is None or pod.age < _STARTING_SECONDS):
        return check.error("PodCrashLooping", f"{component} keeps exiting.{ending}{lines}", _REMEDIATE)
    return check.error("PodFailed", f"{component} is not healthy: {pod.problem}.{ending}{lines}", _REMEDIATE)


def _unit(cluster: Cluster, host: Host, check: Check) -> Condition:
    if host.etcd and host.etcd.running:
        return check.good()
    if host.etcd:
        what, log = ("pod", "its log in /var/log/pods") if host.etcd_tag else ("unit", "`journalctl -u etcd`")
        return check.error("PodFailed", f"The etcd {what} runs no process.", f"See {log}.")
    if host.data or host.errors:
        return check.error("PodMissing", " ".join(host.errors) or "etcd's settings are missing.", _REMEDIATE)
    return check.warning("PodProvisioning", "etcd is not started yet.", _JOIN)


def _member(cluster: Cluster, name: str) -> Iterator[Condition]:
    health, promoted = Check("EtcdMemberHealthy", name), Check("Promoted", name)
    member = cluster.member_of(name)
    if not cluster.observed.etcd:
        etcd, unlisted = cluster.host(name).etcd, "No member gave the member list."
        if etcd and not etcd.running:
            yield health.error("MemberDown", "Its member is down: no process runs.", "See etcd's log there.")
        else:
            yield health.unknown("MemberInspectionFailed", "Its process runs. " * bool(etcd) + unlisted, "")
        yield promoted.unknown("MemberInspectionFailed", unlisted, "")
        return
    if not member:
        report = health.error if cluster.host(name).etcd else health.warning
        yield report("NoMember", "It is no member of etcd.", _JOIN)
        yield promoted.warning("NoMember", "It is no member of etcd.", _JOIN)
        return
    if member.healthy:
        yield health.good()
    elif cluster.etcd.is_alive(member):
        message = f"Member {member} does not answer, but its peers still hear it: {member.error}."
        yield health.unknown("MemberInspectionFailed", message, "Check its client port.")
    else:
        state = "runs, but does not serve" if member.version else "is down"
        yield health.error("MemberDown", f"Member {member} {state}: {member.error}.", _REMEDIATE)
    if member.is_learner:
        yield promoted.warning("Learner", f"Member {member} is still a learner.", _JOIN)
    else:
        yield promoted.good("Voter")


def _joined(cluster: Cluster, host: Host, in_control_plane: bool, in_etcd: bool) -> Condition:
    check = Check("Joined", host.name)
    if (in_control_plane and not cluster.observed.api) or (in_etcd and not cluster.observed.etcd):
        return check.unknown("InspectionFailed", "The cluster could not be asked.", "")
    node = cluster.node_of(host.name) if in_control_plane else None
    if (in_control_plane and cluster.is_new(host.name)) or (in_etcd and not cluster.member_of(host.name)):
        return check.warning("NotJoined", "It has not joined yet.", _JOIN)
    if in_control_plane and not node:
        return check.error("NodeMissing", "It has no Node.", "Restart its kubelet, which registers it.")
    if node and not node.ready:
        found = check.error("NodeNotReady", f"Node {node.name} is not Ready.", "See `journalctl -u kubelet`.")
        # So is every Node of a cluster that has no network plugin yet. Each gate proves what it needs.
        return replace(found, blocks=False)
    return check.good("Joined")


def _ports(host: Host) -> Condition:
    check = Check("PortsOpen", host.name)
    if not host.seen:
        return _unseen(check, host, "InspectionFailed")
    if not host.system.blocked_ports:
        return check.good("Open")
    message = f"A killed run has left an iptables rule that blocks port {listing(host.system.blocked_ports)}."
    return check.error("PortBlocked", message, "Run scale.yml, which deletes it.")


def _certificates(host: Host) -> Iterator[Condition]:
    check = Check("CertificatesValid", host.name)
    if not host.seen:
        yield _unseen(check, host, "InspectionFailed")
        return
    yield check.good("Valid")
    for is_ca, advice in (
        (False, "Run renew_certs.yml."),
        (True, "Extend it with renew_certs.yml, before it expires."),
    ):
        own = [each for each in host.pki.certificates if each.is_ca == is_ca]
        expired = [each.path for each in own if each.expires_in <= 0]
        within = (CA_WARNING_DAYS if is_ca else _EXPIRY_WARNING_DAYS) * 86400
        soon = [each for each in own if 0 < each.expires_in < within]
        if expired:
            yield check.error("CaExpired" if is_ca else "Expired", f"Expired: {listing(expired)}.", advice)
        if soon:
            days = min(each.expires_in for each in soon) / 86400
            message = f"Expiring, the first in {days:.0f} days: {listing(each.path for each in soon)}."
            yield check.warning("ExpiringSoon", message, advice)
    if rotating := rotation.under_way(host.markers):
        message = f"The rotation of {listing(rotating)} is unfinished."
        yield check.warning("RotationUnfinished", message, "Run rotate.yml again.")
    early = [each.path for each in host.pki.certificates if each.starts_in > 0]
    if early:
        yield check.error("NotYetValid", f"Not valid yet: {listing(early)}.", "Set this host's clock.")
