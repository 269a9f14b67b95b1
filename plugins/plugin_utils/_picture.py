"""What the hosts said about themselves and their cluster, as typed values.

A planner works on a copy, which it edits to show the state after each step.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

from ..module_utils import _flags
from ..module_utils._addresses import host_of
from ..module_utils._contract.safety import EtcdFacts, MemberFacts, State
from ..module_utils._pods.manifest import APISERVER

T = TypeVar("T")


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


@dataclass
class Etcd:
    cluster_id: str
    members: list[Member]
    leader: str | None = None
    # Each has a `member` ID and a `type`.
    alarms: list[dict[str, str]] = field(default_factory=list)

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
        return member.healthy or bool(self.leader and self.facts.state(member.id) is not State.DOWN)

    @property
    def facts(self) -> EtcdFacts:
        each = [
            MemberFacts(m.id, m.is_learner, m.healthy, bool(m.version), m.active_peers) for m in self.members
        ]
        return EtcdFacts(each, self.leader)


@dataclass
class Pod:
    flags: _flags.Flags = field(default_factory=dict)
    tag: str = ""
    mounts: list[dict[str, Any]] = field(default_factory=list)
    # The kubelet's HTTP probes, and the seconds that it gives the pod to stop.
    probes: list[dict[str, Any]] = field(default_factory=list)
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
    # An API server's encryption keys, as in module_utils/_pods/encryption.py. None if they cannot be read.
    keys: dict[str, list[str]] | None = field(default_factory=dict)

    @property
    def version(self) -> str:
        """The image's version without the `v`, and without etcd's build number."""
        return self.tag.removeprefix("v").removesuffix("-0")


@dataclass
class LocalMember:
    """The etcd that a host is configured to run."""

    kind: str
    peer_urls: list[str]
    settings: dict[str, str] = field(default_factory=dict)
    running: bool = False
    has_ca_key: bool = True
    age: float | None = None
    pending: bool = False
    in_docker: bool = False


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


@dataclass
class Host:
    name: str
    # Why nothing is known of it.
    unseen: str = ""
    # The parts that could not be read.
    errors: list[str] = field(default_factory=list)
    time: float = 0
    hostname: str = ""
    # The Python that runs our modules there.
    python: str = "/usr/bin/python3"
    missing_packages: list[str] = field(default_factory=list)
    addresses: list[str] = field(default_factory=list)
    default_address: str = ""
    lock: dict[str, Any] | None = None
    # Notes of unfinished work, with their ages in seconds.
    marks: dict[str, float] = field(default_factory=dict)
    programs: dict[str, str] = field(default_factory=dict)
    install_interrupted: bool = False
    kubelet_running: bool = False
    # Those that a killed run has left closed to other hosts.
    blocked_ports: list[int] = field(default_factory=list)
    # Its --node-ip: two addresses with dual stack.
    node_ips: list[str] = field(default_factory=list)
    kubelet_flags: _flags.Flags = field(default_factory=dict)
    # The server in each kubeconfig, and a digest of their CA.
    kubeconfigs: dict[str, str] = field(default_factory=dict)
    authority: str = ""
    cluster_name: str = ""
    node_name: str = ""
    pods: dict[str, Pod] = field(default_factory=dict)
    stray_manifests: list[str] = field(default_factory=list)
    # As in module_utils/_pods/other_pods.py.
    other_pods: dict[str, dict[str, Any]] = field(default_factory=dict)
    has_ca_key: bool = False
    certificates: list[Certificate] = field(default_factory=list)
    backups: list[Backup] = field(default_factory=list)
    # The bytes of database that a backup here has room for.
    backup_room: int | None = None
    data: Data | None = None
    etcd: LocalMember | None = None
    survey: Etcd | None = None
    survey_error: str = ""
    # With that error: the member list in its database.
    stored_members: list[Member] = field(default_factory=list)
    api: Api | None = None
    # What other tools have put there; see module_utils/_host/surroundings.py.
    proxy: Proxy | None = None
    kube_vip: bool = False
    kubespray_kubelet: bool = False
    has_kubelet_env: bool = False
    kubelet_admits: list[str] = field(default_factory=list)
    events_etcd: bool = False
    recorded_members: list[str] = field(default_factory=list)
    # Answers to the questions of some goals; see module_utils/_host/answers.py.
    targets: dict[str, dict[str, str]] = field(default_factory=dict)
    foresight: dict[str, dict[str, Any]] = field(default_factory=dict)
    cgroup_v1: bool = False
    patches: dict[str, str] = field(default_factory=dict)
    free_bytes: dict[str, int] = field(default_factory=dict)
    hand_edits: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The text of the kubelet's own file, of its patches by name, and of the ConfigMap kubelet-config.
    kubelet_configuration: str | None = None
    kubelet_patches: dict[str, str] = field(default_factory=dict)
    cluster_kubelet: str = ""
    other_kubelet_configurations: list[str] = field(default_factory=list)
    kubeadm_kubelet_flags: list[str] = field(default_factory=list)
    addons: dict[str, dict[str, Any]] = field(default_factory=dict)
    deprecated_apis: list[dict[str, str]] = field(default_factory=list)
    default_flags: dict[str, list[str]] = field(default_factory=dict)
    files: dict[str, dict[str, Any]] = field(default_factory=dict)
    encryption: dict[str, Any] = field(default_factory=dict)
    drain_losses: dict[str, dict[str, list[str]]] | None = None
    ledger: dict[str, Any] | None = None
    identity: dict[str, Any] = field(default_factory=dict)
    progress: dict[str, Any] | None = None
    restore: dict[str, Any] = field(default_factory=dict)
    wanted_endpoint_problem: str = ""

    @property
    def seen(self) -> bool:
        return not self.unseen

    @property
    def serves(self) -> bool:
        return APISERVER in self.pods and self.pods[APISERVER].healthy


@dataclass
class Picture:
    hosts: dict[str, Host]
    etcd: Etcd | None
    api: Api | None

    @classmethod
    def of(cls, hosts: Mapping[str, Host]) -> Picture:
        apis = [host.api for host in hosts.values() if host.api]
        surveys = [host.survey for host in hosts.values() if host.survey]
        api = min(apis, key=lambda each: bool(each.endpoint_problem), default=None)
        return cls(dict(hosts), _merge(surveys) if surveys else None, api)


def read_host(name: str, seen: Mapping[str, Any]) -> Host:
    """A host from the observation that its module returned."""
    survey, api = seen.get("survey"), seen.get("api")
    return _typed(
        Host,
        seen,
        name=name,
        pods={component: _typed(Pod, pod) for component, pod in seen.get("pods", {}).items()},
        certificates=[_typed(Certificate, each) for each in seen.get("certificates", ())],
        backups=[_typed(Backup, each) for each in seen.get("backups", ())],
        stored_members=[_typed(Member, each) for each in seen.get("stored_members", ())],
        data=seen.get("data") and _typed(Data, seen["data"]),
        proxy=seen.get("proxy") and _typed(Proxy, seen["proxy"]),
        etcd=seen.get("etcd") and _typed(LocalMember, seen["etcd"]),
        survey=survey and _typed(Etcd, survey, members=[_typed(Member, m) for m in survey["members"]]),
        api=api and _typed(Api, api, nodes={node["name"]: _typed(Node, node) for node in api["nodes"]}),
    )


def _typed(kind: type[T], values: Mapping[str, Any], **parts: Any) -> T:
    names = {each.name for each in fields(kind)}  # type: ignore[arg-type]
    return kind(**{**{name: value for name, value in values.items() if name in names}, **parts})


def _merge(surveys: list[Etcd]) -> Etcd:
    """The best-informed member list. A member is healthy if it proved so to any host."""

    def rank(survey: Etcd) -> tuple[int, int]:
        return sum(m.healthy for m in survey.voters), max(m.raft_index or 0 for m in survey.members)

    best = max(surveys, key=rank)
    ours = [best, *(survey for survey in surveys if survey.cluster_id == best.cluster_id)]

    def best_look(member: Member) -> Member:
        looks = filter(None, (survey.member(member.id) for survey in ours))
        look = max(looks, key=lambda each: (each.healthy, bool(each.version)))
        return replace(look, is_learner=member.is_learner)

    return replace(best, members=[best_look(member) for member in best.members])
