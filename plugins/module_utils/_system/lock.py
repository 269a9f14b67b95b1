"""This host's share of the cluster lock (invariant 9).

The lock is a record that names a run and expires. A change also holds a kernel lock while it works,
so a run whose controller died is not taken over before its last step has ended. Safety does not rest
on the expiry: a run that was taken over fails the check at its next change.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator

from .._contract import operations as ops
from .._contract.errors import QuorateError, Refused
from .files import STATE_DIR, read_record, write_record
from .wait import Deadline, NotYet, wait_for

# In memory, so that the lock works on a full disk and the monotonic clock's values stay meaningful.
DIRECTORY = Path("/run/quorate")
_FORMAT = 1
# Whose it is, for after a reboot.
HOLDER = STATE_DIR / "holder.json"


def current() -> dict[str, Any] | None:
    """The record, with `live` saying whether it still protects its run."""
    record = read_record(DIRECTORY / "lock.json", _FORMAT) or _from_before_boot()
    if record:
        record["live"] = record["expires"] > time.monotonic() or _step_is_running()
    return record


@ops.handles(ops.AwaitLock)
def await_free(run: str, timeout: float) -> ops.Result:
    """Wait out a crashed run's lock. A run that shows a sign of life meanwhile is refused."""
    first = current()

    def free() -> None:
        now = current()
        if not now or now["run"] == run or not now["live"]:
            return
        if not first or (now["run"], now["beat"]) != (first["run"], first["beat"]):
            raise _held(now)
        raise NotYet(f"the lock of {now['owner']} has not expired, or its last step is still working")

    wait_for("an earlier run to end", free, Deadline(timeout))
    return {"changed": False}


@ops.handles(ops.TakeLock)
def take(run: str, owner: str, ttl: float, only_if_held: bool = False) -> ops.Result:
    """Take or renew the lock. A heartbeat that comes after the release must not take it again."""
    with _flock("guard", fcntl.LOCK_EX):
        now = current()
        if now and now["run"] != run and now["live"]:
            raise _held(now)
        if not only_if_held or (now and now["run"] == run):
            _write(run, owner, ttl, now["beat"] + 1 if now else 0)
        if not only_if_held and not (now and now["run"] == run):
            # The lock must work on a full disk.
            with contextlib.suppress(OSError, QuorateError):
                HOLDER.unlink(missing_ok=True)
                write_record(HOLDER, _FORMAT, {"run": run, "owner": owner, "ttl": ttl})
    return {"changed": False}


def renew(run: str, owner: str, ttl: float) -> None:
    """Show a sign of life. A host that was away gets the lock; another run's is left alone."""
    now = current()
    if now and now["run"] != run:
        raise _held(now)
    take(run, owner, ttl)


@ops.handles(ops.ReleaseLock)
def release(run: str) -> ops.Result:
    """An expired record of another run goes too."""
    with _flock("guard", fcntl.LOCK_EX):
        now = current()
        if now and (now["run"] == run or not now["live"]):
            HOLDER.unlink(missing_ok=True)
            (DIRECTORY / "lock.json").unlink(missing_ok=True)
    return {"changed": False}


@contextmanager
def changing(run: str | None) -> Iterator[None]:
    """Guard one change. Without a run (a user's own play), only a working run's lock is in the way."""
    if run is None and not os.access(DIRECTORY, os.W_OK):
        yield
        return
    with _flock("guard", fcntl.LOCK_EX):
        now = current()
        if now and now["run"] != run and (run or now["live"]):
            raise _held(now)
        if run and not now:
            raise Refused(
                "This run's lock is gone from this host, which may have been taken over. Run again."
            )
        step = _open("step")
        fcntl.flock(step, fcntl.LOCK_SH)
    try:
        yield
    finally:
        with _flock("guard", fcntl.LOCK_EX):
            now = current()
            if now and now["run"] == run:
                _write(now["run"], now["owner"], now["ttl"], now["beat"])
        os.close(step)


def memory() -> Path:
    """For root alone, and on no disk."""
    DIRECTORY.mkdir(mode=0o700, exist_ok=True)
    return DIRECTORY


def _from_before_boot() -> dict[str, Any] | None:
    """The boot counts as a sign of life."""
    with contextlib.suppress(OSError, Refused):
        record = read_record(HOLDER, _FORMAT)
        return record and {**record, "beat": 0, "expires": record["ttl"]}
    return None


def _write(run: str, owner: str, ttl: float, beat: int) -> None:
    fields = {"run": run, "owner": owner, "ttl": ttl, "beat": beat, "expires": time.monotonic() + ttl}
    write_record(DIRECTORY / "lock.json", _FORMAT, fields)


def _held(record: dict[str, Any]) -> Refused:
    return Refused(f"Another run is working on this cluster: {record['owner']}. Wait for it to end.")


def _step_is_running() -> bool:
    try:
        with _flock("step", fcntl.LOCK_EX | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True


def _open(name: str) -> int:
    return os.open(memory() / name, os.O_CREAT | os.O_RDWR, 0o600)


@contextmanager
def _flock(name: str, operation: int) -> Iterator[None]:
    handle = _open(name)
    try:
        fcntl.flock(handle, operation)
        yield
    finally:
        os.close(handle)
