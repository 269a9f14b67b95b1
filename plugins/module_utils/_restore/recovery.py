"""A host's part in a restore: one host bootstraps the cluster anew, and the others join it as learners.

Each keeps its old data under one name until the restore has ended, so that all can go back.
"""

from __future__ import annotations

from .._backup import backup
from .._contract import markers, operations as ops
from .._contract.errors import QuorateError, Refused
from .._contract.names import CONTROL_PLANE
from .._contract.observation import Outline
from .._etcd import local, separate_log
from .._kubelet import logs
from .._kubelet.running import processes
from .._pods import health, roll
from .._pods.gate import Gate
from .._services import service
from .._system import progress
from .._system.files import move_aside, sync_directory, timestamp, unused_name
from .._system.wait import Deadline, NotYet, wait_for
from . import etcdutl, restorable, restore

_BUMP = 1_000_000_000


@ops.handles(ops.CheckBackup)
def check_backup(path: str, sha256: str) -> ops.Result:
    """Read every byte again, whatever the observation has recalled."""
    _require_planned(path, restorable.examine(path), sha256)
    return {"changed": False}


@ops.handles(ops.StopForRestore)
def stop(component: str, timeout: float) -> ops.Result:
    """Stop `control plane` or `etcd`, so that not even a boot starts it."""
    progress.put(markers.RESTORING)
    gate = Gate(timeout)
    if component != "etcd":
        for each in reversed(CONTROL_PLANE):
            roll.park(each, gate)
    else:
        service.stop(gate)
    return {"changed": True}


@ops.handles(ops.Bootstrap)
def bootstrap(
    source: str, sha256: str, name: str, peer_urls: list[str], floor: int, timeout: float
) -> ops.Result:
    """Start a cluster of one from a backup or (with no `source`) from this member's own data.

    `floor` is the highest revision that any client may have seen.
    """
    directory = local.data_dir()
    fresh = directory / "quorate-restored"
    progress.put(markers.BOOTSTRAPPING)
    if markers.BUILT not in progress.ages():
        move_aside(fresh)
        try:
            origin, bump, etcd = str(directory), _BUMP, local.configured()
            if source:
                checked = backup.check(source)
                _require_planned(source, backup.outline(checked), sha256)
                origin, bump = checked["snapshot"], _BUMP + max(0, floor - checked["revision"])
            with etcdutl.found() as tool:
                restore.build(
                    tool, origin, fresh, name, peer_urls, bump, 4 * timeout, etcd.log_dir if etcd else None
                )
        except QuorateError:
            # Nothing has changed here, so the next run may choose another bootstrap host.
            progress.drop(markers.BOOTSTRAPPING)
            raise
        progress.put(markers.BUILT)
    if (fresh / "member").exists():
        forget_data()
        (fresh / "member").rename(directory / "member")
        fresh.rmdir()
        sync_directory(directory)
    if not local.find():
        service.start(",".join(f"{name}={url}" for url in peer_urls))

    def leads() -> None:
        problem = health.member_problem()
        if problem:
            raise NotYet("\n".join([problem, *logs.last_end("etcd").get("last_lines", ())]))

    wait_for("the restored member", leads, Deadline(timeout))
    progress.update(put=[markers.BOOTSTRAPPED], drop=[markers.BUILT])
    return {"changed": True}


@ops.handles(ops.ForgetData)
def forget_data() -> ops.Result:
    """The first data to go is the old cluster's, even if there is none. Any later is this restore's own."""
    _require_stopped()
    separate_log.attach()
    directory = local.data_dir()
    member, previous = directory / "member", directory / service.PREVIOUS
    if previous.exists():
        return {"changed": _set_aside("member")}
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    if member.exists():
        member.rename(previous)
    else:
        previous.mkdir(mode=0o700)
    sync_directory(directory)
    return {"changed": True}


@ops.handles(ops.PutDataBack)
def put_data_back() -> ops.Result:
    """Undo `forget_data`. What the restore has made is moved aside."""
    directory = local.data_dir()
    previous = directory / service.PREVIOUS
    if not previous.exists():
        return {"changed": False}
    _require_stopped()
    separate_log.attach()
    _set_aside("member")
    if any(previous.iterdir()):
        previous.rename(directory / "member")
    else:
        previous.rmdir()
    sync_directory(directory)
    return {"changed": True}


@ops.handles(ops.StartOldMember)
def start_member() -> ops.Result:
    """As it was before `stop`. It has no gate of its own, since it needs the others to be healthy."""
    if (local.data_dir() / service.PREVIOUS).exists():
        raise Refused(
            "This host does not have its old data back yet, so its member stays stopped. Run again."
        )
    if local.find():
        return {"changed": False}
    service.start()
    return {"changed": True}


@ops.handles(ops.FinishRestore)
def finish(drop: list[str]) -> ops.Result:
    """The way back ends here, so that a later restore cannot take this data for its own cluster's."""
    _set_aside(service.PREVIOUS)
    return progress.update(drop=drop)


def _set_aside(name: str) -> bool:
    """Within the data directory, which may be a mount point."""
    path = local.data_dir() / name
    if not path.exists():
        return False
    path.rename(unused_name(path.with_name(f"member.quorate-aside-{timestamp()}")))
    sync_directory(path.parent)
    return True


def _require_stopped() -> None:
    if processes("etcd"):
        raise Refused("etcd runs on this host, so its data stays where it is. Run again.")


def _require_planned(path: str, found: Outline, sha256: str) -> None:
    if found["sha256"] != sha256:
        raise Refused(f"{path} is no longer the backup that the plan names. Put that back, or plan again.")
