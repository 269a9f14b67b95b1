"""Proving on the controller that a fetched backup restores. Its etcd listens only on sockets of its own."""

from __future__ import annotations

import socket
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path

from .._backup import archive, backup, export
from .._contract.errors import Refused
from .._contract.names import telling_lines
from .._etcd.storage import registry
from .._etcd.storage.database import Database
from .._system.command import attempt, find_program, run
from .._system.wait import Deadline, wait_out
from . import restore

_PEER, _CLIENT = "unix://peer:0", "unix://client:0"
# The most that etcd advises, so that a large database raises no alarm here.
_QUOTA = 8 << 30


def rehearse(file: str, password: str, scratch: str, offered: str, timeout: float) -> str:
    """`scratch` gets the decrypted data for a while, so it must be in memory. Returns what was found."""
    _require_memory(scratch)
    with tempfile.TemporaryDirectory(prefix="quorate-", dir=scratch) as place:
        found = export.import_backup(file, password, Path(place, "backup"))
        try:
            with Path(found["path"], backup.ARCHIVE).open("rb") as stream:
                files = len(archive.entries(stream))
            with open(found["snapshot"], "rb") as stream:
                is_cluster = registry.summary(Database(stream))
        except (ValueError, EOFError, tarfile.TarError) as error:
            raise Refused(f"{file} cannot be restored: {error}. Use another backup.") from None
        if not is_cluster:
            raise Refused(f"{file} holds no Kubernetes cluster. Use another backup.")
        etcd, tool = _programs(found["etcd_version"], offered)
        restore.build(tool, found["snapshot"], Path(place, "data"), "trial", [_PEER], 1, timeout)
        _start(etcd, Path(place), timeout)
    date = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(found["time"]))
    return f"etcd has started on {file}: revision {found['revision']} of {date}, with {files} files."


def _require_memory(scratch: str) -> None:
    kind = attempt("stat", "--file-system", "--format=%T", scratch).stdout.strip()
    if kind not in (b"tmpfs", b"ramfs"):
        raise Refused(
            f"{scratch} is no directory in memory, and the backup's keys must not reach a disk. Set "
            "quorate_verify_dir to a tmpfs."
        )


def _programs(version: str, offered: str) -> tuple[str, str]:
    minor = version.rpartition(".")[0]
    places = sorted(Path(offered).glob(f"etcd-{minor}.*"), reverse=True) if offered else []
    places += [Path(each).resolve().parent for each in [find_program("etcd")] if each]
    for place in places:
        tools = [path for path in (place / "etcdutl", place / "etcdctl") if path.is_file()]
        if tools and (place / "etcd").is_file() and f": {minor}." in run(str(place / "etcd"), "--version"):
            return str(place / "etcd"), str(tools[0])
    raise Refused(
        f"The controller has no etcd {minor} with its etcdutl. Put them on the PATH, or into etcd-{version}/ "
        "in quorate_install_directory."
    )


def _start(etcd: str, place: Path, timeout: float) -> None:
    flags = {
        "name": "trial",
        "data-dir": "data",
        "listen-peer-urls": _PEER,
        "initial-advertise-peer-urls": _PEER,
        "listen-client-urls": _CLIENT,
        "advertise-client-urls": _CLIENT,
        "quota-backend-bytes": _QUOTA,
    }
    argv, log = [etcd, *(f"--{name}={value}" for name, value in flags.items())], place / "log"
    with log.open("wb") as output, subprocess.Popen(argv, cwd=place, env={}, stderr=output) as server:

        def problem() -> str:
            if server.poll() is not None:
                lines = telling_lines(log.read_text(errors="replace").splitlines(), 3)
                raise Refused("etcd does not start on it:\n" + "\n".join(lines))
            return _unhealthy(place / _CLIENT.partition("//")[2])

        try:
            wait_out("etcd to serve the backup", problem, Deadline(timeout))
        finally:
            server.kill()


def _unhealthy(path: Path) -> str:
    """Its health check takes a leader, and a read."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(10)
        try:
            connection.connect(str(path))
            connection.sendall(b"GET /health?exclude=NOSPACE HTTP/1.0\r\n\r\n")
            answer = connection.makefile("rb").read()
        except OSError as error:
            return str(error)
    return "" if b'"health":"true"' in answer else answer.decode(errors="replace")[-200:] or "no answer"
