"""Restarting the kubelet, and the gate after it."""

from __future__ import annotations

from .._contract import operations as ops
from .._contract.names import COMPONENTS
from .._kubelet import logs
from .._kubelet.manifest import Manifest
from .._kubelet.running import processes
from .._pods import health
from .._pods.gate import Gate
from .._system import process
from .._system.command import run
from .._system.wait import Deadline, NotYet, wait_for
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
