"""Changing or restarting one component on this host, after checking that the cluster can spare it."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any, Iterator, Mapping

from .. import _firewall, _flags
from .._errors import QuorateError, Refused
from .._etcd import local, membership, unit
from .._pods import apiserver, process, roll
from .._pods.gate import Gate
from .._pods.manifest import APISERVER, COMPONENTS, CONTROL_PLANE, Manifest
from .._wait import Deadline
from . import encryption_keys, kubelet, kubelet_trial, margin


def restart(
    component: str,
    timeout: float,
    settle: float,
    flags: _flags.Flags | None = None,
    mounts: Mapping[str, Any] | None = None,
    files: Mapping[str, str] | None = None,
    tag: str = "",
    allow_outage: bool = False,
    accept: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """With `tag`, the image changes, and that is never rolled back. For `accept`, see encryption_keys."""
    gate, manifest = Gate(timeout, settle), roll.configured(component)
    if component == "etcd" and not manifest:
        with member_out_of_service(gate, allow_outage, park=False):
            unit.roll(
                {unit.variable(name): ",".join(v) or None for name, v in (flags or {}).items()}, timeout
            )
        return {"changed": True}
    if not manifest:
        raise Refused(f"This host has no manifest of {component}.")
    apiserver.require_no_copies()
    manifest.set_flags(flags or {})
    manifest.set_mounts(mounts or {})
    if tag:
        manifest.container["image"] = f"{manifest.repository}:{tag}"
    server = Manifest.read(APISERVER)
    if server and component == APISERVER:
        apiserver.require_another(server, gate)
    files = encryption_keys.accepting(files or {}, **accept) if accept else files
    contents = {path: text.encode() for path, text in (files or {}).items()}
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
            _give_up_leadership(gate.timeout)
            yield
        except QuorateError:
            with contextlib.suppress(QuorateError):
                _unpark_apiserver(Gate(min(gate.timeout, 60), gate.settle), park)
            raise
        _unpark_apiserver(gate, park)


def restart_kubelet_apart(version: str, timeout: float, settle: float, allow_outage: bool) -> dict[str, Any]:
    """Restart the kubelet while the static pods are stopped in good order, so that it has none to kill."""
    gate, server, stacked = Gate(timeout, settle), Manifest.read(APISERVER), Manifest.read("etcd")
    if stacked:
        margin.require_margin(allow_outage)
    if server:
        apiserver.require_another(server, gate)
    kubelet_trial.require_success()
    with contextlib.ExitStack() as pause:
        for component in reversed(CONTROL_PLANE):
            pause.enter_context(roll.paused(component, gate))
        if stacked:
            _give_up_leadership(timeout)
            pause.enter_context(roll.paused("etcd", gate))
        kubelet.restart(timeout, version)
        resume(timeout, settle)
    return {"changed": True}


def resume(timeout: float, settle: float) -> dict[str, Any]:
    """Finish what an interrupted run began: parked manifests return, and every open gate is passed."""
    changes = [unit.pending(), _firewall.sweep()]
    if any(map(roll.configured, COMPONENTS)) and not process.find("kubelet"):
        kubelet.restart(timeout)
    if unit.pending():
        unit.roll({}, timeout)
    for manifest in filter(None, map(roll.configured, COMPONENTS)):
        changes.append(roll.roll(manifest, Gate(timeout, settle)))
    return {"changed": any(changes)}


def retire_files(paths: list[str]) -> dict[str, Any]:
    moved = [roll.set_aside(Path(path)) for path in paths]
    return {"changed": any(moved)}


def _unpark_apiserver(gate: Gate, parked: bool) -> None:
    for manifest in filter(None, [roll.parked(APISERVER) if parked else None]):
        roll.roll(manifest, gate)


def _give_up_leadership(timeout: float) -> None:
    own = margin.own_member()
    if own and own["is_leader"]:
        membership.move_leader_away(*local.default_access(), own["id"], Deadline(timeout))
