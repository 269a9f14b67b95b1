"""What a host reports about itself and its cluster. It holds no secret.

A planner works on a copy, which it edits to show the state after each step.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, TypedDict

from . import flags as _flags
from .addresses import host_of
from .encryption import Rules
from .names import APISERVER, Mount
from .safety import EtcdFacts, MemberFacts, State


@dataclass
class Member:
    id: str
    name: str
    peer_urls: list[str]
    client_urls: list[str] = field(default_factory=list)
    is_learner: bool = False
    healthy: bool = False
    error: str = ""
    version: str = ""
    # The member list as this member has it.
    member_ids: list[str] | None = None
    # The members to which it has a live connection.
    active_peers: list[str] | None = None
    raft_index: int | None = None
    applied_index: int | None = None
    db_size: int | None = None
    db_size_in_use: int | None = None
    quota: int | None = None

    def __str__(self) -> str:
        return f"{self.name or self.address} ({self.id})"

    @property
    def address(self) -> str:
        return host_of(self.peer_urls[0])


class Alarm(TypedDict):
    member: str
    type: str


@dataclass
class Etcd:
    cluster_id: str
    members: list[Member]
    leader: str | None = None
    alarms: list[Alarm] = field(default_factory=list)

    @property
    def voters(self) -> list[Member]:
        return [member for member in self.members if not member.is_learner]

    @property
    def margin(self) -> int:
        """How many more voters may fail. Below zero, quorum is lost."""
        return sum(voter.healthy for voter in self.voters) - (len(self.voters) // 2 + 1)

    def member(self, member_id: str) -> Member | None:
        return next((member for member in self.members if member.id == member_id), None)

    def is_alive(self, member: Member) -> bool:
        """Silence does not prove death: the member's peers know."""
        return member.healthy or bool(self.leader and self.facts().state(member.id) is not State.DOWN)

    def facts(self, running: str = "") -> EtcdFacts:
        """`running` is a member that is known to have a process."""
        each = [
            MemberFacts(
                m.id, m.is_learner, m.healthy, bool(m.version), m.active_peers, m.id == running or None
            )
            for m in self.members
        ]
        return EtcdFacts(each, self.leader)


class Probe(TypedDict):
    host: str
    port: int
    path: str
    secure: bool


@dataclass
class Pod:
    flags: _flags.Flags = field(default_factory=dict)
    tag: str = ""
    mounts: list[Mount] = field(default_factory=list)
    # The kubelet's HTTP probes, and the seconds that it gives the pod to stop.
    probes: list[Probe] = field(default_factory=list)
    grace: float = 30
    # Out of the manifest directory, by our hand.
    parked: bool = False
    # A change whose gate has not passed yet.
    pending: bool = False
    # Seconds since its process started; None without one.
    age: float | None = None
    healthy: bool = False
    problem: str = ""
    # Of an API server that is not healthy: whether there is proof that it serves nobody.
    down: bool = False
    # How its last container ended, if it has no process or is unhealthy.
    restarts: int = 0
    exit_code: int | None = None
    last_lines: list[str] = field(default_factory=list)
    # Digests of the files that its flags name, by flag, but for those that belong to one node.
    files: dict[str, str] = field(default_factory=dict)
    # An API server's encryption keys. None if they cannot be read.
    keys: Rules | None = field(default_factory=dict)

    @property
    def version(self) -> str:
        """The image's version without the `v`, and without etcd's build number."""
        return re.sub("^v|-0$", "", self.tag)


@dataclass
class LocalMember:
    """The etcd that a host is configured to run."""

    # static_pod beside an API server, external_pod without one, or systemd.
    kind: str
    peer_urls: list[str]
    settings: dict[str, str] = field(default_factory=dict)
    running: bool = False
    has_ca_key: bool = True
    age: float | None = None
    pending: bool = False
    in_docker: bool = False
    # Whether a unit gives it flags, of which it knows only its own version's. It passes over a variable.
    has_flags: bool = False


@dataclass
class Data:
    """An etcd data directory. Both IDs are empty if it cannot be read."""

    path: str
    cluster_id: str
    member_id: str


@dataclass
class Certificate:
    path: str
    # Seconds from now, on the host's own clock.
    starts_in: float
    expires_in: float
    names: list[str] = field(default_factory=list)
    is_ca: bool = False
    # Seconds since its file was written.
    age: float = 0
    # A digest of its CA's public key, and (for a CA) whether the private one lies beside it.
    authority: str = ""
    has_key: bool = False
    is_self_signed: bool = False
    pem: str = ""


@dataclass
class Backup:
    path: str
    age: float
    cluster_id: str
    members: list[str]
    reason: str = ""
    # The ID of the run that took it.
    run: str = ""
    # The most seconds that can have passed since, if that is certain. `age` trusts the clock.
    elapsed: float | None = None

    def is_within(self, seconds: float) -> bool:
        return self.elapsed is not None and self.elapsed < seconds


@dataclass
class Proxy:
    """An nginx or haproxy through which a node reaches the API on loopback."""

    path: str
    # The hosts in its list, without ports.
    servers: list[str]
    # Whether it runs in a static pod like Kubespray's, with a list that can be rewritten.
    editable: bool = False


@dataclass
class Node:
    name: str
    addresses: list[str]
    control_plane: bool = False
    tainted: bool = False
    ready: bool = False
    version: str = ""
    our_cordon: bool = False
    # Such as containerd://2.1.0.
    runtime: str = ""


@dataclass
class Api:
    # kubeadm's ClusterConfiguration.
    configuration: dict[str, Any]
    nodes: dict[str, Node]
    # The server that cluster-info and kube-proxy's kubeconfig name.
    published_servers: dict[str, str] = field(default_factory=dict)
    # The API servers that have lately announced themselves.
    advertised: list[str] = field(default_factory=list)
    endpoint_addresses: list[str] = field(default_factory=list)
    # Why this host could not use the load balancer.
    endpoint_problem: str = ""
    # The etcd image tag in the configuration, if it was we who put it there.
    our_etcd_pin: str = ""

    @property
    def endpoint(self) -> str:
        return str(self.configuration.get("controlPlaneEndpoint") or "")

    @property
    def endpoint_hosts(self) -> set[str]:
        """Its name, and the addresses of that."""
        return {host_of(self.endpoint), *self.endpoint_addresses} - {""}


@dataclass
class System:
    time: float = 0
    hostname: str = ""
    # The Python that runs our modules there.
    python: str = "/usr/bin/python3"
    missing_packages: list[str] = field(default_factory=list)
    addresses: list[str] = field(default_factory=list)
    default_address: str = ""
    # The addresses again, each with the length of its prefix.
    networks: list[str] = field(default_factory=list)
    # Those that a killed run has left closed to other hosts.
    blocked_ports: list[int] = field(default_factory=list)
    binaries: dict[str, str] = field(default_factory=dict)
    install_interrupted: bool = False


@dataclass
class Kubelet:
    running: bool = False
    flags: _flags.Flags = field(default_factory=dict)


@dataclass
class Pki:
    # The server in each kubeconfig, and a digest of their CA.
    kubeconfigs: dict[str, str] = field(default_factory=dict)
    authority: str = ""
    # Digests of the public keys in that CA's bundle. They tie hosts together while it changes.
    trusted: list[str] = field(default_factory=list)
    cluster_name: str = ""
    node_name: str = ""
    has_ca_key: bool = False
    certificates: list[Certificate] = field(default_factory=list)


@dataclass
class AddressManager:
    """kube-vip or keepalived, which may put a floating address on this host."""

    program: str
    addresses: list[str]
    # running or stopped; released, which is stopped by us; or new, on a joining node.
    state: str
    # The name of its static pod. Empty for a service of the host.
    pod: str = ""
    # keepalived's unicast peers. None if it uses multicast.
    peers: list[str] | None = None


@dataclass
class OtherEtcd:
    """An etcd process that is not the member which this host is known to be set up as."""

    # Its unit, or its static pod.
    place: str
    in_pod: bool
    ports: list[int]


@dataclass
class Tools:
    """What other tools have put there."""

    proxy: Proxy | None = None
    address_managers: list[AddressManager] = field(default_factory=list)
    # Beside keepalived: the hosts to which haproxy passes connections on, by its port.
    backends: dict[str, list[str]] = field(default_factory=dict)
    kubespray_kubelet: bool = False
    has_kubelet_env: bool = False
    kubelet_admits: list[str] = field(default_factory=list)
    other_etcds: list[OtherEtcd] = field(default_factory=list)
    recorded_members: list[str] = field(default_factory=list)


class Lock(TypedDict):
    run: str
    live: bool


class OtherPod(TypedDict):
    """The single files that it mounts, and the age of its oldest container."""

    files: list[str]
    age: float


class Foresight(TypedDict, total=False):
    basis: dict[str, Any]
    etcd_tag: str
    addons: dict[str, str]
    rejections: dict[str, str]


class HandEdits(TypedDict):
    flags: _flags.Flags
    mounts: dict[str, Mount]
    environment: dict[str, str]
    other: list[str]


class Addon(TypedDict):
    image: str
    foreign: bool


@dataclass
class Upgrade:
    targets: dict[str, dict[str, str]] = field(default_factory=dict)
    foresight: dict[str, Foresight] = field(default_factory=dict)
    cgroup_v1: bool = False
    patches: dict[str, str] = field(default_factory=dict)
    free_bytes: dict[str, int] = field(default_factory=dict)
    hand_edits: dict[str, HandEdits] = field(default_factory=dict)
    # The text of the kubelet's own file, of its patches by name, and of the ConfigMap kubelet-config.
    kubelet_configuration: str | None = None
    kubelet_patches: dict[str, str] = field(default_factory=dict)
    cluster_kubelet: str = ""
    other_kubelet_configurations: list[str] = field(default_factory=list)
    kubeadm_kubelet_flags: list[str] = field(default_factory=list)
    addons: dict[str, Addon] = field(default_factory=dict)
    deprecated_apis: list[dict[str, str]] = field(default_factory=list)


class File(TypedDict):
    sha256: str
    age: float


class Encryption(TypedDict, total=False):
    path: str
    wanted: Rules | None
    unread: bool
    stored: dict[str, dict[str, str]]


class KubeletChange(TypedDict):
    """Of the wanted settings. `undo` is the patch that takes them back."""

    is_due: bool
    undo: dict[str, Any]
    problem: str


@dataclass
class Rotatable:
    """A key or a CA that the host has."""

    # Why no rotation of it can begin.
    problem: str = ""
    has_key: bool = True
    # The certificates that the CA has issued, by path, and whether the old CA still stands behind one.
    leaves: dict[str, str] = field(default_factory=dict)
    is_behind: bool = False


@dataclass
class Answers:
    default_flags: dict[str, list[str]] = field(default_factory=dict)
    files: dict[str, File] = field(default_factory=dict)
    encryption: Encryption = field(default_factory=lambda: Encryption())
    drain_losses: dict[str, dict[str, list[str]]] | None = None
    ledger: dict[str, Any] | None = None
    wanted_endpoint_problem: str = ""
    # Why this host could not restore etcd's data.
    restore_tool_problem: str = ""
    # By component, the flags that its binary does not know.
    unknown_flags: dict[str, list[str]] = field(default_factory=dict)
    kubelet_change: KubeletChange | None = None
    # Whether the ConfigMap kubelet-config lacks the wanted settings.
    kubelet_unrecorded: bool = False
    rotatable: dict[str, Rotatable] = field(default_factory=dict)
    # Once it uses a new key: the age of each workload's oldest pod with a token, and the lasting tokens.
    token_holders: dict[str, float] = field(default_factory=dict)
    token_secrets: list[str] = field(default_factory=list)


class Outline(TypedDict, total=False):
    """Of a backup. The last two are known once it is unpacked."""

    sha256: str
    size: int
    time: float
    etcd_version: str
    kubernetes_version: str
    prefixes: dict[str, list[str]]
    keys: Rules


class Fetched(str):
    """The path of an authentic, encrypted backup on the controller."""

    outline: Outline
    # The name by which a restore is confirmed. Empty unless it is a stacked control-plane node's backup.
    cluster: str = ""


class Identity(TypedDict, total=False):
    """Which member the host is set up as, in service or not."""

    name: str
    peer_urls: list[str]


class Progress(TypedDict):
    """How far its data got. Where its log ends, as (term, index), decides who is the most advanced."""

    revision: int
    size: int
    term: int | None
    index: int | None


class Restore(TypedDict, total=False):
    keys: Rules
    keys_problem: str
    data_dir: str
    free: int
    # The cluster of the data from before an unfinished restore.
    previous: str
    backup: Outline | None
    backup_problem: str


@dataclass
class Host:
    name: str
    # Why nothing is known of it.
    unseen: str = ""
    # The parts that could not be read.
    errors: list[str] = field(default_factory=list)
    lock: Lock | None = None
    # With their ages in seconds.
    markers: dict[str, float] = field(default_factory=dict)
    system: System = field(default_factory=System)
    kubelet: Kubelet = field(default_factory=Kubelet)
    pki: Pki = field(default_factory=Pki)
    tools: Tools = field(default_factory=Tools)
    pods: dict[str, Pod] = field(default_factory=dict)
    stray_manifests: list[str] = field(default_factory=list)
    other_pods: dict[str, OtherPod] = field(default_factory=dict)
    backups: list[Backup] = field(default_factory=list)
    # The bytes of database that a backup here has room for.
    backup_room: int | None = None
    data: Data | None = None
    etcd: LocalMember | None = None
    # Of an external member's static pod, in service or not. That pod is not among `pods`.
    etcd_tag: str = ""
    survey: Etcd | None = None
    survey_error: str = ""
    # With that error: the member list in its database.
    stored_members: list[Member] = field(default_factory=list)
    # The clusters of its API server's --etcd-servers-overrides. One that does not answer has no members.
    events: list[Etcd] = field(default_factory=list)
    api: Api | None = None
    # The rest answers the questions of some goals.
    answers: Answers = field(default_factory=Answers)
    upgrade: Upgrade = field(default_factory=Upgrade)
    identity: Identity = field(default_factory=lambda: Identity())
    progress: Progress | None = None
    restore: Restore = field(default_factory=lambda: Restore())

    @property
    def seen(self) -> bool:
        return not self.unseen

    @property
    def serves(self) -> bool:
        return APISERVER in self.pods and self.pods[APISERVER].healthy
