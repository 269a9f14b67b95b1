"""Making sure that a manifest which is parked for a moment returns, even if the module or the node dies."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Iterator

from .._system.files import sync_directory, write_atomically
from .._system.keeper import keeping

_RULES = Path("/etc/tmpfiles.d")


@contextlib.contextmanager
def assured(component: str, parked: Path, live: Path) -> Iterator[None]:
    at_boot(component, parked, live)
    with keeping(undo=["mv", "--no-clobber", str(parked), str(live)]):
        yield


def at_boot(component: str, parked: Path, live: Path) -> None:
    """systemd copies it back before the kubelet starts, until `release` is called."""
    write_atomically(_rule(component), f"C! {live} - - - - {parked}\n", 0o644)


def is_assured(component: str) -> bool:
    return _rule(component).exists()


def release(component: str) -> None:
    if is_assured(component):
        _rule(component).unlink()
        sync_directory(_RULES)


def _rule(component: str) -> Path:
    return _RULES / f"quorate-{component}.conf"
