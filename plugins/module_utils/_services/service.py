"""Starting and stopping this host's member, as a static pod or under systemd."""

from __future__ import annotations

from pathlib import Path
from typing import Mapping

from .._contract import operations as ops
from .._contract.errors import Refused
from .._etcd import datadir, local, sourcing
from .._pods import roll
from .._pods.gate import Gate
from .._system import process
from .._system.command import run
from .._system.files import move_aside, read_text, write_atomically
from . import unit

# A joining node's settings, until its member is added.
PARKED_ENV = local.ENV_FILE.with_name("etcd.env.quorate-parked")
# Beside `member` in the data directory: the data from before a restore, until that has ended.
PREVIOUS = "member.quorate-previous"
_DEFAULT_DATA_DIR = "/var/lib/etcd"


def data_dir() -> Path:
    """Where this host keeps, or would keep, its member's data."""
    found = local.find()
    if found:
        return Path(found.data_dir)
    manifest = roll.parked("etcd")
    if manifest:
        return Path(manifest.file_of("data-dir", _DEFAULT_DATA_DIR))
    settings = sourcing.parse(read_text(PARKED_ENV)) if PARKED_ENV.exists() else {}
    return Path(settings.get("ETCD_DATA_DIR", _DEFAULT_DATA_DIR))


def require_no_data() -> None:
    found = datadir.identity(data_dir())
    if found:
        raise Refused(
            f"{data_dir()} holds etcd data of cluster {found['cluster_id'] or 'unknown'}. "
            "If nothing needs it, move it away."
        )


def start_new(initial_cluster: str) -> None:
    """Start a member that has just been added. Without these settings it would bootstrap a cluster."""
    require_no_data()
    start(initial_cluster)


def settings() -> dict[str, str]:
    """By flag name, of this host's member, in service or not."""
    etcd, manifest = local.find(), roll.parked("etcd")
    if etcd:
        return etcd.settings
    if manifest:
        return {name: values[-1] for name, values in manifest.flags.items()}
    return local.as_flags(sourcing.parse(read_text(PARKED_ENV))) if PARKED_ENV.exists() else {}


def start(initial_cluster: str = "") -> None:
    """Without `initial_cluster`, with its settings as they are."""
    flags = (
        {"initial-cluster": initial_cluster, "initial-cluster-state": "existing"} if initial_cluster else {}
    )
    manifest = roll.parked("etcd")
    if manifest:
        if flags:
            manifest.set_flags(flags)
            manifest.write()
        roll.unpark("etcd")
        return
    settings = {unit.variable(flag): value for flag, value in flags.items()}
    write_atomically(local.ENV_FILE, sourcing.edit(read_text(PARKED_ENV), settings), 0o640)
    PARKED_ENV.unlink()
    run("systemctl", "daemon-reload")
    run("systemctl", "enable", "etcd")
    run("systemctl", "restart", "--no-block", "etcd")


def retire(gate: Gate) -> list[Path | None]:
    """Stop a member that is no longer in the cluster, for good, and move its data aside."""
    directory = data_dir()
    if local.ENV_FILE.exists():
        run("systemctl", "disable", "--now", "etcd")
        gate.await_exit("etcd", [each.identity for each in process.find("etcd")])
    elif roll.configured("etcd"):
        roll.park("etcd", gate)
    unit.abandon()
    return [move_aside(directory), move_aside(local.ENV_FILE), move_aside(PARKED_ENV)]


@ops.handles(ops.SetEtcdEnvironment)
def set_environment(settings: Mapping[str, str | None]) -> ops.Result:
    """Edit the unit's settings. The member reads them at its next start."""
    before = read_text(local.ENV_FILE)
    after = sourcing.edit(before, settings)
    if after != before:
        write_atomically(local.ENV_FILE, after)
    return {"changed": after != before}
