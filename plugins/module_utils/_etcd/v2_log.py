"""Getting this member past the v2 requests in its log, on which etcd 3.7 panics as it starts.

Until 3.5, members announce themselves and the cluster's version by such requests. A starting member
replays all entries since its last raft snapshot, which may be hours old.
"""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .._contract import operations as ops
from .._contract.errors import Refused, TimedOut
from .._system.wait import Deadline
from . import local
from .client import Client
from .storage import wal
from .storage.protobuf import Message

# In a bare v2 request, and in the envelope around one.
_V2_FIELD = 2
_WRITERS, _BATCH = 8, 50


@ops.handles(ops.LeaveV2Log)
def leave_behind(timeout: float) -> ops.Result:
    """etcd takes a snapshot every --snapshot-count entries, and asking for the alarms adds one."""
    etcd = local.require()
    last, deadline = last_request(etcd), Deadline(timeout)

    def advance(_writer: int) -> None:
        with Client(etcd.client_urls[0], etcd.tls) as client:
            while _snapshot_index(etcd.data_dir) < last and deadline.remaining:
                for _entry in range(_BATCH):
                    client.alarms(30)

    with ThreadPoolExecutor(_WRITERS) as pool:
        list(pool.map(advance, range(_WRITERS)))
    if _snapshot_index(etcd.data_dir) < last:
        raise TimedOut(
            f"etcd 3.7 would not start here, for a v2 request at entry {last} of the log, and {timeout:g} s "
            "of more entries have brought no raft snapshot. Lower its snapshot-count with reconfigure.yml."
        )
    return {"changed": bool(last)}


def last_request(etcd: local.LocalEtcd) -> int:
    """The index of the last one that a start would replay, or 0."""
    try:
        entries = wal.entries(etcd.log_dir, _snapshot_index(etcd.data_dir))
        return max((index for index, data in entries if _V2_FIELD in Message(data).fields), default=0)
    except ValueError as error:
        raise Refused(f"The log in {etcd.log_dir} cannot be read: {error}. Rebuild this member.") from None


def _snapshot_index(data_dir: Path) -> int:
    """A snapshot's name is its term and its index."""
    return max((int(path.stem[-16:], 16) for path in data_dir.glob("member/snap/*-*.snap")), default=0)
