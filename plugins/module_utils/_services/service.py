"""Starting and stopping this host's member, as a static pod or under systemd."""

from __future__ import annotations

from pathlib import Path
from typing import Mapping

from .._contract import operations as ops
from .._contract.errors import Refused
from .._etcd import datadir, local, sourcing
from .._kubelet.manifest import Manifest
from .._pods import roll
from .._pods.gate import Gate
from .._system import process
from .._system.command import run
from .._system.files import move_aside, read_text, write_atomically
from . import unit

# Beside `member` in the data directory: the data from before a restore, until that has ended.
PREVIOUS = "member.quorate-previous"


def require_no_data() -> None:
    found = datadir.identity(local.data_dir())
    if found:
        raise Refused(
            f"{local.data_dir()} holds etcd data of cluster {found['cluster_id'] or 'unknown'}. "
            "If nothing needs it, move it away."
        )


def start(initial_cluster: str = "") -> None:
    """Without `initial_cluster`, with its settings as they are."""
    flags = (
        {"initial-cluster": initial_cluster, "initial-cluster-state": "existing"} if initial_cluster else {}
    )
    manifest = Manifest.parked("etcd")
    if manifest:
        if flags:
            manifest.set_flags(flags)
            manifest.write()
        roll.unpark("etcd")
        return
    settings = {unit.variable(flag): value for flag, value in flags.items()}
    write_atomically(local.ENV_FILE, sourcing.edit(read_text(local.PARKED_ENV), settings), 0o640)
    local.PARKED_ENV.unlink()
    run("systemctl", "daemon-reload")
    run("systemctl", "enable", "etcd")
    run("systemctl", "restart", "--no-block", "etcd")


def stop(gate: Gate) -> None:
    """So that not even a boot starts it."""
    if Manifest.configured("etcd"):
        roll.park("etcd", gate)
    elif local.ENV_FILE.exists():
        run("systemctl", "disable", "--now", "etcd", timeout=gate.timeout)
        local.ENV_FILE.rename(local.PARKED_ENV)


def retire(gate: Gate) -> list[Path | None]:
    """Stop a member that is no longer in the cluster, for good, and move its data aside."""
    directory = local.data_dir()
    if local.ENV_FILE.exists():
        run("systemctl", "disable", "--now", "etcd")
        gate.await_exit("etcd", [each.identity for each in process.find("etcd")])
    elif Manifest.configured("etcd"):
        roll.park("etcd", gate)
    unit.abandon()
    return [move_aside(directory), move_aside(local.ENV_FILE), move_aside(local.PARKED_ENV)]


@ops.handles(ops.SetEtcdEnvironment)
def set_environment(settings: Mapping[str, str | None]) -> ops.Result:
    """Edit the unit's settings. The member reads them at its next start."""
    before = read_text(local.ENV_FILE)
    after = sourcing.edit(before, settings)
    if after != before:
        write_atomically(local.ENV_FILE, after)
    return {"changed": after != before}
