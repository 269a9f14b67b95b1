"""Stopping all that this host does for the control plane, for the operator's tasks and a reboot."""

from __future__ import annotations

import os
import time

from .._contract import operations as ops
from .._contract.names import COMPONENTS, CONTROL_PLANE
from .._etcd import local
from .._kubelet.manifest import Manifest
from .._pods import comeback, roll
from .._pods.gate import Gate
from .._system import keeper, lock as _lock
from .._system.command import attempt, find_program, run
from . import restart, unit

# The command, and the status by which it says that a reboot is required.
_ORACLES = ((("needs-restarting", "-r"), 1), (("zypper", "needs-rebooting"), 102))


@ops.handles(ops.StopForMaintenance)
def stop(allow_outage: bool, timeout: float) -> ops.Result:
    """All returns by itself at a boot, or once the run's lock has expired (invariant 5)."""
    gate = Gate(timeout)
    restart.require_others(gate, allow_outage, with_member=True)
    try:
        for component in filter(Manifest.configured, reversed(CONTROL_PLANE)):
            roll.park_until_boot(component, gate)
        restart.give_up_leadership(timeout)
        if Manifest.configured("etcd"):
            roll.park_until_boot("etcd", gate)
        elif local.find():
            unit.pause(timeout)
    finally:
        holder = _holder()
        keeper.detach(lambda: _return_if_abandoned(holder), keep=2)
    return {"changed": True}


@ops.handles(ops.AskReboot)
def ask_reboot(only_if_required: bool) -> ops.Result:
    """Fedora's and RHEL's tool is in dnf-utils. Without it, dnf's own plugin is asked."""
    if not only_if_required or os.path.exists("/run/reboot-required"):
        return {"changed": False, "reboot": True}
    for argv, status in _ORACLES:
        if find_program(argv[0]):
            return {"changed": False, "reboot": attempt(*argv).returncode == status}
    if not find_program("dnf") or find_program("apt-get"):
        return {"changed": False, "reboot": False}
    # Status 1 also stands for a missing plugin. What is not known counts as required.
    return {"changed": False, "reboot": bool(attempt("dnf", "needs-restarting", "-r").returncode)}


@ops.handles(ops.EndMaintenance)
def end(timeout: float, settle: float) -> ops.Result:
    if unit.pending():
        unit.proceed(timeout)
    return restart.resume(timeout, settle)


def _holder() -> str:
    lock = _lock.current()
    return str(lock["run"]) if lock and lock["live"] else ""


def _return_if_abandoned(run_id: str) -> None:
    while unit.pending() or any(map(comeback.is_assured, COMPONENTS)):
        if not run_id or _holder() != run_id:
            for component in filter(comeback.is_assured, COMPONENTS):
                roll.unpark(component)
            if unit.pending():
                run("systemctl", "start", "--no-block", "etcd")
            return
        time.sleep(0.5)
