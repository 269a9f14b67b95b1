"""Starting and stopping this host's member: one interface to a static pod and to a systemd unit."""

from __future__ import annotations

from pathlib import Path
from typing import Mapping

from .._contract import operations as ops
from .._contract.errors import Refused
from .._etcd import definition, local, separate_log
from .._kubelet.manifest import PARKED_DIR, Manifest, path_of
from .._kubelet.running import processes
from .._pods import roll
from .._pods.gate import Gate
from .._system.command import run
from .._system.files import move_aside, write_atomically
from . import unit

# Beside `member` in the data directory: the data from before a restore, until that has ended.
PREVIOUS = "member.quorate-previous"


def require_no_data() -> None:
    found, etcd = local.identity(), local.configured()
    if found:
        cluster = found["cluster_id"] or "unknown"
        raise Refused(
            f"{local.data_dir()} holds etcd data of cluster {cluster}. If nothing needs it, move it away."
        )
    if etcd and any(etcd.log_dir.glob("*.wal")):
        raise Refused(
            f"{etcd.log_dir} holds the log of an earlier member. If nothing needs it, move it away."
        )


def start(initial_cluster: str = "") -> None:
    """The parked member. Without `initial_cluster`, with its settings as they are."""
    flags = (
        {"initial-cluster": initial_cluster, "initial-cluster-state": "existing"} if initial_cluster else {}
    )
    etcd = local.parked()
    if not etcd:
        raise Refused("This host has no settings for a member that is to start. Run again.")
    separate_log.detach(etcd)
    if etcd.pod:
        if flags:
            etcd.pod.set_flags(flags)
            etcd.pod.write()
        roll.unpark("etcd")
    elif etcd.unit:
        _give_directories(etcd, etcd.unit.user)
        unit.write(etcd.unit.with_settings(flags).changed)
        if definition.PARKED_ENV.stat().st_size:
            write_atomically(definition.ENV_FILE, definition.PARKED_ENV.read_bytes(), 0o640)
        definition.PARKED_ENV.unlink()
        run("systemctl", "daemon-reload")
        run("systemctl", "enable", "etcd")
        run("systemctl", "restart", "--no-block", "etcd")


def stop(gate: Gate) -> None:
    """Park it, so that not even a boot starts it."""
    if Manifest.configured("etcd"):
        roll.park("etcd", gate)
    elif not definition.is_parked() and (definition.ENV_FILE.exists() or local.find()):
        run("systemctl", "disable", "--now", "etcd", timeout=gate.timeout)
        gate.await_exit("etcd", [each.identity for each in processes("etcd")])
        if definition.ENV_FILE.exists():
            definition.ENV_FILE.rename(definition.PARKED_ENV)
        else:
            write_atomically(definition.PARKED_ENV, "")


def retire(gate: Gate) -> list[Path | None]:
    """Stop a member that is no longer in the cluster, for good, and move its data and settings aside."""
    stop(gate)
    unit.abandon()
    etcd, paths = local.parked(), [local.data_dir()]
    if etcd and etcd.file("wal-dir"):
        paths.append(Path(etcd.file("wal-dir")))
    if etcd and etcd.kind == "external_pod":
        run("systemctl", "disable", "--now", "kubelet")
        paths += [roll.JOURNAL_DIR, path_of("etcd", PARKED_DIR)]
    # The unit goes first: without its other files, it could not be read.
    paths += [path for path in etcd.unit.files if path != definition.PARKED_ENV] if etcd and etcd.unit else []
    return [*map(move_aside, paths), move_aside(definition.PARKED_ENV)]


@ops.handles(ops.SetEtcdSettings)
def set_settings(settings: Mapping[str, str]) -> ops.Result:
    """Of a member under systemd, which reads them at its next start."""
    changed = definition.Definition().with_settings(settings).changed
    unit.write(changed)
    return {"changed": bool(changed)}


def _give_directories(etcd: local.LocalEtcd, user: str) -> None:
    """A member that does not run as root can neither make them, nor use what a restore has written."""
    if user != "root":
        log = Path(etcd.file("wal-dir") or etcd.data_dir / "wal")
        for directory in {etcd.data_dir, log.parent}:
            # A directory that holds anything else is not the member's alone.
            others = [
                each for each in directory.glob("*") if not each.name.startswith((log.name, "lost+found"))
            ]
            if directory == etcd.data_dir or not others:
                directory.mkdir(mode=0o700, parents=True, exist_ok=True)
                run("chown", f"{user}:", str(directory))
        for written in filter(Path.exists, (etcd.data_dir / "member", log)):
            run("chown", "-R", f"{user}:", str(written))
