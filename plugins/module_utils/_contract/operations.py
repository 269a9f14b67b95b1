"""What a host can be asked. `by` names the module whose function `handles` the operation, and explains it.

mypy holds that function's parameters to the operation's fields. The values travel as JSON.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Callable, ClassVar, Dict, Mapping, Sequence, TypedDict

from .configuration import Edit
from .encryption import Rules
from .flags import Flags
from .names import Mount

if TYPE_CHECKING:
    from typing import ParamSpec, dataclass_transform

    P = ParamSpec("P")
else:

    def dataclass_transform(**_options):
        return lambda cls: cls


Result = Dict[str, Any]
HANDLERS: dict[object, Callable[..., Result]] = {}


@dataclass_transform(frozen_default=True)
class Operation:
    """Each becomes a frozen dataclass when it is first used. A call would spend 30 ms on making them all."""

    by: ClassVar[str]
    # Whether it needs the lock, and is left out in check mode.
    changes: ClassVar[bool]

    def __init_subclass__(cls, by: str, changes: bool = True) -> None:
        cls.by, cls.changes = by, changes

    def __new__(cls, *_values: Any, **_named: Any) -> Any:
        return super().__new__(cls if "__dataclass_fields__" in vars(cls) else dataclass(frozen=True)(cls))

    def secrets(self) -> list[str]:
        """What no message may quote."""
        return []


def handles(operation: Callable[P, Operation]) -> Callable[[Callable[P, Result]], Callable[P, Result]]:
    return lambda handler: HANDLERS.setdefault(operation, handler)


# -- The lock and the observation


class Holder(TypedDict):
    run: str
    owner: str
    ttl: float


class Questions(TypedDict, total=False):
    """What only some goals ask, because it takes time."""

    # The last version of Kubernetes to reach, if any, and the directory of kubeadm's patches.
    upgrade: tuple[str, str]
    default_flags: bool
    files: list[str]
    # For an API server that is to get these flags and mounts, and files with these keys.
    encryption: tuple[Flags, Mapping[str, Mount | None], Mapping[str, Rules | None]]
    endpoint: str
    # Whether the workers count too.
    drain: bool
    ledger: bool
    # The path of the backup, if any.
    restore: str
    restore_tool: bool
    # The names of flags that are to be set, by component.
    flag_names: Mapping[str, Sequence[str]]
    kubelet_config: Mapping[str, Any]
    rotate: Sequence[str]


class Observe(Operation, by="_observe.observer", changes=False):
    backup_dir: str
    lock: Holder | None
    questions: Questions
    with_pem: bool


class AwaitLock(Operation, by="_system.lock", changes=False):
    run: str
    timeout: float


class TakeLock(Operation, by="_system.lock", changes=False):
    run: str
    owner: str
    ttl: float
    only_if_held: bool = False


class ReleaseLock(Operation, by="_system.lock", changes=False):
    run: str


class SetMarkers(Operation, by="_system.progress"):
    put: Sequence[str] = ()
    drop: Sequence[str] = ()


# -- Through the host's API server


class Drain(Operation, by="_kube.nodes"):
    nodes: Sequence[str]
    timeout: float
    accepted: Sequence[str]


class Uncordon(Operation, by="_kube.nodes"):
    nodes: Sequence[str]


class AwaitKubelet(Operation, by="_kube.nodes"):
    node: str
    version: str
    timeout: float


class DeleteNode(Operation, by="_kube.nodes"):
    node: str


class EditKubeadmConfig(Operation, by="_kube.records"):
    edits: Mapping[str, Edit]


class PinEtcd(Operation, by="_kube.records"):
    tag: str


class FollowMembership(Operation, by="_kube.records"):
    departed: Sequence[str]
    server: str
    etcd_endpoints: Sequence[str]


class MoveEndpoint(Operation, by="_kube.records"):
    endpoint: str
    published: Sequence[str]


class UpgradeAddon(Operation, by="_kube.addons"):
    name: str
    image: str
    timeout: float


class WriteLedger(Operation, by="_kube.ledger"):
    record: dict[str, Any]


# -- Starting and stopping


class Restart(Operation, by="_services.restart"):
    component: str
    timeout: float
    settle: float
    flags: Flags
    mounts: Mapping[str, Mount | None]
    files: Mapping[str, str]
    tag: str
    allow_outage: bool

    def secrets(self) -> list[str]:
        return list(self.files.values())


class Resume(Operation, by="_services.restart"):
    timeout: float
    settle: float


class RetireFiles(Operation, by="_services.restart"):
    paths: list[str]


class RestartKubeletApart(Operation, by="_services.restart"):
    version: str
    timeout: float
    settle: float
    allow_outage: bool
    etcd_tag: str = ""


class RestartKubelet(Operation, by="_services.kubelet"):
    timeout: float
    version: str = ""


class AwaitPods(Operation, by="_services.kubelet"):
    timeout: float
    settle: float


class RestartOtherPod(Operation, by="_pods.other_pods"):
    name: str
    node_name: str
    timeout: float


class AwaitServing(Operation, by="_pods.apiserver"):
    timeout: float
    settle: float


class StopControlPlane(Operation, by="_pods.apiserver"):
    timeout: float


class Readdress(Operation, by="_pods.apiserver"):
    address: str
    timeout: float
    settle: float


class StopSecondCluster(Operation, by="_join.departing_node"):
    ours: str
    timeout: float


class SetEtcdSettings(Operation, by="_services.service"):
    settings: Mapping[str, str]


# -- Maintenance, the kubelet's configuration, and watching a changed node


class StopForMaintenance(Operation, by="_services.maintenance"):
    allow_outage: bool
    timeout: float


class AskReboot(Operation, by="_services.maintenance"):
    only_if_required: bool


class EndMaintenance(Operation, by="_services.maintenance"):
    timeout: float
    settle: float


class AwaitNode(Operation, by="_services.kubelet"):
    node: str
    ready: bool
    timeout: float
    settle: float


class ChangeKubelet(Operation, by="_services.kubelet_config"):
    patch: Mapping[str, Any]
    node: str
    ready: bool
    timeout: float
    settle: float


class RecordKubelet(Operation, by="_kube.records"):
    patch: Mapping[str, Any]


class Soak(Operation, by="_services.soak"):
    marker: str
    timeout: float


# -- The floating address


class ReleaseAddress(Operation, by="_floating.moving"):
    addresses: Sequence[str]
    endpoint: str
    successor: tuple[str, str]
    for_good: bool
    timeout: float


class OfferAddress(Operation, by="_floating.moving"):
    timeout: float


class FollowBalancer(Operation, by="_floating.lists"):
    port: int
    backends: Mapping[str, str]
    peers: Sequence[str]
    drop: Sequence[str]
    timeout: float


# -- etcd's space


class Compact(Operation, by="_services.space"):
    timeout: float


class Defragment(Operation, by="_services.space"):
    park: bool
    allow_outage: bool
    timeout: float
    settle: float


class Disarm(Operation, by="_services.space"):
    timeout: float


# -- Binaries


class Origin(TypedDict, total=False):
    """URLs may carry credentials."""

    method: str
    checksums: Mapping[str, str]
    urls: Mapping[str, str]
    repository: str


class _Fetching:
    source: Origin

    def secrets(self) -> list[str]:
        return [*self.source["urls"].values(), self.source["repository"]]


class Fetch(_Fetching, Operation, by="_install.install"):
    binaries: Mapping[str, str]
    source: Origin


class Install(_Fetching, Operation, by="_install.install"):
    binaries: Mapping[str, str]
    source: Origin
    bin_dir: str = "/usr/local/bin"


# -- Joining and departing


class Peer(TypedDict):
    """With a greeting, it is a stand-in for a member."""

    name: str
    url: str
    greeting: str


class MakeRecipient(Operation, by="_join.joining_node"):
    pass


class BundleControlPlane(Operation, by="_join.source_node"):
    recipient: str
    name: str
    address: str
    patches: str
    kubelet_flags: Mapping[str, str]
    others: Mapping[str, str]


class BundleEtcdMember(Operation, by="_join.external_member"):
    recipient: str
    host: str
    name: str
    replacements: Mapping[str, str]


class BundleWorker(Operation, by="_join.worker"):
    recipient: str
    name: str
    kubelet_flags: Mapping[str, str]


class EquipWorker(Operation, by="_join.worker"):
    sealed: Sequence[str]
    name: str
    node_ips: Sequence[str]
    ignored: Sequence[str]


class JoinWorker(Operation, by="_join.worker"):
    ignored: Sequence[str]
    timeout: float


class BundleEtcdClient(Operation, by="_join.external_member"):
    recipient: str
    host: str
    address: str


class BundleFiles(Operation, by="_join.source_node"):
    recipient: str
    paths: list[str]


class Equip(Operation, by="_join.joining_node"):
    sealed: Sequence[str]
    host: str
    name: str
    node_ips: Sequence[str]
    tainted: bool
    ignored: Sequence[str]
    timeout: float
    proofs: Sequence[str]


class Receive(Operation, by="_join.joining_node"):
    sealed: Sequence[str]


class Listen(Operation, by="_join.network"):
    peer_url: str
    greeting: str


class StopListening(Operation, by="_join.network"):
    pass


class ReachPeers(Operation, by="_join.joining_node"):
    peers: Sequence[Peer]
    own_address: str = ""


class NotePeers(Operation, by="_join.joining_node"):
    proofs: Sequence[str]


class BlockLearnerPort(Operation, by="_etcd.learner_port"):
    client_url: str


class StartNewMember(Operation, by="_join.joining_node"):
    initial_cluster: str


class StartControlPlane(Operation, by="_join.joining_node"):
    name: str
    etcd_servers: Sequence[str]
    timeout: float


class FinishJoin(Operation, by="_join.joining_node"):
    timeout: float
    settle: float


class Clean(Operation, by="_join.departing_node"):
    kubernetes: bool
    timeout: float


class RepointKubeconfigs(Operation, by="_join.departing_node"):
    files: Sequence[str]
    server: str
    timeout: float


class RecordMembers(Operation, by="_kubespray.kubespray"):
    endpoints: Sequence[str]


class FollowProxy(Operation, by="_kubespray.proxy"):
    add: Mapping[str, str]
    drop: Sequence[str]
    timeout: float


# -- Certificates


class Request(TypedDict):
    """The old certificate, the names to add, the CA's file on the signer, and the path to answer with."""

    pem: str
    names: list[str]
    ca: str
    path: str


class SignCertificates(Operation, by="_certificates.renewal"):
    requests: Sequence[Request]


class RequestCertificates(Operation, by="_certificates.external_ca", changes=False):
    names: Mapping[str, Sequence[str]]


class PlaceCertificates(Operation, by="_certificates.renewal"):
    signed: Mapping[str, str]
    timeout: float
    is_external: bool = False


# -- Rotating keys, and extending CAs


class MakeKeys(Operation, by="_rotation.phases"):
    kinds: Sequence[str]


class SignUnderNewCa(Operation, by="_rotation.authorities"):
    kind: str
    requests: Sequence[Request]


class Rotate(Operation, by="_rotation.phases"):
    phase: str
    kinds: Sequence[str]
    node: str
    ready: bool
    allow_outage: bool
    timeout: float
    settle: float
    signed: Mapping[str, str] | None = None


class PublishKeys(Operation, by="_rotation.stored"):
    kinds: Sequence[str]
    is_final: bool


class RewriteObjects(Operation, by="_rotation.stored"):
    timeout: float


class FinishRotation(Operation, by="_rotation.phases"):
    kinds: Sequence[str]


class SignCa(Operation, by="_rotation.extension"):
    paths: Sequence[str]


class ExtendCa(Operation, by="_rotation.extension"):
    known: Sequence[str]
    node: str
    ready: bool
    allow_outage: bool
    timeout: float
    settle: float
    signed: Mapping[str, str] | None = None


# -- Upgrades


class Foresee(_Fetching, Operation, by="_upgrade.foresight", changes=False):
    version: str
    basis: dict[str, Any]
    arguments: Sequence[str]
    source: Origin


class NoteTarget(Operation, by="_upgrade.targets"):
    target: str


class PrepareKubernetes(Operation, by="_upgrade.targets"):
    version: str
    running_addons: Sequence[str]
    timeout: float


class PrepareEtcd(Operation, by="_upgrade.targets"):
    version: str
    tag: str
    timeout: float


class MigrateConfiguration(Operation, by="_upgrade.targets"):
    pass


class CheckV2Store(Operation, by="_etcd.v2_store"):
    timeout: float


class LeaveV2Log(Operation, by="_etcd.v2_log"):
    timeout: float


class KeepHandEdits(Operation, by="_upgrade.rendering"):
    patches: str


class Preflight(Operation, by="_upgrade.upgrade"):
    version: str
    ignored: Sequence[str]
    timeout: float


class UpgradeControlPlane(Operation, by="_upgrade.upgrade"):
    version: str
    patches: str
    kubelet_settings: Mapping[str, Any]
    ignored: Sequence[str]
    first: bool
    etcd_servers: Sequence[str]
    timeout: float
    settle: float


class ConfigureKubelet(Operation, by="_upgrade.upgrade"):
    version: str
    patches: str
    kubelet_settings: Mapping[str, Any]
    ignored: Sequence[str]
    timeout: float


# -- Backups and restores


class _Encrypting:
    password: str

    def secrets(self) -> list[str]:
        return [self.password]


class TakeBackup(Operation, by="_backup.backup"):
    directory: str
    cluster_id: str
    members: list[str]
    reason: str
    timeout: float
    keep: int = 0
    begun: list[str] | None = None
    name: str = ""


class ExportBackup(_Encrypting, Operation, by="_backup.export"):
    directory: str
    run: str
    password: str


class DiscardExport(Operation, by="_backup.export"):
    directory: str


class ImportBackup(_Encrypting, Operation, by="_backup.export"):
    file: str
    directory: str
    password: str


class CheckBackup(Operation, by="_restore.recovery"):
    path: str
    sha256: str


class BundleBackupKeys(Operation, by="_restore.old_keys"):
    recipient: str
    path: str


class AdoptKeys(Operation, by="_restore.old_keys"):
    sealed: Sequence[str]


class EquipFromBackup(Operation, by="_join.from_backup"):
    path: str
    sha256: str
    host: str
    name: str
    node_ips: Sequence[str]
    ignored: Sequence[str]
    timeout: float


class StartKubelet(Operation, by="_join.joining_node"):
    pass


class ReplaceNodes(Operation, by="_restore.restored_nodes"):
    name: str
    timeout: float


class StopForRestore(Operation, by="_restore.recovery"):
    component: str
    timeout: float


class Bootstrap(Operation, by="_restore.recovery"):
    source: str
    sha256: str
    name: str
    peer_urls: list[str]
    floor: int
    timeout: float


class ForgetData(Operation, by="_restore.recovery"):
    pass


class PutDataBack(Operation, by="_restore.recovery"):
    pass


class StartOldMember(Operation, by="_restore.recovery"):
    pass


class FinishRestore(Operation, by="_restore.recovery"):
    drop: list[str]


class LabelNode(Operation, by="_restore.restored_nodes"):
    name: str
    tainted: bool
    timeout: float


class DeleteSilentNodes(Operation, by="_restore.restored_nodes"):
    names: Sequence[str]
