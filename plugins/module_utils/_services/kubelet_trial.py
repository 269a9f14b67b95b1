"""Whether the kubelet's unit would start, found out while the old process still runs (invariant 14)."""

from __future__ import annotations

import re
import shlex
from typing import Collection

from .._contract.errors import Refused
from .._pki.openssl import memory_file
from .._system.command import attempt, run

# The kubelet has read its flags and its configuration when it comes to this socket, and ends there.
_NO_RUNTIME = "--container-runtime-endpoint=unix:///quorate-trial"
_SANDBOX = ("PrivateNetwork=yes", "ProtectSystem=strict", "RuntimeMaxSec=20")
# Any other end may be the sandbox's doing.
_REJECTED = re.compile(
    r'(?m)^(panic: |Error: |.*"command failed")'
    r".*(failed to (parse|load|validate|merge|set) .*([Kk]ubelet|feature gates)|invalid configuration).*"
)


# The kubelet only logs this, and goes on without the field.
_UNKNOWN = re.compile(r'unknown field \\?"([^"\\]+)')


def require_success() -> None:
    run("systemctl", "daemon-reload")
    cause = _cause(_trial())
    if cause:
        raise Refused(
            "The kubelet would not start again, so the old process and the control plane stay up. Repair "
            f"its flags or its configuration, and run again: {cause}"
        )


def objection(configuration: str, fields: Collection[str]) -> str:
    """What it has against this text in place of its file, or against one of these fields in it."""
    with memory_file(configuration.encode()) as path:
        said = _trial(f"--config={path}")
    unknown = [name for name in dict.fromkeys(_UNKNOWN.findall(said)) if name.partition(".")[0] in fields]
    return _cause(said) or (f"it knows no field {', '.join(unknown)}" if unknown else "")


def _cause(said: str) -> str:
    found = _REJECTED.search(said)
    return found[0].rpartition("err=")[2] if found else ""


def _trial(*flags: str) -> str:
    shown = run("systemctl", "show", "kubelet", "--property=ExecStart,Environment,EnvironmentFiles")
    command = re.search(r"argv\[\]=(/\S*/kubelet\b.*?) ; ", shown)
    # A unit that starts a wrapper cannot be given a flag.
    if not command:
        return ""
    properties = [*_SANDBOX, *re.findall(r"(?m)^Environment=.+", shown)]
    properties += [f"EnvironmentFile=-{path}" for path in re.findall(r"(?m)^EnvironmentFiles=(.+) \(", shown)]
    options = ("--quiet", "--wait", "--pipe", "--collect", *(f"--property={each}" for each in properties))
    trial = attempt("systemd-run", *options, *shlex.split(command[1]), *flags, _NO_RUNTIME, timeout=60)
    return trial.stderr.decode(errors="replace")
