"""Asking the binary that a component runs whether it knows a flag. No value is passed: one may be secret."""

from __future__ import annotations

import contextlib
from typing import Sequence

from .._contract import flags as _flags
from .._contract.errors import QuorateError
from .._kubelet.running import processes
from .._system.command import attempt


def unknown(component: str, names: Sequence[str]) -> list[str]:
    """None where no process runs. The first argument ends the program once its flags are parsed."""
    for running in processes(component)[:1]:
        ending = "--version" if component == "etcd" else "--help"
        new = [name for name in names if name not in _flags.parse(running.argv)]
        return [name for name in new if _rejects(f"/proc/{running.pid}/exe", ending, f"--{name}=")]
    return []


def _rejects(*argv: str) -> bool:
    """A host that cannot run a container's file leaves it to the gate."""
    with contextlib.suppress(QuorateError, OSError):
        said = attempt(*argv, timeout=20).stderr
        return b"unknown flag: " in said or b"flag provided but not defined" in said
    return False
