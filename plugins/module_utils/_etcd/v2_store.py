"""Whether this member can go to etcd 3.6, which reads neither data nor members from the v2 store."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

from .._contract import operations as ops
from .._contract.errors import Refused
from .._contract.names import V2_CHECK
from .._kubelet.running import processes
from .._system import lock as _lock
from .._system.command import attempt, find_program
from .._system.wait import Deadline, NotYet, wait_for
from . import local, stored, survey

# Before 3.5.32, etcdutl does not look at the log, and says less.
_CLEAN = "No custom content found in both v2store and WAL records"
_GUIDE = "as in etcd's guide to upgrading to 3.6"
_PATIENCE = 30


@ops.handles(ops.CheckV2Store)
def require_ready(timeout: float) -> ops.Result:
    etcd = local.require()
    require_no_content(_etcdutl(), etcd.data_dir, etcd.log_dir, timeout)
    wait_for(
        "the database to list the cluster's members, and no stale one",
        lambda: _require_same_members(etcd),
        Deadline(min(timeout, _PATIENCE)),
        interval=1,
    )
    return {"changed": False}


def require_no_content(etcdutl: str, data_dir: Path, log: Path, timeout: float) -> None:
    """etcdutl tidies the directory that it is given, so it gets a copy of the snapshots."""

    def verdict() -> str:
        with tempfile.TemporaryDirectory(dir=_lock.memory()) as copy:
            snapshots = Path(copy, "member/snap")
            snapshots.mkdir(parents=True)
            for path in sorted(data_dir.glob("member/snap/*.snap"))[-2:]:
                shutil.copy(path, snapshots)
            done = attempt(
                etcdutl, "check", "v2store", f"--data-dir={copy}", f"--wal-dir={log}", timeout=timeout
            )
        said = (done.stdout + done.stderr).decode(errors="replace").strip().rpartition("\n")[2]
        if "custom" not in said and "unknown command" not in said:
            # The member goes on writing meanwhile.
            raise NotYet(said)
        return said

    if not any(log.glob("*.wal")):
        raise Refused(f"{log} holds no log, so the v2 store cannot be checked. Check etcd's --wal-dir.")
    said = wait_for("`etcdutl check v2store`", verdict, Deadline(min(timeout, _PATIENCE)), interval=1)
    if _CLEAN in said:
        return
    if "detected" not in said:
        raise Refused(f"{etcdutl} is too old to check etcd's log. {_provide()}")
    remedies = {
        "v2store": f"Migrate or delete the keys of the v2 API, {_GUIDE}.",
        "WAL": "To clear the log, set etcd's snapshot-count to 1 with reconfigure.yml, and then set it back.",
    }
    ways = " ".join(remedy for sign, remedy in remedies.items() if sign in said)
    raise Refused(f"etcd 3.6 would not start here. `etcdutl check v2store` says: {said}. {ways}")


def _etcdutl() -> str:
    """The one that came with the running etcd, in its image or on the host."""
    for each in processes("etcd"):
        program = os.readlink(f"/proc/{each.pid}/exe")
        beside = Path(f"/proc/{each.pid}/root{program}").with_name("etcdutl")
        if beside.is_file():
            return str(beside)
    found = find_program("etcdutl")
    if not found:
        raise Refused(f"There is no etcdutl to check the v2 store with. {_provide()}")
    return found


def _provide() -> str:
    return (
        "Put that of etcd 3.5.32 or later into /usr/local/bin. If --enable-v2 was never on, you may name "
        f"{V2_CHECK} in quorate_ignore_preflight_errors instead."
    )


def _require_same_members(etcd: local.LocalEtcd) -> None:
    """From 3.5.26 on, etcd repairs its database by itself. This proves that it has."""
    listed = {(m.id, m.is_learner) for m in survey.look(*local.default_access(), 3).members}
    kept = {(member.id, member.is_learner) for member in stored.members(etcd.data_dir)}
    if kept != listed:
        odd = ", ".join(sorted({member_id for member_id, _learner in kept ^ listed}))
        raise NotYet(
            f"it differs in {odd}. Restart this member with restart.yml, or rebuild it with scale.yml."
        )
