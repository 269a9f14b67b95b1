"""Where a program is, and which version it says it is."""

from __future__ import annotations

import contextlib
import hashlib
import re
from pathlib import Path

from .._contract.errors import QuorateError, Refused
from .._contract.names import VERSION
from .._system import lock as _lock, units
from .._system.command import find_program, run
from .._system.files import STATE_DIR, read_record, write_record

BINARIES = ("kubeadm", "kubelet", "kubectl", "etcd")
COMPANIONS = {"etcd": ("etcdctl", "etcdutl")}
APT_JOURNAL = STATE_DIR / "apt-holds.json"

_VERSION_ARGUMENTS = {
    "kubeadm": ("version", "-o", "short"),
    "kubelet": ("--version",),
    "kubectl": ("version", "--client"),
    "etcd": ("--version",),
    "etcdctl": ("version",),
    "etcdutl": ("version",),
}
_FORMAT = 1


def home(program: str) -> Path | None:
    """The path by which this host runs the program: its unit's, or else the first on the search path."""
    found = units.program_of(program) or find_program(program)
    return Path(found) if found else None


def installed_version(program: str) -> str | None:
    """Such as "1.33.4". None for a program that is missing or does not run."""
    return version_at(program, home(program))


def starts_a_container(path: Path | None) -> bool:
    """Kubespray's etcd may be such a script. It would start one even to tell its version."""
    if not path or not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.match(rb"(?s)#!.*\bdocker run\b.*--name\b", file.read(4096)))


def interrupted() -> bool:
    """Whether an installation was cut off, so that it has work left even if the versions are right."""
    return APT_JOURNAL.exists()


def ask_version(program: str, path: Path) -> str:
    try:
        output = run(str(path), *_VERSION_ARGUMENTS[program], timeout=60)
    except (OSError, Refused):
        raise Refused(
            f"{path} cannot be run. It must be a program for this host's processor, "
            "on a file system that is not mounted noexec."
        ) from None
    found = VERSION.search(output)
    if not found:
        raise Refused(f"{path} reports no version, so it is not {program}. Provide the right file.")
    return found.group()


def version_at(program: str, path: Path | None) -> str | None:
    """None for a file that is missing or does not work. The answer is kept until the file changes."""
    if not path or not path.is_file() or starts_a_container(path):
        return None
    status = path.stat()
    identity = [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    cache = _lock.DIRECTORY / f"version-{hashlib.sha256(bytes(path)).hexdigest()[:16]}.json"
    with contextlib.suppress(OSError, QuorateError):
        record = read_record(cache, _FORMAT)
        if record and record["identity"] == identity:
            return str(record["found"])
    try:
        version = ask_version(program, path)
    except QuorateError as error:
        if error.kind == "timeout":
            raise
        return None
    with contextlib.suppress(OSError, QuorateError):
        write_record(cache, _FORMAT, {"identity": identity, "found": version})
    return version
