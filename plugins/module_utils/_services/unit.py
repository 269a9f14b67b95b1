"""Restarting a member that runs under systemd: the action, its gate and its undo in one call."""

from __future__ import annotations

import syslog
from pathlib import Path
from typing import Mapping

from .._contract.errors import QuorateError
from .._contract.names import telling_lines
from .._etcd import definition
from .._kubelet.running import processes
from .._pods import health
from .._pods.gate import Crashed
from .._pods.roll import JOURNAL_DIR, set_aside
from .._system import units
from .._system.command import run
from .._system.files import read_record, write_atomically, write_record
from .._system.wait import Deadline, NotYet, wait_for

_JOURNAL = JOURNAL_DIR / "etcd-unit.json"
_FORMAT = 1


def pending() -> bool:
    return _JOURNAL.exists()


def abandon() -> None:
    """For a member that has left: its successor must not resume this restart, nor roll back to it."""
    set_aside(_JOURNAL)


def roll(settings: Mapping[str, str | None], timeout: float) -> None:
    """Restart with these settings. They are rolled back after a failure; a version never is."""
    current = definition.Definition()
    wanted = current.with_settings(settings).changed
    journal = read_record(_JOURNAL, _FORMAT) or {"previous": None}
    # `previous` is the text of /etc/etcd.env, and `files` has the others.
    noted = {
        definition.ENV_FILE: journal["previous"],
        **{Path(p): text for p, text in journal.get("files", {}).items()},
    }
    before = {**current.files, **{path: text for path, text in noted.items() if text is not None}}
    before = {path: before.get(path) or units.files_of("etcd").get(path, "") for path in (*before, *wanted)}
    others = {str(path): text for path, text in before.items() if path != definition.ENV_FILE}
    write_record(_JOURNAL, _FORMAT, {"previous": before.get(definition.ENV_FILE), "files": others})
    try:
        _restart(wanted, timeout)
    except QuorateError as error:
        outcome = "Its settings did not change, so there is nothing to roll back."
        now = {**current.files, **wanted}
        if earlier := {path: text for path, text in before.items() if now.get(path, text) != text}:
            try:
                _restart(earlier, timeout)
            except QuorateError as second:
                outcome = f"Rolling back failed too, and etcd is down on this host: {second}"
            else:
                outcome = "The change was rolled back, and etcd is healthy again."
        _JOURNAL.unlink()
        raise type(error)(f"{error}\n{outcome}", changed=True) from None
    _JOURNAL.unlink()


def pause(timeout: float) -> None:
    """It stays enabled. The journal has the next run start it, unless `proceed` does."""
    if not pending():
        write_record(_JOURNAL, _FORMAT, {"previous": None})
    _stop(timeout)


def proceed(timeout: float) -> None:
    """After `pause`. A boot may have started it already."""
    _start(timeout)
    _JOURNAL.unlink(missing_ok=True)


def write(files: Mapping[Path, str]) -> None:
    for path, text in files.items():
        write_atomically(path, text, None if path.exists() else 0o644)
    units.reload()


def _restart(files: Mapping[Path, str], timeout: float) -> None:
    write(files)
    _stop(timeout)
    _start(timeout)


def _stop(timeout: float) -> None:
    syslog.syslog("quorate: stopping etcd")
    run("systemctl", "stop", "etcd", timeout=timeout)


def _start(timeout: float) -> None:
    # The unit counts as started only once it has quorum, so its state is read apart.
    run("systemctl", "start", "--no-block", "etcd")

    def healthy() -> None:
        shown = run("systemctl", "show", "etcd", "--property=SubState,Job,InvocationID")
        state = dict(line.partition("=")[::2] for line in shown.splitlines())
        if state["SubState"] == "auto-restart" or (state["SubState"] == "failed" and not state["Job"]):
            match = f"_SYSTEMD_INVOCATION_ID={state['InvocationID']}"
            log = run("journalctl", match, "--lines=400", "--output=cat", "--no-pager").splitlines()
            raise Crashed("etcd keeps exiting. Its last lines:\n" + "\n".join(telling_lines(log)))
        problem = health.member_problem() if processes("etcd") else "no process runs"
        if problem:
            raise NotYet(f"{problem}; see `journalctl -u etcd`")

    wait_for("a healthy new etcd", healthy, Deadline(timeout))
