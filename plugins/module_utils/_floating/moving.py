"""Moving the floating address off this host, and letting it come back."""

from __future__ import annotations

import contextlib
import shutil
import signal
import socket
import syslog
from typing import Sequence

from .._certificates import certificates
from .._contract import operations as ops
from .._contract.addresses import endpoint_url
from .._contract.errors import QuorateError, TimedOut
from .._kube.client import Kube
from .._kube.kubeconfig import ADMIN, Kubeconfig
from .._kubelet import manifest
from .._pods import other_pods
from .._system import interfaces
from .._system.command import attempt, run
from .._system.files import read_record, sync_directory, write_atomically, write_record
from .._system.wait import Deadline, comes_true, wait_out
from . import lists, managers

# kube-vip's candidates look at the lease every 1 to 2 s, with up to 120% of jitter.
_LEASE_SECONDS = 5
_MOVING_SECONDS = 20
# One that rejects its configuration ends at once.
_PROVING_SECONDS = 3


@ops.handles(ops.ReleaseAddress)
def release(
    addresses: Sequence[str], endpoint: str, successor: tuple[str, str], for_good: bool, timeout: float
) -> ops.Result:
    """Stop what manages these addresses here. The gate is that another host serves the API at them.

    `successor` is the Node's name and the host name of one that can.
    """
    node_name, tls = certificates.kubelet_name(), Kubeconfig(ADMIN).tls()

    def problem() -> str:
        # On a new connection each time: one from the address to itself hangs once that has moved.
        with contextlib.closing((kube := Kube(endpoint_url(endpoint), tls, timeout=1)).https):
            return kube.problem()

    held = {at: device for at, device in interfaces.networks().items() if at.partition("/")[0] in addresses}
    worked = held and not Kube(endpoint_url(endpoint), tls).problem()
    for each in managers.find(node_name):
        if set(each.observed.addresses) & set(addresses):
            if held and each.pod and each.observed.program == managers.KUBE_VIP:
                _hand_lease_over(each.pod, node_name, successor)
            _stop(each, for_good, timeout)
    # One that is killed, or told to preserve it, leaves the address behind.
    for network, interface in interfaces.networks().items():
        if network.partition("/")[0] in addresses:
            run("ip", "address", "delete", network, "dev", interface)
    if held:
        syslog.syslog("quorate: the floating address has left")
    try:
        if worked:
            wait_out(
                f"another host to serve {endpoint}", problem, Deadline(min(timeout, _MOVING_SECONDS)), 0.1
            )
    except TimedOut as error:
        # At once, and not by the pod: the kubelet starts none while its own requests to the address hang.
        for network, interface in held.items():
            attempt("ip", "address", "add", network, "dev", interface)
        offer(timeout)
        raise TimedOut(
            f"{error}. This host offers the address again, and its API server has not stopped. See the log "
            "of kube-vip or keepalived on the others."
        ) from None
    # This host's own connections from the address would hang for 45 s, the kubelet's among them.
    for network in held:
        attempt("ss", "--kill", "--tcp", "src", f"[{network.partition('/')[0]}]")
    return {"changed": True}


@ops.handles(ops.OfferAddress)
def offer(timeout: float) -> ops.Result:
    """Start what `release` has stopped, or what a joining node has been given. haproxy comes first."""
    waiting, node_name = managers.pods(managers.RELEASED_DIR, managers.NEW_DIR), certificates.kubelet_name()
    record = read_record(managers.RECORD, managers.FORMAT)
    for pod in (pod for pod in waiting if pod.program == managers.HAPROXY):
        _start(pod, node_name, timeout)
    if any(pod.program == managers.HAPROXY for pod in managers.pods()):
        wait_out("haproxy to open its ports", lists.closed_ports, Deadline(timeout))
    for pod in (pod for pod in waiting if pod.program != managers.HAPROXY):
        _start(pod, node_name, timeout)
    if record:
        run("systemctl", *(("enable", "--now") if record["disabled"] else ("start",)), "keepalived")
        managers.RECORD.unlink()
    for directory in (managers.RELEASED_DIR, managers.NEW_DIR):
        with contextlib.suppress(OSError):
            directory.rmdir()
    return {"changed": bool(waiting or record)}


def _hand_lease_over(pod: managers.Pod, node_name: str, successor: tuple[str, str]) -> None:
    """A candidate that finds its own name in the lease takes the address, while this host still has it.

    Should that fail, kube-vip gives the lease up as it ends, and the address is away until the next election.
    """
    settings = pod.settings
    name = settings.get("vip_leasename") or settings.get("leaseName") or "plndr-cp-lock"
    namespace = settings.get("cp_namespace") or settings.get("namespace") or "kube-system"
    path = f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/{name}"
    with contextlib.suppress(QuorateError, KeyError):
        kube = Kube.local(timeout=3)
        # It goes by the Node's name where vip_nodename gives that, and otherwise by the host's.
        own, heir = (
            (node_name, successor[0]) if "vip_nodename" in settings else (socket.gethostname(), successor[1])
        )
        if kube.call("GET", path)["spec"]["holderIdentity"] == own:
            given = kube.call("PATCH", path, {"spec": {"holderIdentity": heir}})["spec"]
            comes_true(lambda: kube.call("GET", path)["spec"] != given, _LEASE_SECONDS, 0.05)


def _stop(manager: managers.Manager, for_good: bool, timeout: float) -> None:
    if manager.pod and manager.pod.path.parent == manifest.MANIFEST_DIR:
        managers.RELEASED_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
        shutil.move(str(manager.pod.path), managers.RELEASED_DIR / manager.pod.path.name)
        sync_directory(managers.RELEASED_DIR)
        for each in manager.processes:
            each.send(signal.SIGTERM)
    elif not manager.pod and manager.observed.state != "stopped":
        disabled = (read_record(managers.RECORD, managers.FORMAT) or {}).get("disabled")
        disabled = disabled or (for_good and not attempt("systemctl", "is-enabled", "keepalived").returncode)
        write_record(managers.RECORD, managers.FORMAT, {"disabled": bool(disabled)})
        run("systemctl", *(("disable", "--now") if disabled else ("stop",)), "keepalived")

    def left() -> str:
        return "it still runs" * any(each.lives for each in manager.processes)

    wait_out(f"{manager.observed.program} to stop", left, Deadline(timeout), 0.05)


def _start(pod: managers.Pod, node_name: str, timeout: float) -> None:
    """The manifest waits until its pod has lasted, so that a run which is cut short proves it again."""
    live = manifest.MANIFEST_DIR / pod.path.name
    if not live.exists():
        write_atomically(live, pod.path.read_bytes())

    def problem() -> str:
        ages = [each.age for each in other_pods.containers(pod.content, node_name)]
        return (
            ""
            if min(ages, default=0) >= _PROVING_SECONDS
            else "no container lasts; see its log in /var/log/pods"
        )

    wait_out(f"the static pod {pod.name}", problem, Deadline(timeout))
    pod.path.unlink()
