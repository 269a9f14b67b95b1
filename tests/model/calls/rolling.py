"""Restarting a component, with or without a change, and what kubeadm-config records of it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from plugins.module_utils._contract import operations as ops
from plugins.module_utils._contract.encryption import ACCEPTING_FILE, with_writers
from plugins.module_utils._contract.flags import Flags
from plugins.plugin_utils._plan import flows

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


@handles(ops.Restart)
def make_way(world: World, machine: Machine, op: ops.Restart) -> None:
    require(op.component in machine.pods or machine.unit == "active", "it has no such component")
    if op.component == "etcd":
        stop_member(world, machine, op.allow_outage, park=world.stacked)
    require(op.component != API, "that has its public module")


@handles(flows.RestartApiServer)
def spare_apiserver(world: World, machine: Machine, op: object = None) -> None:
    require(API in machine.pods, "it is no control-plane node")
    require_another(world, machine)


@handles(flows.RestartApiServer)
def write_manifest(world: World, machine: Machine, op: flows.RestartApiServer) -> None:
    flags, files = dict(op.flags), dict(op.files)
    if "etcd-servers" in flags:
        machine.etcd_servers = tuple(",".join(flags.pop("etcd-servers")).split(","))
    if op.accept:
        path, writers = op.accept["path"], op.accept["writers"]
        files[ACCEPTING_FILE] = with_writers(files.pop(path, "") or dict(machine.files)[path], path, writers)
    _write(machine, API, flags, op.mounts, files)
    encryption.load(world, machine)
    if op.restart:
        start(machine, API)
    machine.parked, machine.pending = machine.parked - {API}, machine.pending | {API}


@handles(flows.RestartApiServer)
def pass_apiserver_gate(world: World, machine: Machine, op: flows.RestartApiServer) -> None:
    machine.pending -= {API} if op.restart else set()
    require_api(world, machine)
    machine.pending -= {API}


def _write(
    machine: Machine, component: str, flags: Flags, mounts: Mapping[str, Any], files: Mapping[str, str]
) -> None:
    machine.flags = updated(machine.flags, _flags(component, flags))
    machine.mounts = updated(machine.mounts, _mounts(component, mounts))
    machine.files = updated(machine.files, files)
    machine.note(*files)


@handles(ops.Restart)
def change(world: World, machine: Machine, op: ops.Restart) -> None:
    _write(machine, op.component, op.flags, op.mounts, op.files)
    if op.component == "etcd":
        version = op.tag.removesuffix("-0") or dict(machine.programs).get("etcd") or machine.version("etcd")
        ready = {f"etcd-{version}"} & machine.targets or version == machine.version("etcd")
        require(ready, "that etcd was not fetched")
        require(numbers(version)[1] - numbers(machine.version("etcd"))[1] in (0, 1), "etcd does not start")
        stale = any(name.startswith("experimental-") for name in of("etcd", machine.flags))
        require(not (stale and numbers(version)[1] > 6), "etcd does not know a flag")
        first_3_7 = numbers(machine.version("etcd"))[1] < 7 <= numbers(version)[1]
        require(not (machine.v2_log and first_3_7), "etcd panics on its log")
        require(not (machine.v2_data and numbers(version)[1] > 5), "etcd panics")
        machine.versions = updated(machine.versions, {"etcd": version})
    start(machine, op.component)


@handles(ops.Restart)
def pass_gate(world: World, machine: Machine, op: ops.Restart) -> None:
    machine.pending -= {op.component}
    require(machine.runs(op.component), f"{op.component} does not start")
    if op.component == "etcd" and world.stacked:
        unpark(world, machine)
        pass_gates(world, machine)


@handles(ops.RestartKubelet)
def restart_kubelet(world: World, machine: Machine, op: ops.RestartKubelet) -> None:
    installed = dict(machine.programs).get("kubelet", machine.version("kubelet"))
    require(op.version in ("", installed), "the unit starts another file")
    machine.kubelet, machine.versions = True, updated(machine.versions, {"kubelet": installed})
    machine.note("kubelet")


@handles(ops.AwaitPods)
def await_pods(world: World, machine: Machine, op: object = None) -> None:
    require(all(map(machine.runs, machine.live_pods)), "a component does not start")


@handles(ops.RestartOtherPod)
def restart_other_pod(world: World, machine: Machine, op: ops.RestartOtherPod) -> None:
    require(machine.kube_vip and machine.kubelet, "it does not start again")
    machine.note(op.name)


@handles(ops.RetireFiles)
def retire_files(world: World, machine: Machine, op: ops.RetireFiles) -> None:
    machine.files = updated(machine.files, dict.fromkeys(op.paths))


@handles(ops.EditKubeadmConfig)
def record(world: World, machine: Machine, op: ops.EditKubeadmConfig) -> None:
    require_api(world, machine)
    for component, edit in op.edits.items():
        world.flags = updated(world.flags, _flags(component, edit.get("flags", {})))
        world.mounts = updated(world.mounts, _mounts(component, edit.get("mounts", {})))
        world.cert_names = tuple(edit.get("fields", {}).get("certSANs", world.cert_names))


@handles(flows.Renew, only_if=lambda op: isinstance(op.place, ops.PlaceCertificates))
def renew(world: World, machine: Machine, op: flows.Renew) -> None:
    for signer in op.signers:
        require(world.machines[signer.host].pods and not world.external_ca, "it has no CA")
        assert isinstance(signer.operation, ops.SignCertificates)
        for request in signer.operation.requests:
            require(request["path"] == SERVING or not request["names"], "that one serves no name")
            machine.certificates = updated(machine.certificates, {request["path"]: 365})
            machine.added_names |= set(request["names"])
            machine.note(request["path"])
