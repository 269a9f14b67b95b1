"""Taking this node's API server out of service, only while another serves (invariants 3 and 12)."""

from __future__ import annotations

import contextlib
from typing import Any, Mapping

from .._contract import flags as _flags, operations as ops
from .._contract.addresses import port_of, substitute, url
from .._contract.errors import QuorateError, Refused
from .._contract.names import APISERVER, CONTROL_PLANE, Mount
from .._contract.safety import State, Stop, may_stop_apiserver
from .._kube import nodes
from .._kube.client import Kube
from .._kube.kubeconfig import Kubeconfig
from .._kubelet import logs
from .._kubelet.manifest import MANIFEST_DIR, Manifest, strays
from .._kubelet.shape import PROBES
from .._system import listening, process
from . import roll, standing
from .gate import Gate

_ANNOUNCED = "kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint"


def require_another(manifest: Manifest, gate: Gate) -> list[str]:
    """Refuse unless this API server is proved down, is the only one, or another serves. Returns warnings."""
    kube = Kube.local(manifest, gate.kubeconfig, timeout=3)
    problem = kube.problem()
    own = standing.of(manifest, kube) if problem else standing.Standing(State.UP)
    if own.state is State.DOWN:
        return []
    servers = _others_by_hearsay(kube, gate, own.others) if problem else _others(kube, kube.https.url)
    states, problems = [], []
    for server in sorted(servers or ()):
        problems.append(kube.at(server).problem())
        states.append(State.UNKNOWN if problems[-1] else State.UP)
        if not problems[-1]:
            break
    verdict = may_stop_apiserver(own.state, None if servers is None else states)
    if verdict is Stop.UNSAFE and problem:
        raise Refused(
            "This API server could not be asked, but may serve its clients, and no other is known to: "
            f"{'; '.join([problem, *problems])}. Repair that, or {gate.kubeconfig} if it is turned away. "
            "If the process hangs, end it by hand and run again."
        )
    if verdict is Stop.UNSAFE:
        raise Refused(
            f"No other API server is serving, so this one stays up. Repair one first: {'; '.join(problems)}"
        )
    only = "This is the only API server: the API is away while it restarts."
    return [only] if verdict is Stop.OUTAGE else []


def _others(kube: Kube, own: str) -> set[str]:
    servers = set(kube.advertised())
    # An API server that is down has withdrawn its announcement, but its Node remains.
    for node in map(nodes.summary, kube.items("/api/v1/nodes", labelSelector=nodes.CONTROL_PLANE_ROLE)):
        urls = [url(address, port_of(own, 6443)) for address in node.addresses]
        # Behind NAT, this node's own Node has another address than its server advertises.
        if not (servers | {own}) & set(urls) and not any(map(listening.is_own, node.addresses)):
            servers.update(urls[:1])
    return servers - {own}


def _others_by_hearsay(kube: Kube, gate: Gate, announced: list[str]) -> set[str] | None:
    """By their leases, or else by the load balancer. Only the Nodes could show that there is no other."""
    own = kube.https.url
    if announced:
        return {url(address, port_of(own, 6443)) for address in announced}
    with contextlib.suppress(QuorateError):
        return _others(kube.at(Kubeconfig(gate.kubeconfig).server), own)
    return None


def is_down(manifest: Manifest) -> bool:
    """For an API server that has just failed to serve: whether there is proof that it serves nobody."""
    try:
        return not process.find(APISERVER) or standing.of(manifest, Kube.local(manifest)).state is State.DOWN
    except QuorateError:
        return False


@ops.handles(ops.AwaitServing)
def await_serving(timeout: float, settle: float) -> ops.Result:
    """After a step that failed, the proof that this API server may have requests again."""
    manifest = Manifest.read(APISERVER)
    if not manifest or not process.find(APISERVER):
        raise Refused("The API server does not run, so it stays out of the load balancer. Run again.")
    Gate(timeout, settle).await_running(manifest, (), logs.of(APISERVER))
    return {"changed": False}


def require_no_copies() -> None:
    copies = strays()
    if copies:
        raise Refused(
            f"{MANIFEST_DIR} holds {', '.join(copies)}, which the kubelet may run in place of the real "
            "manifest. Move it out of that directory."
        )


def restart(
    changes: _flags.Changes,
    mounts: Mapping[str, Mount | None],
    files: Mapping[str, str],
    *,
    force: bool,
    gate: Gate,
    check_mode: bool,
) -> ops.Result:
    before = Manifest.configured(APISERVER)
    if not before:
        raise Refused(f"{MANIFEST_DIR} has no {APISERVER}.yaml, so this host is no control-plane node.")
    require_no_copies()
    wanted, present = before.copy(), {each["name"]: each for each in before.mounts}
    wanted.set_flags(changes)
    wanted.set_mounts({name: each for name, each in mounts.items() if each != present.get(name)})
    contents = {path: text.encode() for path, text in files.items()}
    force = force or bool(roll.differing(contents))
    changed = force or wanted.pod != before.pod or roll.pending(APISERVER) or not Manifest.read(APISERVER)
    result: dict[str, Any] = {
        "changed": changed,
        "changed_flags": sorted(_flags.differences(before.flags, changes)),
        "diff": {"before": "\n".join([*before.argv, ""]), "after": "\n".join([*wanted.argv, ""])},
        "notices": require_another(before, gate) if changed else [],
    }
    if changed and not check_mode:
        roll.roll(wanted, gate, restart=force, files=contents)
    return result


@ops.handles(ops.Readdress)
def readdress(address: str, timeout: float, settle: float) -> ops.Result:
    """For a server that advertises another node's address."""
    gate, manifest = Gate(timeout, settle), Manifest.require(APISERVER)
    require_no_copies()
    addresses = {manifest.flag("advertise-address"): address}
    manifest.set_flags({"advertise-address": address})
    for probe in set(PROBES) & set(manifest.container):
        manifest.container[probe] = substitute(manifest.container[probe], addresses)
    if _ANNOUNCED in manifest.annotations:
        manifest.annotate(_ANNOUNCED, url(address, manifest.flag("secure-port", "6443")).partition("//")[2])
    require_another(manifest, gate)
    return {"changed": roll.roll(manifest, gate)}


@ops.handles(ops.StopControlPlane)
def stop_control_plane(timeout: float) -> ops.Result:
    """For a node that leaves. The API server goes last, so that the others can give up their leases."""
    gate, live, changed = Gate(timeout), Manifest.read(APISERVER), False
    for component in reversed(CONTROL_PLANE):
        if live and require_another(live, gate):
            raise Refused("This is the cluster's only API server. Add another control-plane node first.")
        changed |= roll.park(component, gate)
    return {"changed": changed}
