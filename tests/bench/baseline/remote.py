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
# The lab's balancer takes 4 s to notice a server.
SETTLE = 5
_PRELUDE = (
    f"SETTLE={SETTLE}"
    """
set -euo pipefail
export KUBECONFIG=/etc/kubernetes/admin.conf
poll() {
    for _ in $(seq 1200); do seen=$("$@" 2>&1) && return; sleep 0.2; done
    echo "Timed out waiting for: $*. Last seen: $seen" >&2; return 1
}
ready() { curl -fksS -m 2 https://127.0.0.1:6443/readyz; }
settled() {
    poll ready; local end=$(( $(date +%s%N) + SETTLE * 10**9 ))
    while (( $(date +%s%N) < end )); do sleep 0.3; ready >/dev/null 2>&1 || { settled; return; }; done
}
gone() { ! kill -0 "$1"; }
"""
)


def sh(host: str, script: str, stdin: str = "") -> str:
    """As root. The script may use `poll COMMAND`, `gone PID`, and `settled` for the local API server."""
    command = f"sudo bash -c {shlex.quote(_PRELUDE + script)}"
    return run("ssh", *_OPTIONS, address_of(host), command, stdin=stdin)


def upload(host: str, files: list[Path]) -> None:
    """Into the login user's home."""
    run("scp", *_OPTIONS, *files, f"{address_of(host)}:")
