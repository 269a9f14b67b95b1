"""Changing or restarting one component on this host, after checking that the cluster can spare it."""

from __future__ import annotations

import contextlib
import syslog
from pathlib import Path
from typing import Iterator, Mapping

from .._contract import flags as _flags, operations as ops
from .._contract.errors import QuorateError, Refused
from .._contract.names import APISERVER, COMPONENTS, CONTROL_PLANE, Mount
from .._etcd import local, margin, membership
from .._kubelet.manifest import PARKED_DIR, Manifest, path_of
from .._pods import apiserver, roll
from .._pods.gate import Gate
from .._system import firewall, process
from .._system.wait import Deadline
from . import kubelet, kubelet_trial, unit


@ops.handles(ops.Restart)
def restart(
    component: str,
    timeout: float,
    settle: float,
    flags: _flags.Flags,
    mounts: Mapping[str, Mount | None],
    files: Mapping[str, str],
    tag: str,
    allow_outage: bool,
) -> ops.Result:
    """Any but the API server, which has its public module. A new `tag` is never rolled back."""
    gate, manifest = Gate(timeout, settle), Manifest.configured(component)
    if component == "etcd" and not manifest:
        with member_out_of_service(gate, allow_outage, park=False):
            unit.roll({name: ",".join(v) or None for name, v in flags.items()}, timeout)
        return {"changed": True}
    if not manifest or component == APISERVER:
        raise Refused(f"This host has no manifest of {component} to restart in this way.")
    apiserver.require_no_copies()
    manifest.set_flags(flags)
    manifest.set_mounts(mounts)
    if tag:
        manifest.container["image"] = f"{manifest.repository}:{tag}"
    contents = {path: text.encode() for path, text in files.items()}
    if component != "etcd":
        roll.roll(manifest, gate, restart=True, files=contents)
        return {"changed": True}
    with member_out_of_service(gate, allow_outage, park=True):
        roll.roll(manifest, gate, restart=True, files=contents, rollback=not tag)
    return {"changed": True}


@contextlib.contextmanager
def member_out_of_service(gate: Gate, allow_outage: bool, *, park: bool) -> Iterator[None]:
    """Leadership moves away. With `park`, so does the local API server, whose requests would stall."""
    margin.require_margin(allow_outage)
    server = Manifest.read(APISERVER)
    if park and server:
        apiserver.require_another(server, gate)
    with roll.paused(APISERVER, gate) if park and server else contextlib.nullcontext():
        try:
            give_up_leadership(gate.timeout)
            yield
        except QuorateError:
            with contextlib.suppress(QuorateError):
                _unpark_apiserver(Gate(min(gate.timeout, 60), gate.settle), park)
            raise
        _unpark_apiserver(gate, park)


@ops.handles(ops.RestartKubeletApart)
def restart_kubelet_apart(
    version: str, timeout: float, settle: float, allow_outage: bool, etcd_tag: str = ""
) -> ops.Result:
    """Restart the kubelet while the static pods are stopped in good order, so that it has none to kill.

    The member returns with `etcd_tag`, which is never rolled back.
    """
    gate, stacked = Gate(timeout, settle), bool(Manifest.read("etcd"))
    require_others(gate, allow_outage, with_member=stacked)
    kubelet_trial.require_success()
    with pods_paused(gate, with_member=stacked):
        if etcd_tag and (member := Manifest.parked("etcd")):
            member.container["image"] = f"{member.repository}:{etcd_tag}"
            member.write(path_of("etcd", PARKED_DIR))
        kubelet.restart(timeout, version)
        resume(timeout, settle)
    return {"changed": True}


def require_others(gate: Gate, allow_outage: bool, *, with_member: bool) -> None:
    """Refuse unless the cluster can spare this host's API server, and perhaps its member."""
    if with_member:
        margin.require_margin(allow_outage)
    for server in filter(None, [Manifest.read(APISERVER)]):
        apiserver.require_another(server, gate)


@contextlib.contextmanager
def pods_paused(gate: Gate, *, with_member: bool) -> Iterator[None]:
    """The block should `resume` them. A member under systemd only gives up its leadership."""
    with contextlib.ExitStack() as pause:
        for component in filter(Manifest.configured, reversed(CONTROL_PLANE)):
            pause.enter_context(roll.paused(component, gate))
        if with_member:
            give_up_leadership(gate.timeout)
        if with_member and Manifest.configured("etcd"):
            pause.enter_context(roll.paused("etcd", gate))
        yield


@ops.handles(ops.Resume)
def resume(timeout: float, settle: float) -> ops.Result:
    """Finish what an interrupted run began: parked manifests return, and every open gate is passed."""
    changes = [unit.pending(), firewall.sweep()]
    if any(map(Manifest.configured, COMPONENTS)) and not process.find("kubelet"):
        kubelet.restart(timeout)
    if unit.pending():
        unit.roll({}, timeout)
    for manifest in filter(None, map(Manifest.configured, COMPONENTS)):
        changes.append(roll.roll(manifest, Gate(timeout, settle)))
    return {"changed": any(changes)}


@ops.handles(ops.RetireFiles)
def retire_files(paths: list[str]) -> ops.Result:
    moved = [roll.set_aside(Path(path)) for path in paths]
    return {"changed": any(moved)}


def _unpark_apiserver(gate: Gate, parked: bool) -> None:
    for manifest in filter(None, [Manifest.parked(APISERVER) if parked else None]):
        roll.roll(manifest, gate)


def give_up_leadership(timeout: float) -> None:
    own, leads = margin.own_member()
    syslog.syslog("quorate: this host's member is to stop")
    if own and leads:
        membership.move_leader_away(*local.default_access(), own.id, Deadline(timeout))
