"""Shell scripts and files sent to lab nodes over SSH."""

from __future__ import annotations

import shlex
from pathlib import Path

from tests.lab.network import address_of
from tests.lab.shell import RUNTIME, run

_OPTIONS = (
    *("-F", f"{RUNTIME}/ssh_config", "-o", f"ControlPath={RUNTIME}/ssh/%h"),
    *("-o", "ControlMaster=auto", "-o", "ControlPersist=600s"),
)
_PRELUDE = """set -euo pipefail
export KUBECONFIG=/etc/kubernetes/admin.conf
poll() {
    for _ in $(seq 1200); do seen=$("$@" 2>&1) && return; sleep 0.2; done
    echo "Timed out waiting for: $*. Last seen: $seen" >&2; return 1
}
ready() { curl -fksS -m 2 https://127.0.0.1:6443/readyz; }
gone() { ! kill -0 "$1"; }
"""


def sh(host: str, script: str, stdin: str = "") -> str:
    """As root. The script may use `poll COMMAND`, `ready` for the local API server, and `gone PID`."""
    command = f"sudo bash -c {shlex.quote(_PRELUDE + script)}"
    return run("ssh", *_OPTIONS, address_of(host), command, stdin=stdin)


def upload(host: str, files: list[Path]) -> None:
    """Into the login user's home."""
    run("scp", *_OPTIONS, *files, f"{address_of(host)}:")
