"""Restarting the kubelet, and the gate after it."""

from __future__ import annotations

import socket
import time

from .._contract import operations as ops
from .._contract.errors import QuorateError
from .._contract.names import COMPONENTS
from .._kube import nodes
from .._kube.client import Kube
from .._kube.kubeconfig import KUBELET, Kubeconfig
from .._kubelet import kubelet_settings, logs
from .._kubelet.manifest import Manifest
from .._kubelet.running import processes
from .._pods import health
from .._pods.gate import Gate
from .._system import process
from .._system.command import run
from .._system.wait import Deadline, NotYet, wait_for, wait_out
from . import kubelet_trial


@ops.handles(ops.RestartKubelet)
def restart(timeout: float, version: str = "") -> ops.Result:
    """Wait for a new process that is healthy, and has the version if one is given."""
    old = {each.identity for each in process.find("kubelet")}

    def healthy() -> None:
        new = [each for each in process.find("kubelet") if each.identity not in old]
        problem = health.kubelet_problem() if new else "no new process runs"
        if new and version and new[0].version not in (version, ""):
            problem = f"the new process is {new[0].version}, so the unit starts another file"
        if problem:
            raise NotYet(f"{problem}; see `journalctl -u kubelet`")

    if old:
        kubelet_trial.require_success()
    else:
        run("systemctl", "daemon-reload")
    run("systemctl", "restart", "kubelet")
    wait_for("a healthy new kubelet", healthy, Deadline(timeout))
    return {"changed": True}


@ops.handles(ops.AwaitPods)
def await_pods(timeout: float, settle: float) -> ops.Result:
    """A new kubelet may restart the static pods. Only an API server that it did restart must settle."""
    for manifest in filter(None, map(Manifest.read, COMPONENTS)):
        age = min((each.age for each in processes(manifest.component)), default=0)
        gate = Gate(timeout, settle if age < 3 * settle else 0)
        gate.await_running(manifest, (), logs.of(manifest.component))
    return {"changed": False}


@ops.handles(ops.AwaitNode)
def await_node(node: str, ready: bool, timeout: float, settle: float) -> ops.Result:
    """One kubelet stays healthy for `settle`, reaches its runtime, and has reported since this boot."""
    config = Kubeconfig(KUBELET)
    since: dict[str, float] = {}
    kube = Kube(config.server, config.tls(), timeout=5)

    def problem() -> str:
        running = [each.identity for each in process.find("kubelet")]
        found = (health.kubelet_problem() if running else "it does not run") or _runtime_problem()
        found = found or _node_problem(kube, node, ready)
        if found:
            since.clear()
            return f"{found}; see `journalctl -u kubelet`"
        held = time.monotonic() - since.setdefault(running[0], time.monotonic())
        return f"healthy for only {held:.0f} of {settle:g} s" * (held < settle)

    run("systemctl", "start", "kubelet")
    wait_out(f"the kubelet of {node}", problem, Deadline(timeout + settle), 0.5)
    return {"changed": False}


def _runtime_problem() -> str:
    path = kubelet_settings.runtime_endpoint().rpartition("://")[2]
    with socket.socket(socket.AF_UNIX) as connection:
        return f"no container runtime listens at {path}" * bool(connection.connect_ex(path))


def _node_problem(kube: Kube, name: str, ready: bool) -> str:
    try:
        node = kube.call("GET", f"/api/v1/nodes/{name}")
    except QuorateError as error:
        return str(error)
    if node["status"]["nodeInfo"]["bootID"] != process.boot_id():
        return "it has not reported since the boot"
    return "its Node is not Ready" * (ready and not nodes.summary(node).ready)
