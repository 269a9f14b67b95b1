"""Restarting a component, with or without a change, and what kubeadm-config records of it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from plugins.module_utils._host.encryption_keys import ACCEPTING_FILE
from plugins.module_utils._pods.encryption import with_writers

from .. import encryption, guards
from ..answers import SERVING, of
from ..world import API, Machine, World, numbers, updated
from .registry import handles, require, require_api
from .service import pass_gates, require_another, unpark


def stop_member(world: World, machine: Machine, allow_outage: bool, park: bool) -> None:
    require(guards.may_stop_member(world, machine, allow_outage), "the quorum would end")
    if park:
        require_another(world, machine)
        machine.parked |= {API}


def start(machine: Machine, component: str) -> None:
    machine.broken -= machine.hung & {component}
    machine.parked, machine.pending = machine.parked - {component}, machine.pending | {component}
    machine.note(component)


def _flags(component: str, flags: Mapping[str, list[str]]) -> dict[tuple[str, str], str]:
    return {(component, name): ",".join(values) for name, values in flags.items()}


def _mounts(component: str, mounts: Mapping[str, Any]) -> dict[tuple[str, str], str | None]:
    return {
        (component, name): mount and ":".join(dict.fromkeys([mount["hostPath"], mount["mountPath"]]))
        for name, mount in mounts.items()
    }


@handles("node/change:restart")
def make_way(world: World, machine: Machine, component: str, allow_outage: bool, **_: object) -> None:
    require(component in machine.pods or machine.unit == "active", "it has no such component")
    if component == "etcd":
        stop_member(world, machine, allow_outage, park=world.stacked)
    elif component == API:
        require_another(world, machine)


@handles("node/change:restart")
def change(world: World, machine: Machine, component: str, tag: str = "", **given: Any) -> None:
    machine.flags = updated(machine.flags, _flags(component, given.get("flags", {})))
    machine.mounts = updated(machine.mounts, _mounts(component, given.get("mounts", {})))
    files = dict(given["files"])
    if "accept" in given:
        path, writers = given["accept"]["path"], given["accept"]["writers"]
        files[ACCEPTING_FILE] = with_writers(files.pop(path, "") or dict(machine.files)[path], path, writers)
    machine.files = updated(machine.files, files)
    machine.note(*files)
    if component == API:
        encryption.load(world, machine)
    if component == "etcd":
        version = tag.removesuffix("-0") or dict(machine.programs).get("etcd") or machine.version("etcd")
        ready = {f"etcd-{version}"} & machine.targets or version == machine.version("etcd")
        require(ready, "that etcd was not fetched")
        require(numbers(version)[1] - numbers(machine.version("etcd"))[1] in (0, 1), "etcd does not start")
        stale = any(name.startswith("experimental-") for name in of("etcd", machine.flags))
        require(not (stale and numbers(version)[1] > 6), "etcd does not know a flag")
        first_3_7 = numbers(machine.version("etcd"))[1] < 7 <= numbers(version)[1]
        require(not (machine.v2_log and first_3_7), "etcd panics on its log")
        require(not (machine.v2_data and numbers(version)[1] > 5), "etcd panics")
        machine.versions = updated(machine.versions, {"etcd": version})
    start(machine, component)


@handles("node/change:restart")
def pass_gate(world: World, machine: Machine, component: str, **_: object) -> None:
    machine.pending -= {component}
    require(machine.runs(component), f"{component} does not start")
    if component == API:
        require_api(world, machine)
    if component == "etcd" and world.stacked:
        unpark(world, machine)
        pass_gates(world, machine)


@handles("node/change:restart_kubelet")
def restart_kubelet(world: World, machine: Machine, timeout: float, version: str = "") -> None:
    installed = dict(machine.programs).get("kubelet", machine.version("kubelet"))
    require(version in ("", installed), "the unit starts another file")
    machine.kubelet, machine.versions = True, updated(machine.versions, {"kubelet": installed})
    machine.note("kubelet")


@handles("node/change:await_pods")
def await_pods(world: World, machine: Machine, **_: object) -> None:
    require(all(map(machine.runs, machine.live_pods)), "a component does not start")


@handles("node/change:restart_other_pod")
def restart_other_pod(world: World, machine: Machine, name: str, **_: object) -> None:
    require(machine.kube_vip and machine.kubelet, "it does not start again")
    machine.note(name)


@handles("node/change:retire_files")
def retire_files(world: World, machine: Machine, paths: list[str]) -> None:
    machine.files = updated(machine.files, dict.fromkeys(paths))


@handles("apiserver/cluster:record")
def record(world: World, machine: Machine, edits: dict[str, Any]) -> None:
    require_api(world, machine)
    for component, edit in edits.items():
        world.flags = updated(world.flags, _flags(component, edit.get("flags", {})))
        world.mounts = updated(world.mounts, _mounts(component, edit.get("mounts", {})))
        world.cert_names = tuple(edit.get("fields", {}).get("certSANs", world.cert_names))


@handles("node/renew")
def renew(world: World, machine: Machine, signers: list[dict[str, Any]], timeout: float) -> None:
    for signer in signers:
        require(world.machines[signer["host"]].pods, "it has no CA")
        for request in signer["requests"]:
            require(request["path"] == SERVING or not request["names"], "that one serves no name")
            machine.certificates = updated(machine.certificates, {request["path"]: 365})
            machine.added_names |= set(request["names"])
            machine.note(request["path"])
