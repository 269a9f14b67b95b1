"""Running programs on a node."""

from __future__ import annotations

import os
import shutil
import subprocess

from .._contract.errors import QuorateError, Refused, TimedOut
from .._contract.names import PROGRAM_DIRECTORIES


def _search_path() -> str:
    return os.pathsep.join([os.environ.get("PATH", os.defpath), *PROGRAM_DIRECTORIES])


def find_program(name: str) -> str | None:
    return shutil.which(name, path=_search_path())


def attempt(
    *argv: str, stdin: bytes = b"", timeout: float = 120, env: dict[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Run a program that may fail. Secrets belong in `stdin`, never in `argv`."""
    program = find_program(argv[0])
    if not program:
        raise Refused(f"The program {argv[0]} is not installed on this host. Install it.")
    try:
        return subprocess.run(
            [program, *argv[1:]],
            input=stdin,
            capture_output=True,
            timeout=timeout,
            env={**os.environ, "PATH": _search_path(), "LC_ALL": "C", **(env or {})},
            start_new_session=True,
            check=False,
        )
    except subprocess.TimeoutExpired as expired:
        raise TimedOut(
            f"`{' '.join(argv)}` did not end within {timeout:g} s. Last seen: {_tail(expired.stderr)}"
        ) from None


def run_bytes(
    *argv: str, stdin: bytes = b"", timeout: float = 120, env: dict[str, str] | None = None
) -> bytes:
    """Standard output of a program that must succeed."""
    done = attempt(*argv, stdin=stdin, timeout=timeout, env=env)
    if done.returncode:
        raise QuorateError(
            f"`{' '.join(argv)}` failed with status {done.returncode}: {_tail(done.stderr)}",
            rc=done.returncode,
        )
    return done.stdout


def run(*argv: str, timeout: float = 120, env: dict[str, str] | None = None) -> str:
    return run_bytes(*argv, timeout=timeout, env=env).decode(errors="replace")


def _tail(output: bytes | None) -> str:
    return "\n".join((output or b"").decode(errors="replace").strip().splitlines()[-12:])
