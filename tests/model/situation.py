"""A world together with what the operator asks of it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from plugins.module_utils._contract.observation import Host
from plugins.plugin_utils._cluster import ownership
from plugins.plugin_utils._cluster.cluster import Cluster
from plugins.plugin_utils._goals.catalogue import GOALS
from plugins.plugin_utils._input import settings as _settings
from plugins.plugin_utils._input.inventory import Inventory, Listed
from plugins.plugin_utils._input.settings import Settings
from plugins.plugin_utils._plan.steps import Plan

from .observe import CLEAR, Blind, observe
from .world import (
    ETCD,
    FLOATING,
    KUBERNETES,
    LOCAL,
    PLANE,
    Machine,
    Member,
    Node,
    World,
    client_url,
    peer_url,
)

# `beside` is external etcd on the hosts of the API servers.
LAYOUTS = ("stacked", "external", "beside")
_SUBNETS = {"cp": 0, "etcd": 1, "w": 2}


@dataclass
class Situation:
    """The methods that edit it return it, so that they chain."""

    layout: str
    world: World
    control_plane: list[str] = field(default_factory=list)
    etcd: list[str] = field(default_factory=list)
    workers: list[str] = field(default_factory=list)
    leaving: list[str] = field(default_factory=list)
    spares: list[str] = field(default_factory=list)
    limit: frozenset[str] | None = None
    listed: dict[str, Listed] = field(default_factory=dict)
    settings: Settings = field(default_factory=Settings)
    playbook: str = "scale"
    offered: frozenset[str] | None = None
    # Edits to the hosts' reports, for oddities that the world does not model.
    oddities: list[tuple[str, Callable[[Host], object]]] = field(default_factory=list)

    @property
    def inventory(self) -> Inventory:
        groups = {
            "kube_control_plane": self.control_plane,
            "etcd": self.etcd,
            "kube_node": self.workers,
            "quorate_remove": self.leaving,
            "quorate_spare": self.spares,
        }
        return replace(Inventory.of_groups(groups), listed=self.listed, limit=self.limit)

    @property
    def wanted_planes(self) -> set[str]:
        return set(self.control_plane) - set(self.leaving)

    @property
    def wanted_members(self) -> set[str]:
        return set(self.etcd or self.control_plane) - set(self.leaving)

    @property
    def wanted(self) -> set[str]:
        return self.wanted_planes | self.wanted_members

    def report(self, world: World, name: str, blind: Blind = CLEAR) -> Host:
        host = observe(world, name, GOALS[self.playbook].questions_for(self.inventory, self.settings), blind)
        for _, edit in (each for each in self.oddities if each[0] == name):
            edit(host)
        return host

    def plan(
        self, world: World | None = None, blind: Blind = CLEAR, done: Iterable[tuple[str, str]] = ()
    ) -> Plan:
        inventory, goal = self.inventory, GOALS[self.playbook]
        names = sorted({*inventory.core, *goal.workers(inventory, self.settings)})
        hosts = {name: self.report(world or self.world, name, blind) for name in names}
        seen = Cluster(
            ownership.observation(hosts, inventory), inventory, self.settings, set(done), self.offered
        )
        further = [name for name in goal.further_workers(seen) if name not in hosts]
        hosts |= {name: self.report(world or self.world, name, blind) for name in further}
        return goal.plan_for(
            replace(seen, observed=ownership.observation(hosts, inventory)) if further else seen
        )

    def host(self, number: int) -> str:
        """The name of the host that runs, or would run, that member."""
        return f"etcd{number}" if self.layout == "external" else f"cp{number}"

    def add(self, *numbers: int) -> Situation:
        for name in map(self.host, numbers):
            self.world.machines[name] = blank(name)
            self.control_plane += [name] * (self.layout != "external")
            self.etcd += [name] * (self.layout != "stacked")
        return self

    def add_plane(self, name: str) -> Situation:
        self.world.machines.setdefault(name, blank(name))
        self.control_plane.append(name)
        return self

    def add_worker(self, name: str, server: str = "https://lb:6443") -> Situation:
        machine = self.world.machines[name] = blank(name)
        machine.kubelet, machine.node_name, machine.server = True, name, server
        self.world.register(machine)
        self.workers.append(name)
        return self

    def as_kubespray(self, workers: int = 1) -> Situation:
        """As it leaves a cluster that has no load balancer. Call it before any host is added."""
        world, planes = self.world, [self.world.machines[name] for name in self.control_plane]
        world.kubespray, world.endpoint = True, f"{planes[0].address}:6443"
        world.published = f"https://{world.endpoint}"
        for machine in planes:
            machine.server, machine.recorded = world.published, world.etcd_endpoints
        for name in (f"w{number + 1}" for number in range(workers)):
            self.add_worker(name, "https://localhost:6443")
            world.machines[name].proxy = tuple(machine.address for machine in planes)
        return self

    def with_keepalived(self, in_pods: bool = True) -> Situation:
        """And haproxy, on each control-plane node. Call it before any host is added."""
        addresses = frozenset(self.world.machines[name].address for name in self.control_plane)
        for name in self.control_plane:
            peers = addresses - {self.world.machines[name].address}
            self.machine(name, keepalived="running", in_pods=in_pods, backends=addresses, peers=peers)
        return self.facts(endpoint=f"{FLOATING}:8443", published=f"https://{FLOATING}:8443")

    def with_etcd_pods(self) -> Situation:
        programs = frozenset({("kubeadm", KUBERNETES), ("kubelet", KUBERNETES)})
        return self.each(self.etcd, programs=programs).facts(etcd_pods=True)

    def with_external_ca(self) -> Situation:
        return self.facts(external_ca=True).set(sign_tasks="sign.yml")

    def list_workers(self, *names: str) -> Situation:
        """Blank ones."""
        self.world.machines.update({name: blank(name) for name in names})
        self.workers += names
        return self

    def remove(self, *numbers: int) -> Situation:
        self.leaving += map(self.host, numbers)
        return self

    def kill(self, *numbers: int) -> Situation:
        self.world.kill(*map(self.host, numbers))
        return self

    def unlist(self, *names: str) -> Situation:
        for group in (self.control_plane, self.etcd, self.leaving):
            group[:] = [name for name in group if name not in names]
        return self

    def reinstall(self, number: int) -> Situation:
        self.world.machines[self.host(number)] = blank(self.host(number))
        self.world.elect()
        return self

    def ask(self, *members: str) -> Situation:
        return self.set(remove_members=members)

    def set(self, **settings: Any) -> Situation:
        self.settings = replace(self.settings, **settings)
        return self

    def play(self, playbook: str, **variables: Any) -> Situation:
        """With variables as a user gives them, less their prefix."""
        read, problems = _settings.read({f"quorate_{name}": value for name, value in variables.items()})
        assert not problems, problems
        self.playbook = playbook
        return self.set(**{name: getattr(read, name) for name in variables})

    def only(self, *names: str) -> Situation:
        self.limit = frozenset(names)
        return self

    def spare(self, *names: str) -> Situation:
        self.world.machines.update({name: blank(name) for name in names})
        self.spares += names
        return self

    def each(self, names: Iterable[str], **facts: Any) -> Situation:
        for name in names:
            self.machine(name, **facts)
        return self

    def hooks(self) -> Situation:
        return self.set(lb_hook_before="before.yml", lb_hook_after="after.yml")

    def machine(self, name: str, **facts: Any) -> Situation:
        self.world.machines[name] = replace(self.world.machines[name], **facts)
        self.world.elect()
        return self

    def facts(self, **facts: Any) -> Situation:
        self.world = replace(self.world, **facts)
        return self

    def variables(self, name: str, **facts: str) -> Situation:
        self.listed[name] = Listed(**facts)
        return self

    def odd(self, names: Iterable[str], edit: Callable[[Host], object]) -> Situation:
        self.oddities += [(name, edit) for name in names]
        return self


def blank(name: str) -> Machine:
    kind = name.rstrip("0123456789")
    return Machine(f"10.0.{_SUBNETS[kind]}.{name.removeprefix(kind)}", name)


def cluster(layout: str, size: int, planes: int = 2) -> Situation:
    """A healthy cluster whose members have the IDs a1, a2 and so on. `planes` is for `external`."""
    made = Situation(layout, World(stacked=layout == "stacked")).add(*range(1, size + 1))
    world = made.world
    for number in range(1, planes + 1) if layout == "external" else ():
        made.add_plane(f"cp{number}")
    for number in range(1, size + 1):
        name = made.host(number)
        machine = world.machines[name]
        machine.data, machine.member_name = f"a{number}", name if world.stacked else f"etcd{number}"
        world.members += (Member(machine.data, machine.member_name, machine.address),)
        made.variables(name, address=machine.address)
    for machine in map(world.machines.__getitem__, made.etcd):
        machine.unit, machine.programs = "active", frozenset({("etcd", ETCD)})
        machine.initial_cluster = ",".join(f"{m.name}={peer_url(m.address)}" for m in world.members)
        world.etcd_endpoints += (client_url(machine.address),)
    for name in made.control_plane:
        machine = world.machines[name]
        machine.pods = PLANE | {"etcd"} if world.stacked else PLANE
        machine.programs |= {("kubeadm", KUBERNETES), ("kubelet", KUBERNETES)}
        machine.kubelet, machine.node_name, machine.server = True, name, f"https://{machine.address}:6443"
        machine.etcd_servers = world.etcd_endpoints or (LOCAL,)
        world.nodes[name] = Node(machine.address)
        world.backends |= {machine.address}
    world.elect()
    return made
