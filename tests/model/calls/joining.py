"""Preparing a joining node, and starting its control plane."""

from __future__ import annotations

from plugins.module_utils._contract import operations as ops
from plugins.plugin_utils._plan import flows

from ..world import API, PLANE, Machine, World, host, updated
from . import rotating
from .registry import handles, require, require_api


@handles(flows.InstallPackages)
def install_packages(world: World, machine: Machine, op: flows.InstallPackages) -> None:
    machine.missing_packages = tuple(each for each in machine.missing_packages if each not in op.names)


@handles(flows.CopyBinaries)
def stage(world: World, machine: Machine, op: flows.CopyBinaries) -> None:
    require(all(each.startswith("/") for each in op.places), "no such file on the controller")


@handles(ops.Install)
def install(world: World, machine: Machine, op: ops.Install) -> None:
    machine.programs = frozenset({**dict(machine.programs), **op.binaries}.items())


@handles(flows.HandOver)
def equip(world: World, machine: Machine, op: flows.HandOver) -> None:
    if isinstance(op.use, ops.AdoptKeys):
        machine.files = updated(machine.files, {"keys": "adopted"})
        return
    if isinstance(op.use, ops.Receive):
        for call in op.bundles:
            assert isinstance(call.operation, ops.BundleFiles)
            if "/rotation/" in call.operation.paths[0]:
                rotating.receive(world, machine, world.machines[call.host], call.operation.paths[0])
            else:
                machine.patched = True
        return
    if isinstance(op.use, ops.EquipWorker):
        machine.unsigned = frozenset({"kubelet"} if world.external_ca else ())
        require_api(world, world.machines[op.bundles[0].host])
        require(not machine.server or "joining as a worker" in machine.marks, "it is a node already")
        machine.mark("joining as a worker")
        machine.node_name, machine.server = op.use.name, f"https://{world.endpoint}"
        return
    for call in op.bundles:
        donor, bundle = world.machines[call.host], call.operation
        require(donor.up and donor.ssh, f"{call.host} is unreachable")
        if isinstance(bundle, ops.BundleControlPlane):
            require_api(world, donor)
            require(API not in machine.live_pods, "it already runs a control plane")
            require("kubeadm" in dict(machine.programs), "kubeadm is not installed")
            machine.mark("joining")
            machine.node_name, machine.server = op.use.name, f"https://{machine.address}:6443"
            machine.server = donor.server if donor.server == f"https://{world.endpoint}" else machine.server
            machine.recorded = world.etcd_endpoints if donor.recorded else ()
            machine.parked |= donor.live_pods - machine.live_pods
            machine.pods |= donor.live_pods
            machine.etcd_servers = donor.etcd_servers
            if donor.keepalived and donor.in_pods:
                machine.keepalived, machine.backends = "new", donor.backends
                machine.peers = (donor.peers | {donor.address}) - {machine.address}
            copied = {component: donor.version(component) for component in donor.live_pods}
            copied["kubelet"] = dict(machine.programs)["kubelet"]
            differing = {name: each for name, each in copied.items() if each != machine.version(name)}
            machine.versions = updated(machine.versions, differing)
        else:
            require(donor.unit == "active", "the source node has no /etc/etcd.env")
        if isinstance(bundle, ops.BundleEtcdMember):
            require(not world.etcd_pods or "kubelet" in dict(machine.programs), "it has no kubelet")
            machine.mark("member joining")
            machine.unit = machine.unit or "parked"
        if isinstance(bundle, ops.BundleEtcdMember) or (
            world.stacked and isinstance(bundle, ops.BundleControlPlane)
        ):
            machine.member_name = bundle.name
            machine.unsigned |= {"etcd"} if world.external_ca else set()
        if not isinstance(bundle, ops.BundleEtcdMember):
            machine.unsigned |= PLANE if world.external_ca else set()
    waits = "etcd" in machine.parked or machine.unit == "parked"
    require(not (waits and machine.data), "the data directory is not empty")
    machine.mark(*op.use.proofs)


@handles(ops.Listen)
def listen(world: World, machine: Machine, op: ops.Listen) -> None:
    require(host(op.peer_url) == machine.address and not machine.runs("etcd"), "it cannot listen there")
    machine.listening = True


@handles(ops.ReachPeers)
def reach_peers(world: World, machine: Machine, op: ops.ReachPeers) -> None:
    require(
        not op.own_address or "etcd" in machine.parked or machine.unit == "parked", "it has no certificate"
    )
    stand_ins = {each.address for each in world.machines.values() if each.listening and each.open}
    members = {member.address for member in world.running}
    for peer in op.peers:
        answers = host(peer["url"]) in (stand_ins if peer["greeting"] else members)
        require(answers, f"it cannot reach {peer['name']}")


@handles(ops.NotePeers)
def note_peers(world: World, machine: Machine, op: ops.NotePeers) -> None:
    machine.listening = False
    machine.mark(*op.proofs)


@handles(ops.StopListening)
def stop_listening(world: World, machine: Machine, op: object = None) -> None:
    machine.listening = False


@handles(ops.StartControlPlane)
def start_apiserver(world: World, machine: Machine, op: ops.StartControlPlane) -> None:
    require(machine.pods >= PLANE, "a manifest is gone")
    if API in machine.parked or machine.etcd_servers != tuple(op.etcd_servers):
        machine.parked, machine.pending = machine.parked - {API}, machine.pending | {API}
    machine.kubelet, machine.etcd_servers = True, tuple(op.etcd_servers)
    machine.note("kubelet")


@handles(ops.StartControlPlane)
def start_the_rest(world: World, machine: Machine, op: object = None) -> None:
    require_api(world, machine)
    machine.parked, machine.pending = machine.parked - PLANE, machine.pending - PLANE
    world.register(machine)


@handles(ops.StartControlPlane)
def label_node(world: World, machine: Machine, op: ops.StartControlPlane) -> None:
    require_api(world, machine)
    require(op.name in world.nodes, "the kubelet does not register")
    world.nodes[op.name] = world.nodes[op.name]._replace(address=machine.address, control_plane=True)


@handles(ops.FinishJoin)
def finish(world: World, machine: Machine, op: object = None) -> None:
    require_api(world, machine)
    machine.marks = frozenset(mark for mark in machine.marks if mark.startswith("rebuilding"))
    machine.old_marks &= machine.marks


@handles(flows.Sign, on=lambda op: "")
def run_signing_tasks(world: World, machine: None, op: flows.Sign) -> None:
    require(op.path and world.external_ca, "there is nobody to sign")


@handles(flows.Sign)
def place_signed(world: World, machine: Machine, op: flows.Sign) -> None:
    machine.unsigned = frozenset()
    for path, names in op.request.names.items():
        machine.certificates = updated(machine.certificates, {path: 365})
        machine.added_names |= set(names)
        machine.note(path)


@handles(ops.JoinWorker)
def join_worker(world: World, machine: Machine, op: ops.JoinWorker) -> None:
    require(world.serving and machine.server and not machine.unsigned, "kubeadm is not admitted")
    require("kubeadm" in dict(machine.programs), "kubeadm is not installed")
    machine.kubelet = True
    machine.versions = updated(machine.versions, {"kubelet": dict(machine.programs)["kubelet"]})
    world.register(machine)
