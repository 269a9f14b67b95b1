"""Fetching versions, and kubeadm's upgrade with its own checks."""

from __future__ import annotations

from plugins.module_utils._contract import operations as ops

from ..answers import rendered
from ..world import ADMIN, API, LOCAL, PLANE, Machine, World, kubeadm_addons, numbers, updated
from .leaving import uncordon
from .registry import handles, require, require_api
from .rolling import restart_kubelet, stop_member
from .service import pass_gates, require_another, unpark


@handles(ops.Fetch)
def fetch(world: World, machine: Machine, op: ops.Fetch) -> None:
    machine.staged |= set(op.binaries.items())


@handles(ops.Foresee)
def foresee(world: World, machine: Machine, op: ops.Foresee) -> None:
    machine.foreseen = frozenset({**dict(machine.foreseen), op.version: tuple(op.arguments)}.items())


@handles(ops.MigrateConfiguration)
def migrate_configuration(world: World, machine: Machine, op: object = None) -> None:
    require_api(world, machine)
    world.api_version = "v1beta4"


@handles(ops.CheckV2Store)
def check_v2_store(world: World, machine: Machine, op: object = None) -> None:
    require(numbers(machine.version("etcd")) >= (3, 5, 32), "its etcdutl is too old")
    require(not machine.v2_data, "the v2 store has content")


@handles(ops.LeaveV2Log)
def leave_v2_log(world: World, machine: Machine, op: object = None) -> None:
    require(not machine.v2_log or (world.leader and machine.runs("etcd")), "etcd takes no entries")
    machine.v2_log = any(numbers(m.version("etcd"))[1] < 6 for m in world.machines.values() if m.data)


@handles(ops.NoteTarget)
def note_target(world: World, machine: Machine, op: ops.NoteTarget) -> None:
    machine.targets |= {op.target}


@handles(ops.PrepareKubernetes)
def prepare_kubernetes(world: World, machine: Machine, op: ops.PrepareKubernetes) -> None:
    require_api(world, machine)
    require(("kubeadm", op.version) in machine.staged | machine.programs, "kubeadm has not been fetched")
    machine.targets |= {f"kubernetes-{op.version}"}


@handles(ops.PrepareEtcd)
def prepare_etcd(world: World, machine: Machine, op: ops.PrepareEtcd) -> None:
    require_api(world, machine)
    require(op.tag == f"{op.version}-0", "there is no such image")
    machine.targets |= {f"etcd-{op.version}"}


@handles(ops.Preflight)
def preflight(world: World, machine: Machine, op: ops.Preflight) -> None:
    require_api(world, machine)
    require(f"kubernetes-{op.version}" in machine.targets, "kubeadm has not been fetched")
    require(numbers(op.version)[1] < 37 or world.api_version != "v1beta3", "kubeadm does not read v1beta3")
    machine.mark(f"preflight {op.version}")


@handles(ops.UpgradeAddon)
def upgrade_addon(world: World, machine: Machine, op: ops.UpgradeAddon) -> None:
    require_api(world, machine)
    servers = {each.version(API) for each in world.machines.values() if API in each.pods}
    require(
        len(servers) == 1 and op.image == kubeadm_addons(min(servers))[op.name], "that image does not fit"
    )
    world.addons = updated(world.addons, {op.name: op.image})


@handles(ops.KeepHandEdits)
def keep_hand_edits(world: World, machine: Machine, op: object = None) -> None:
    require_api(world, machine)
    world.flags = updated(world.flags, dict(machine.flags - rendered(world)))
    world.mounts = updated(world.mounts, dict(machine.mounts))


@handles(ops.PinEtcd)
def pin_etcd(world: World, machine: Machine, op: ops.PinEtcd) -> None:
    require_api(world, machine)
    world.pin = world.our_pin = op.tag


@handles(ops.UpgradeControlPlane)
def upgrade_apiserver(world: World, machine: Machine, op: ops.UpgradeControlPlane) -> None:
    require_another(world, machine)
    require(dict(machine.programs)["kubeadm"] == op.version, "kubeadm is of another version")
    require(op.first or world.version == op.version, "`kubeadm upgrade node` follows kubeadm-config")
    require(f"kubernetes-{op.version}" in machine.targets, "the images have not been pulled")
    machine.mark("upgrading")
    machine.versions = updated(machine.versions, {API: op.version})
    machine.flags = frozenset(each for each in machine.flags if each[0][0] == "etcd") | rendered(world)
    machine.mounts, machine.etcd_servers = world.mounts, world.etcd_endpoints or (LOCAL,)
    machine.broken -= machine.hung & PLANE


@handles(ops.UpgradeControlPlane)
def upgrade_controllers(world: World, machine: Machine, op: ops.UpgradeControlPlane) -> None:
    require_api(world, machine)
    machine.kubelet_settings = frozenset(op.kubelet_settings.items())
    world.api_version = "v1beta4"
    machine.note(*[ADMIN] * machine.kube_vip)
    machine.versions, world.version = updated(machine.versions, dict.fromkeys(PLANE, op.version)), op.version


@handles(ops.UpgradeControlPlane)
def pass_upgrade_gate(world: World, machine: Machine, op: object = None) -> None:
    require(all(map(machine.runs, PLANE)), "a component does not start")
    machine.unmark("upgrading")
    machine.unmark("preflight")


@handles(ops.ConfigureKubelet)
def configure_kubelet(world: World, machine: Machine, op: ops.ConfigureKubelet) -> None:
    require(world.serving and not machine.pods, "it is no worker of a cluster that serves")
    require(numbers(dict(machine.programs)["kubeadm"])[:2] == numbers(world.version)[:2], "kubeadm is off")
    machine.kubelet_settings = frozenset(op.kubelet_settings.items())


@handles(ops.RestartKubeletApart)
def step_aside(world: World, machine: Machine, op: ops.RestartKubeletApart) -> None:
    if world.stacked:
        stop_member(world, machine, op.allow_outage, park=False)
    require_another(world, machine)
    machine.parked |= machine.pods


@handles(ops.RestartKubeletApart)
def retag_member(world: World, machine: Machine, op: ops.RestartKubeletApart) -> None:
    if version := op.etcd_tag.removesuffix("-0"):
        require(f"etcd-{version}" in machine.targets, "that etcd was not fetched")
        require(numbers(version)[:2] == numbers(machine.version("etcd"))[:2], "etcd does not start")
        machine.versions = updated(machine.versions, {"etcd": version})


@handles(ops.RestartKubeletApart)
def change_kubelet(world: World, machine: Machine, op: ops.RestartKubeletApart) -> None:
    restart_kubelet(world, machine, ops.RestartKubelet(op.timeout, op.version))
    unpark(world, machine)


handles(ops.RestartKubeletApart)(pass_gates)


@handles(ops.AwaitKubelet)
def await_kubelet(world: World, machine: Machine, op: ops.AwaitKubelet) -> None:
    require_api(world, machine)
    (own,) = (each for each in world.machines.values() if each.node_name == op.node)
    require(own.up and own.kubelet and own.version("kubelet") == op.version, f"{op.node} is not Ready")
    uncordon(world, machine, ops.Uncordon([op.node]))
