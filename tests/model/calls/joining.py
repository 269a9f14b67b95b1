"""Preparing a newcomer, and starting its control plane."""

from __future__ import annotations

from typing import Any

from ..world import API, PLANE, Machine, World, host, updated
from .registry import handles, require, require_api


@handles("node/packages")
def install_packages(world: World, machine: Machine, names: list[str]) -> None:
    machine.missing_packages = tuple(each for each in machine.missing_packages if each not in names)


@handles("node/stage")
def stage(world: World, machine: Machine, files: list[dict[str, str]]) -> None:
    require(all(each["from"].startswith("/") for each in files), "no such file on the controller")


@handles("node/install:install")
def install(world: World, machine: Machine, programs: dict[str, str], **_: object) -> None:
    machine.programs = frozenset({**dict(machine.programs), **programs}.items())


@handles("node/equip")
def equip(world: World, machine: Machine, gifts: list[dict[str, Any]], params: dict[str, Any]) -> None:
    for gift in gifts:
        donor = world.machines[gift["host"]]
        require(donor.up and donor.ssh, f"{gift['host']} is unreachable")
        if gift["action"] == "control_plane":
            require_api(world, donor)
            require(API not in machine.live_pods, "it already runs a control plane")
            require("kubeadm" in dict(machine.programs), "kubeadm is not installed")
            machine.mark("joining")
            machine.node_name, machine.server = params["name"], f"https://{machine.address}:6443"
            machine.server = donor.server if donor.server == f"https://{world.endpoint}" else machine.server
            machine.recorded = world.etcd_endpoints if donor.recorded else ()
            machine.parked |= donor.live_pods - machine.live_pods
            machine.pods |= donor.live_pods
            machine.etcd_servers = donor.etcd_servers
            copied = {component: donor.version(component) for component in donor.live_pods}
            copied["kubelet"] = dict(machine.programs)["kubelet"]
            differing = {name: each for name, each in copied.items() if each != machine.version(name)}
            machine.versions = updated(machine.versions, differing)
        else:
            require(donor.unit == "active", "the donor has no /etc/etcd.env")
        if gift["action"] == "etcd_member":
            machine.unit = machine.unit or "parked"
        if world.stacked or gift["action"] == "etcd_member":
            machine.member_name = gift["params"]["name"]
    waits = "etcd" in machine.parked or machine.unit == "parked"
    require(not (waits and machine.data), "the data directory is not empty")
    machine.mark(*params["proofs"])


@handles("node/join:listen")
def listen(world: World, machine: Machine, peer_url: str, greeting: str) -> None:
    require(host(peer_url) == machine.address and not machine.runs("etcd"), "it cannot listen there")
    machine.listening = True


@handles("node/join:reach_peers")
def reach_peers(world: World, machine: Machine, peers: list[dict[str, str]], own_address: str = "") -> None:
    require(not own_address or "etcd" in machine.parked or machine.unit == "parked", "it has no certificate")
    stand_ins = {each.address for each in world.machines.values() if each.listening and each.open}
    members = {member.address for member in world.running}
    for peer in peers:
        answers = host(peer["url"]) in (stand_ins if "greeting" in peer else members)
        require(answers, f"it cannot reach {peer['name']}")


@handles("node/join:note_peers")
def note_peers(world: World, machine: Machine, proofs: list[str]) -> None:
    machine.listening = False
    machine.mark(*proofs)


@handles("node/join:stop_listening")
def stop_listening(world: World, machine: Machine) -> None:
    machine.listening = False


@handles("node/join:start_control_plane")
def start_apiserver(world: World, machine: Machine, etcd_servers: list[str], **_: object) -> None:
    require(machine.pods >= PLANE, "a manifest is gone")
    if API in machine.parked or machine.etcd_servers != tuple(etcd_servers):
        machine.parked, machine.pending = machine.parked - {API}, machine.pending | {API}
    machine.kubelet, machine.etcd_servers = True, tuple(etcd_servers)


@handles("node/join:start_control_plane")
def start_the_rest(world: World, machine: Machine, **_: object) -> None:
    require_api(world, machine)
    machine.parked, machine.pending = machine.parked - PLANE, machine.pending - PLANE
    world.register(machine)


@handles("node/join:start_control_plane")
def label_node(world: World, machine: Machine, name: str, **_: object) -> None:
    require_api(world, machine)
    require(name in world.nodes, "the kubelet does not register")
    world.nodes[name] = world.nodes[name]._replace(address=machine.address, control_plane=True)


@handles("node/join:finish")
def finish(world: World, machine: Machine, timeout: float, settle: float) -> None:
    require_api(world, machine)
    machine.unmark("")
