"""Fetching versions, and kubeadm's upgrade with its own checks."""

from __future__ import annotations

from ..answers import rendered
from ..world import ADMIN, API, LOCAL, PLANE, Machine, World, kubeadm_addons, numbers, updated
from .leaving import uncordon
from .registry import handles, require, require_api
from .rolling import restart_kubelet, stop_member
from .service import pass_gates, require_another, unpark


@handles("node/install:fetch")
def fetch(world: World, machine: Machine, programs: dict[str, str], **_: object) -> None:
    machine.staged |= set(programs.items())


@handles("node/foresee:foresee")
def foresee(world: World, machine: Machine, version: str, arguments: list[str], **_: object) -> None:
    machine.foreseen = frozenset({**dict(machine.foreseen), version: tuple(arguments)}.items())


@handles("node/upgrade:migrate_configuration")
def migrate_configuration(world: World, machine: Machine) -> None:
    require_api(world, machine)
    world.api_version = "v1beta4"


@handles("node/upgrade:check_v2_store")
def check_v2_store(world: World, machine: Machine, timeout: float) -> None:
    require(numbers(machine.version("etcd")) >= (3, 5, 32), "its etcdutl is too old")
    require(not machine.v2_data, "the v2 store has content")


@handles("node/upgrade:leave_v2_log")
def leave_v2_log(world: World, machine: Machine, timeout: float) -> None:
    require(not machine.v2_log or (world.leader and machine.runs("etcd")), "etcd takes no entries")
    machine.v2_log = any(numbers(m.version("etcd"))[1] < 6 for m in world.machines.values() if m.data)


@handles("node/equip:receive")
def receive_patches(world: World, machine: Machine) -> None:
    machine.patched = True


@handles("node/upgrade:note")
def note_target(world: World, machine: Machine, target: str) -> None:
    machine.targets |= {target}


@handles("node/upgrade:prepare_kubernetes")
def prepare_kubernetes(world: World, machine: Machine, version: str, **_: object) -> None:
    require_api(world, machine)
    require(("kubeadm", version) in machine.staged | machine.programs, "kubeadm has not been fetched")
    machine.targets |= {f"kubernetes-{version}"}


@handles("node/upgrade:prepare_etcd")
def prepare_etcd(world: World, machine: Machine, version: str, tag: str, timeout: float) -> None:
    require_api(world, machine)
    require(tag == f"{version}-0", "there is no such image")
    machine.targets |= {f"etcd-{version}"}


@handles("node/upgrade:preflight")
def preflight(world: World, machine: Machine, version: str, **_: object) -> None:
    require_api(world, machine)
    require(f"kubernetes-{version}" in machine.targets, "kubeadm has not been fetched")
    require(numbers(version)[1] < 37 or world.api_version != "v1beta3", "kubeadm does not read v1beta3")
    machine.mark(f"preflight {version}")


@handles("apiserver/cluster:upgrade_addon")
def upgrade_addon(world: World, machine: Machine, name: str, image: str, timeout: float) -> None:
    require_api(world, machine)
    servers = {each.version(API) for each in world.machines.values() if API in each.pods}
    require(len(servers) == 1 and image == kubeadm_addons(min(servers))[name], "that image does not fit")
    world.addons = updated(world.addons, {name: image})


@handles("node/upgrade:keep_hand_edits")
def keep_hand_edits(world: World, machine: Machine, patches: str) -> None:
    require_api(world, machine)
    world.flags = updated(world.flags, dict(machine.flags - rendered(world)))
    world.mounts = updated(world.mounts, dict(machine.mounts))


@handles("apiserver/cluster:pin_etcd")
def pin_etcd(world: World, machine: Machine, tag: str) -> None:
    require_api(world, machine)
    world.pin = world.our_pin = tag


@handles("node/upgrade:control_plane")
def upgrade_apiserver(world: World, machine: Machine, version: str, first: bool, **_: object) -> None:
    require_another(world, machine)
    require(dict(machine.programs)["kubeadm"] == version, "kubeadm is of another version")
    require(first or world.version == version, "`kubeadm upgrade node` follows kubeadm-config")
    require(f"kubernetes-{version}" in machine.targets, "the images have not been pulled")
    machine.mark("upgrading")
    machine.versions = updated(machine.versions, {API: version})
    machine.flags = frozenset(each for each in machine.flags if each[0][0] == "etcd") | rendered(world)
    machine.mounts, machine.etcd_servers = world.mounts, world.etcd_endpoints or (LOCAL,)
    machine.broken -= machine.hung & PLANE


@handles("node/upgrade:control_plane")
def upgrade_controllers(
    world: World, machine: Machine, version: str, kubelet_settings: dict[str, int], **_: object
) -> None:
    require_api(world, machine)
    machine.kubelet_settings = frozenset(kubelet_settings.items())
    world.api_version = "v1beta4"
    machine.note(*[ADMIN] * machine.kube_vip)
    machine.versions, world.version = updated(machine.versions, dict.fromkeys(PLANE, version)), version


@handles("node/upgrade:control_plane")
def pass_upgrade_gate(world: World, machine: Machine, **_: object) -> None:
    require(all(map(machine.runs, PLANE)), "a component does not start")
    machine.unmark("upgrading")
    machine.unmark("preflight")


@handles("node/upgrade:kubelet_configuration")
def configure_kubelet(world: World, machine: Machine, kubelet_settings: dict[str, int], **_: object) -> None:
    require(world.serving and not machine.pods, "it is no worker of a cluster that serves")
    require(numbers(dict(machine.programs)["kubeadm"])[:2] == numbers(world.version)[:2], "kubeadm is off")
    machine.kubelet_settings = frozenset(kubelet_settings.items())


@handles("node/change:restart_kubelet_apart")
def step_aside(world: World, machine: Machine, allow_outage: bool, **_: object) -> None:
    if world.stacked:
        stop_member(world, machine, allow_outage, park=False)
    require_another(world, machine)
    machine.parked |= machine.pods


@handles("node/change:restart_kubelet_apart")
def change_kubelet(world: World, machine: Machine, version: str, timeout: float, **_: object) -> None:
    restart_kubelet(world, machine, timeout, version)
    unpark(world, machine)


handles("node/change:restart_kubelet_apart")(pass_gates)


@handles("apiserver/cluster:await_kubelet")
def await_kubelet(world: World, machine: Machine, node: str, version: str, timeout: float) -> None:
    require_api(world, machine)
    (own,) = (each for each in world.machines.values() if each.node_name == node)
    require(own.up and own.kubelet and own.version("kubelet") == version, f"{node} is not Ready")
    uncordon(world, machine, [node])
