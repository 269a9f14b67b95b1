"""Changing, stopping and starting one static pod: the action, its gate and its undo in one call.

A journal on the node lasts from before the first write until the gate has passed, so the next run
finishes or undoes what an interrupted one began. A manifest that is out of service is "parked",
outside the manifest directory.
"""

from __future__ import annotations

import contextlib
import shutil
import time
from pathlib import Path
from typing import Any, Iterator, Mapping

from .._contract.errors import QuorateError
from .._contract.names import APISERVER
from .._kubelet import logs
from .._kubelet.manifest import PARKED_DIR, Manifest, path_of
from .._kubelet.running import processes
from .._system import files as _files
from . import clients, comeback, port_block
from .gate import Gate

JOURNAL_DIR = _files.STATE_DIR / "journal"
_FORMAT = 1
_RESTARTED = "quorate/restarted"


def pending(component: str) -> bool:
    return _journal_path(component).exists() or comeback.is_assured(component)


def park(component: str, gate: Gate) -> bool:
    """Take a component out of service, also beyond a reboot, and wait until it has stopped."""
    comeback.release(component)
    return _take_out(component, gate)


def park_until_boot(component: str, gate: Gate) -> None:
    comeback.at_boot(component, path_of(component, PARKED_DIR), path_of(component))
    _take_out(component, gate)


@contextlib.contextmanager
def paused(component: str, gate: Gate) -> Iterator[None]:
    """Park a component for the block, which should `roll` it in. If not, it returns with its gate open."""
    with comeback.assured(component, path_of(component, PARKED_DIR), path_of(component)):
        try:
            _take_out(component, gate)
            yield
        finally:
            unpark(component)


def _take_out(component: str, gate: Gate) -> bool:
    path = path_of(component)
    moved = path.exists()
    with port_block.closed_port(component):
        if moved:
            PARKED_DIR.mkdir(mode=0o700, exist_ok=True)
            shutil.move(str(path), path_of(component, PARKED_DIR))
            _files.sync_directory(PARKED_DIR)
        gate.await_exit(component, _identities(component))
    return moved


def unpark(component: str) -> bool:
    """Put a parked manifest into service, without a gate."""
    source = path_of(component, PARKED_DIR)
    if not source.exists():
        return False
    if not path_of(component).exists():
        _files.write_atomically(path_of(component), source.read_bytes())
    source.unlink()
    return True


def roll(
    wanted: Manifest,
    gate: Gate,
    *,
    restart: bool = False,
    files: Mapping[str, bytes] | None = None,
    rollback: bool = True,
) -> bool:
    """Bring a manifest, and the files that it reads, into service. Returns whether there was work to do."""
    component, path = wanted.component, path_of(wanted.component)
    live = Manifest.read(component)
    stale = differing(files or {})
    journal = _files.read_record(_journal_path(component), _FORMAT)
    changes = not live or live.pod != wanted.pod or restart or bool(stale)
    if not changes and not journal:
        return _pass_open_gate(wanted, gate)
    source = path if live else path_of(component, PARKED_DIR)
    journal = journal or {"previous": _files.read_text(source) if source.exists() else None, "files": {}}
    if not rollback:
        journal["previous"] = None
    if changes:
        journal["old"] = _identities(component)
        journal["replaces"] = live.text() if live else None
        journal["files"] = {
            **{name: str(_files.keep_copy(Path(name)) or "") for name in stale},
            **journal["files"],
        }
        _files.write_record(_journal_path(component), _FORMAT, journal)
    # The kubelet restarts a pod only when its manifest changes.
    if live and live.pod == wanted.pod and (changes or journal["replaces"] == live.text()):
        wanted = wanted.copy()
        wanted.annotate(_RESTARTED, str(time.time_ns()))
    old_logs = logs.of(component)
    token = clients.token_of(live, gate.kubeconfig) if live and component == APISERVER else ""
    try:
        for name, content in stale.items():
            _files.write_atomically(Path(name), content)
        if not live or live.pod != wanted.pod:
            _swap(wanted, journal["old"], gate)
        unpark(component)
        comeback.release(component)
        gate.await_running(wanted, journal["old"], old_logs, token)
    except QuorateError as error:
        raise type(error)(f"{error}\n{_roll_back(wanted, journal, gate)}", changed=True) from None
    _journal_path(component).unlink()
    return True


def _pass_open_gate(live: Manifest, gate: Gate) -> bool:
    """For a component that was paused, and has returned by itself."""
    if not comeback.is_assured(live.component):
        return False
    unpark(live.component)
    try:
        gate.await_running(live, (), logs.of(live.component))
    finally:
        comeback.release(live.component)
    return True


def _swap(wanted: Manifest, old: list[str], gate: Gate) -> None:
    """Write the manifest, and keep it parked until the old pod has gone.

    A kubelet that finds the old pod in the way tries the new one again only every 10 to 15 s.
    """
    component = wanted.component
    path, aside = path_of(component), path_of(component, PARKED_DIR)
    traces, held = logs.traces(component), False
    with contextlib.ExitStack() as way_back:
        with port_block.closed_port(component):
            wanted.write()
            # Only by renaming, so that the way back needs no space.
            with contextlib.suppress(OSError, QuorateError):
                if set(old) & set(_identities(component)) and not path.is_symlink():
                    PARKED_DIR.mkdir(mode=0o700, exist_ok=True)
                    way_back.callback(comeback.release, component)
                    way_back.enter_context(comeback.assured(component, aside, path))
                    path.replace(aside)
                    way_back.callback(_files.sync_directory, path.parent)
                    way_back.callback(aside.replace, path)
                    held = True
            gate.await_exit(component, old)
        gate.await_removal(traces if held else ())


def _roll_back(failed: Manifest, journal: dict[str, Any], gate: Gate) -> str:
    component = failed.component
    previous = journal["previous"] and Manifest.parse(component, journal["previous"])
    if not previous or (_configuration(previous) == _configuration(failed) and not journal["files"]):
        # With the journal gone, the next run may change the component in place of waiting for it again.
        _journal_path(component).unlink()
        if not previous:
            return "It was not rolled back. Repair it and run again."
        return "Its configuration did not change, so there is nothing to roll back."
    try:
        for name, kept in journal["files"].items():
            if kept:
                _files.keep_copy(Path(name))
                _files.write_atomically(Path(name), Path(kept).read_bytes())
            else:
                set_aside(Path(name))
        # The process from before the change may still be running, if the manifest was never written.
        live = Manifest.read(component)
        replaced = [] if live and live.pod == previous.pod else _identities(component)
        old_logs = logs.of(component)
        with port_block.closed_port(component) if replaced else contextlib.nullcontext():
            _files.write_atomically(path_of(component), journal["previous"])
            gate.await_exit(component, replaced)
        gate.await_running(previous, replaced, old_logs)
    except QuorateError as error:
        return f"Rolling back failed too, and {component} is down on this node: {error}"
    _journal_path(component).unlink()
    return f"The change was rolled back, and {component} is healthy again."


def _configuration(manifest: Manifest) -> Any:
    return manifest.pod["spec"]


def differing(files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {
        name: new for name, new in files.items() if not Path(name).exists() or Path(name).read_bytes() != new
    }


def set_aside(path: Path) -> bool:
    """Take a file away from where a component would find it."""
    kept = _files.keep_copy(path)
    if kept:
        path.unlink()
    return bool(kept)


def _identities(component: str) -> list[str]:
    return [each.identity for each in processes(component)]


def _journal_path(component: str) -> Path:
    return JOURNAL_DIR / f"{component}.json"
