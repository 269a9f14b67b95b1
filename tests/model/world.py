"""What is true of a cluster, whether or not anybody can see it."""

from __future__ import annotations

import copy
import functools
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar
from urllib.parse import urlsplit

API = "kube-apiserver"
PLANE = frozenset({API, "kube-controller-manager", "kube-scheduler"})
CLUSTER_ID, KUBERNETES, ETCD = "c1", "1.33.4", "3.5.21"
LOCAL = "https://127.0.0.1:2379"
# The etcd that each minor version's kubeadm chooses, and the flags that it sets for the API server.
KUBEADM_ETCD = {"1.31": "3.5.15", "1.32": "3.5.16", "1.33": ETCD, "1.34": "3.6.4"}
KUBEADM_ETCD |= {"1.35": "3.6.6", "1.36": "3.6.8", "1.37": "3.7.0", "1.38": "3.7.0"}
KUBEADM_FLAGS = frozenset({((API, "authorization-mode"), "Node,RBAC")})
DAY = 86400
FLOATING = "10.0.0.100"
ADMIN = "/etc/kubernetes/admin.conf"
# An encryption key is its provider, its name and its secret.
PLAIN = ("identity", "", "")

K = TypeVar("K")
V = TypeVar("V")
# Flags or mounts, by component and name.
Named = frozenset[tuple[tuple[str, str], str]]


class Member(NamedTuple):
    id: str
    # Empty until it has started.
    name: str
    address: str
    learner: bool = False


class Node(NamedTuple):
    address: str
    control_plane: bool = True
    cordoned: bool = False


class Snapshot(NamedTuple):
    members: tuple[str, ...]
    age: int = 0
    reason: str = ""
    run: str = ""
    # Where they differ from today's.
    nodes: frozenset[tuple[str, Node]] = frozenset()


class Keys(NamedTuple):
    """Of one kind. Two generations take turns, so that rotating again and again has finitely many states."""

    uses: int = 0
    trusts: frozenset[int] = frozenset({0})
    staged: int | None = None
    has_secret: bool = False
    is_rotated: bool = False


@dataclass
class Machine:
    """Every field is immutable, so a shallow copy is a whole one."""

    address: str
    hostname: str
    up: bool = True
    ssh: bool = True
    # Whether its peer port is open.
    open: bool = True
    listening: bool = False
    lock: str = ""
    marks: frozenset[str] = frozenset()
    old_marks: frozenset[str] = frozenset()
    programs: frozenset[tuple[str, str]] = frozenset()
    missing_packages: tuple[str, ...] = ()
    kubelet: bool = False
    node_name: str = ""
    # The server in its kubeconfigs.
    server: str = ""
    # The list in its proxy's static pod, and the members in Kubespray's kubeadm-config.yaml.
    proxy: tuple[str, ...] = ()
    recorded: tuple[str, ...] = ()
    # Components with a manifest, those of them that are parked, and those with an open journal.
    pods: frozenset[str] = frozenset()
    parked: frozenset[str] = frozenset()
    pending: frozenset[str] = frozenset()
    # Components that do not stay up.
    broken: frozenset[str] = frozenset()
    etcd_servers: tuple[str, ...] = ()
    member_name: str = ""
    # etcd.service: "", "parked", "active", or "paused" for maintenance.
    unit: str = ""
    initial_cluster: str = ""
    # The ID of the member whose data it holds.
    data: str = ""
    snapshots: tuple[Snapshot, ...] = ()
    cluster_id: str = CLUSTER_ID
    # How far its data got, and the MiB of its database that hold nothing.
    index: int = 100
    unused: int = 0
    # What each component and the kubelet run, where that is not KUBERNETES or ETCD.
    versions: frozenset[tuple[str, str]] = frozenset()
    staged: frozenset[tuple[str, str]] = frozenset()
    targets: frozenset[str] = frozenset()
    # The versions whose programs it has asked, each with the arguments that it put to the kubelet.
    foreseen: frozenset[tuple[str, tuple[str, ...]]] = frozenset()
    # Whether its member holds data of the v2 API.
    v2_data: bool = False
    lacks_etcdutl: bool = False
    # Whether a start would replay requests that etcd 3.5 has logged.
    v2_log: bool = True
    patched: bool = False
    # Where its kubelet's own file differs from the ConfigMap.
    kubelet_settings: frozenset[tuple[str, int]] = frozenset()
    # A static pod that mounts admin.conf.
    kube_vip: bool = False
    # keepalived with haproxy: "", "running", "released" or "new". Then whether those are static pods,
    # and the addresses in their two lists.
    keepalived: str = ""
    in_pods: bool = True
    backends: frozenset[str] = frozenset()
    peers: frozenset[str] = frozenset()
    flags: Named = KUBEADM_FLAGS
    mounts: Named = frozenset()
    files: frozenset[tuple[str, str]] = frozenset()
    # The EncryptionConfiguration that its API server read when it started.
    encrypts_by: str = ""
    # The days that each certificate has left.
    certificates: frozenset[tuple[str, int]] = frozenset()
    added_names: frozenset[str] = frozenset()
    # Files and certificates that were written and components that were started, the latest last.
    events: tuple[str, ...] = field(default=(), compare=False)
    # The broken components that a restart repairs, and those that the kubelet keeps restarting.
    hung: frozenset[str] = frozenset()
    crashing: frozenset[str] = frozenset()
    # The pods on its Node that a drain would lose, each with the kind of loss.
    workloads: frozenset[tuple[str, str]] = frozenset()
    # In a restore: the member and cluster ID of the data from before, and the cluster that is built.
    previous: tuple[str, str] | None = None
    built: str = ""
    # The components whose certificates are those of a stand-in for the CA.
    unsigned: frozenset[str] = frozenset()
    keys: frozenset[tuple[str, Keys]] = frozenset()
    # Whether the operator's tasks have run, or it has rebooted.
    maintained: bool = False
    ca_days: int = 3000

    def copy(self) -> Machine:
        """The search spends much of its time here, and `copy.copy` is several times slower."""
        twin = object.__new__(Machine)
        twin.__dict__ = self.__dict__.copy()
        return twin

    def version(self, component: str) -> str:
        return dict(self.versions).get(component, ETCD if component == "etcd" else KUBERNETES)

    def key(self, kind: str) -> Keys:
        return dict(self.keys).get(kind, Keys())

    def note(self, *events: str) -> None:
        self.events = (*(each for each in self.events if each not in events), *events)

    def age(self, event: str, otherwise: int) -> int:
        return 100 + len(self.events) - self.events.index(event) if event in self.events else otherwise

    @property
    def live_pods(self) -> frozenset[str]:
        return self.pods - self.parked

    @property
    def has_etcd(self) -> bool:
        return self.unit in ("active", "paused") or "etcd" in self.live_pods

    def runs(self, component: str) -> bool:
        started = self.kubelet and component in self.live_pods
        started = started or (component == "etcd" and self.unit == "active")
        return self.up and started and component not in self.broken | self.unsigned

    def mark(self, *names: str) -> None:
        self.marks, self.old_marks = self.marks.union(names), self.old_marks.difference(names)

    def unmark(self, prefix: str) -> None:
        self.marks = frozenset(mark for mark in self.marks if not mark.startswith(prefix))
        self.old_marks &= self.marks


@dataclass
class World:
    stacked: bool
    machines: dict[str, Machine] = field(default_factory=dict)
    nodes: dict[str, Node] = field(default_factory=dict)
    members: tuple[Member, ...] = ()
    leader: str = ""
    # How many members have been added. etcd never gives an ID out twice.
    added: int = 0
    alarm: str = ""
    # What kubeadm-config, cluster-info and kube-proxy record.
    endpoint: str = "lb:6443"
    etcd_endpoints: tuple[str, ...] = ()
    cert_names: tuple[str, ...] = ()
    published: str = "https://lb:6443"
    # The addresses in the load balancer, which only hooks change.
    backends: frozenset[str] = frozenset()
    cluster_id: str = CLUSTER_ID
    # More of kubeadm-config.
    kubespray: bool = False
    api_version: str = "v1beta4"
    version: str = KUBERNETES
    pin: str = ""
    our_pin: str = ""
    flags: Named = frozenset()
    mounts: Named = frozenset()
    # The image of each add-on.
    addons: frozenset[tuple[str, str]] = frozenset()
    # The keys that stored Secrets need.
    stored: frozenset[tuple[str, str, str]] = frozenset({PLAIN})
    # Remediation's record, as JSON.
    ledger: str = "{}"
    # The members and Nodes of the cluster from before a restore.
    previous: tuple[tuple[Member, ...], frozenset[tuple[str, Node]]] | None = None
    clock: int = 0
    # The machine with the floating address.
    holder: str = ""
    # Whether external members run as static pods, and whether no node has the key of a CA.
    etcd_pods: bool = False
    external_ca: bool = False
    # The generations of the encryption key that stored objects need.
    encrypted_with: frozenset[int] = frozenset({0})
    # The ConfigMap kubelet-config.
    kubelet_settings: frozenset[tuple[str, int]] = frozenset()

    def copy(self) -> World:
        twin = copy.copy(self)
        twin.machines = {name: machine.copy() for name, machine in self.machines.items()}
        twin.nodes = dict(self.nodes)
        return twin

    def key(self) -> Hashable:
        rest = tuple(value for value in vars(self).values() if not isinstance(value, dict))
        machines = tuple(tuple(vars(machine).values()) for machine in self.machines.values())
        return machines, frozenset(self.nodes.items()), rest

    @property
    def voters(self) -> list[Member]:
        return [member for member in self.members if not member.learner]

    @property
    def running(self) -> list[Member]:
        """A removed member's process exits, so only members count."""
        ids = {machine.data for machine in self.machines.values() if machine.runs("etcd")}
        return [member for member in self.members if member.id in ids]

    @property
    def live_voters(self) -> list[Member]:
        return [member for member in self.running if not member.learner]

    @property
    def down(self) -> list[Member]:
        live = self.live_voters
        return [voter for voter in self.voters if voter not in live]

    @property
    def margin(self) -> int:
        return len(self.live_voters) - len(self.voters) // 2 - 1

    @property
    def serving(self) -> list[str]:
        live = {voter.address for voter in self.live_voters}
        if len(live) <= len(self.voters) // 2:
            return []
        return [n for n, m in self.machines.items() if m.runs(API) and live & self.stores(m)]

    @property
    def has_fresh_snapshot(self) -> bool:
        return any(each.age < 3600 for machine in self.machines.values() for each in machine.snapshots)

    def answers_at(self, endpoint: str) -> bool:
        """One that is no machine's address is a load balancer."""
        owners = [name for name, each in self.machines.items() if f"{each.address}:6443" == endpoint]
        return not owners or any(name in self.serving for name in owners)

    def stores(self, machine: Machine) -> set[str]:
        """The addresses that the machine's API server asks."""
        return {machine.address if url == LOCAL else host(url) for url in machine.etcd_servers}

    def voter_for(self, machine: Machine) -> Member | None:
        """Who answers this machine's modules: its own member, or else one that its API server uses."""
        if machine.has_etcd:
            return next((voter for voter in self.live_voters if voter.id == machine.data), None)
        asked = self.stores(machine) if API in machine.live_pods else set()
        return next((voter for voter in self.live_voters if voter.address in asked), None)

    def member_at(self, address: str) -> Member | None:
        return next((member for member in self.members if member.address == address), None)

    def swap(self, old: Member, *new: Member) -> None:
        self.members = tuple(sorted({*self.members, *new} - {old}))

    def elect(self) -> None:
        live = [voter.id for voter in self.live_voters] if self.margin >= 0 else []
        self.leader = self.leader if self.leader in live else min(live, default="")
        able = [name for name, each in self.machines.items() if each.up and each.keepalived == "running"]
        self.holder = self.holder if self.holder in able else min(able, default="")

    def register(self, machine: Machine) -> None:
        """A kubelet that starts makes its Node again, without kubeadm's label."""
        if machine.kubelet and machine.node_name:
            self.nodes.setdefault(machine.node_name, Node(machine.address, control_plane=False))

    def kill(self, *names: str) -> None:
        for name in names:
            machine = self.machines[name]
            machine.up, machine.listening, machine.lock = False, False, ""
        self.elect()

    def revive(self, *names: str) -> None:
        for name in names:
            self.machines[name].up = True
            self.register(self.machines[name])
        self.elect()

    def wait_an_hour(self) -> None:
        self.clock += 3600
        for machine in self.machines.values():
            machine.old_marks, machine.listening, machine.lock = machine.marks, False, ""
            machine.snapshots = tuple(each._replace(age=3600) for each in machine.snapshots)


def updated(pairs: frozenset[tuple[K, V]], changes: Mapping[K, V | None]) -> frozenset[tuple[K, V]]:
    """An empty value removes its key."""
    return frozenset((key, value) for key, value in {**dict(pairs), **changes}.items() if value)


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.removesuffix("-0").split(".")))


def kubeadm_etcd(version: str) -> str:
    return KUBEADM_ETCD[version.rpartition(".")[0]]


def kubeadm_addons(version: str) -> dict[str, str]:
    dns = "1.12.0" if numbers(version)[1] > 32 else "1.11.3"
    return {"kube-proxy": f"k8s/kube-proxy:v{version}", "coredns": f"k8s/coredns:v{dns}"}


@functools.cache
def host(url: str) -> str:
    return urlsplit(url).hostname or ""


def peer_url(address: str) -> str:
    return f"https://{address}:2380"


def client_url(address: str) -> str:
    return f"https://{address}:2379"
