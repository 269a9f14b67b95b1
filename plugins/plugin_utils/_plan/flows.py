"""Work that takes more of Ansible than one operation: a public role, a file's transfer, or a user's tasks.

Each is a task file, which gets the fields. An operation's field that is left empty here is filled in there,
from the result of the task before.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, dataclass_transform

from ...module_utils._contract import operations as ops
from ...module_utils._contract.encryption import Accepting
from ...module_utils._contract.flags import Flags
from ...module_utils._contract.names import Mount


@dataclass_transform(frozen_default=True)
class Flow:
    # As `role/file`.
    tasks: ClassVar[str]

    def __init_subclass__(cls, tasks: str) -> None:
        cls.tasks = tasks
        dataclass(frozen=True)(cls)


@dataclass(frozen=True)
class Call:
    host: str
    operation: ops.Operation | Flow


class RestartApiServer(Flow, tasks="apiserver/restart"):
    timeout: float
    settle: float
    flags: Flags
    mounts: Mapping[str, Mount | None]
    files: Mapping[str, str]
    restart: bool
    accept: Accepting | None = None


class AddLearner(Flow, tasks="quorate/join"):
    voter: str
    peer_urls: list[str]
    name: str
    start: ops.StartNewMember = ops.StartNewMember("")


class Promote(Flow, tasks="etcd_member/promote"):
    peer_urls: list[str]
    timeout: float
    endpoints: Sequence[str] = ()


class RemoveMember(Flow, tasks="etcd_member/remove"):
    member_id: str = ""
    peer_urls: Sequence[str] = ()
    only_learner: bool = False
    prefer_leaders: Sequence[str] = ()


class HandOver(Flow, tasks="quorate/hand_over"):
    """Key bundles, which other hosts seal to a throw-away key of this one."""

    bundles: Sequence[Call]
    use: ops.Equip | ops.EquipWorker | ops.Receive | ops.AdoptKeys
    recipient: ops.MakeRecipient = ops.MakeRecipient()


class Renew(Flow, tasks="quorate/renew"):
    signers: Sequence[Call]
    place: ops.PlaceCertificates | ops.Rotate | ops.ExtendCa


class Sign(Flow, tasks="quorate/sign"):
    """By the user's task file, once for each request."""

    path: str
    request: ops.RequestCertificates
    place: ops.PlaceCertificates


class FetchBackup(Flow, tasks="quorate/fetch"):
    export: ops.ExportBackup
    to: str
    keep: int
    discard: ops.DiscardExport = ops.DiscardExport("")


class UploadBackup(Flow, tasks="quorate/upload"):
    file: str
    unpack: ops.ImportBackup


class CopyBinaries(Flow, tasks="quorate/copy"):
    # Directories on the host, by the path on the controller.
    places: Mapping[str, str]


class InstallPackages(Flow, tasks="quorate/packages"):
    names: list[str]


class Hook(Flow, tasks="quorate/hook"):
    path: str
    facts: Mapping[str, str]


class RunTasks(Flow, tasks="quorate/run_tasks"):
    """The user's task file, on the host."""

    path: str


class Reboot(Flow, tasks="quorate/reboot"):
    ask: ops.AskReboot
    timeout: float


class VerifyBackup(Flow, tasks="quorate/verify"):
    file: str
    password: str
    scratch: str
    offered: str
    timeout: float


class Idle(Flow, tasks="quorate/idle"):
    pass


class End(Flow, tasks="quorate/end"):
    pass


class Release(Flow, tasks="quorate/release"):
    """And end."""

    calls: Sequence[Call]
