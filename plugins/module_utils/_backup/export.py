"""A backup as one encrypted, authenticated file, for keeping off the node.

The file is a line of text, the output of `openssl enc` over a gzipped tar archive, and an HMAC-SHA256
of both. The line is `quorate-backup 1 SALT CHECK`. PBKDF2-HMAC-SHA256 of the password and SALT (as
text) gives the HMAC's key, and CHECK tells a wrong password from damage.

To open one by hand (openssl asks for the password):

    tail -n +2 FILE | head -c -32 | openssl enc -d -aes-256-ctr -pbkdf2 -iter 600000 -md sha256 | tar xz

That does not authenticate it. With OpenSSL 3, the last two of these print the same number for an
authentic file. They show the password and the key to the machine's other users:

    key=$(openssl kdf -keylen 32 -kdfopt digest:SHA256 -kdfopt iter:600000 -kdfopt "pass:$PASSWORD" \\
        -kdfopt "salt:$(head -n 1 FILE | cut -d ' ' -f 3)" PBKDF2 | tr -d :)
    head -c -32 FILE | openssl dgst -sha256 -mac HMAC -macopt "hexkey:$key" -r | cut -c -64
    tail -c 32 FILE | od -An -v -tx1 | tr -d ' \\n'
"""

from __future__ import annotations

import contextlib
import gzip
import hashlib
import hmac
import os
import pwd
import re
import secrets
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import IO, Any, Iterator

from .._contract import operations as ops
from .._contract.errors import QuorateError, Refused
from .._system.command import find_program
from .._system.files import require_regular, timestamp, unused_name
from .._system.pacing import Paced
from .._system.workspace import publish, require_space, workspace
from . import backup

_FORMAT = 1
_PREFIX = "quorate-export-"
_SCRATCH = "/var/tmp"
_SUPERSEDED = "quorate-superseded"
_ITERATIONS = 600_000
_CIPHER = ("-aes-256-ctr", "-pbkdf2", "-iter", str(_ITERATIONS), "-md", "sha256")
_TAG_BYTES = 32
_BLOCK = 1 << 20
_FILES = (backup.DESCRIPTION, backup.ARCHIVE, backup.SNAPSHOT)


def export(path: str, password: str, owner: str, directory: str = _SCRATCH) -> dict[str, Any]:
    """Write the file into a fresh directory within `directory`, for the user `owner` alone.

    The caller removes the returned `directory`. The default is not /tmp, which often lies in memory.
    """
    secret, source = _secret(password), Path(path).resolve()
    try:
        user = pwd.getpwnam(owner)
    except KeyError:
        raise Refused(f"This host has no user {owner}. Name the one that Ansible logs in as.") from None
    if source.is_file():
        raise Refused(f"{path} is a file. Only a whole backup can be exported: give its directory.")
    size = sum(file["size"] for file in backup.check(path)["files"].values())
    require_space(Path(directory), size, "the exported backup")
    with contextlib.ExitStack() as undo:
        try:
            fresh = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=directory))
            undo.callback(shutil.rmtree, fresh)
            target = fresh / f"{source.name}.quorate"
            target.touch(mode=0o600)
            _pack(source, target, secret)
            for each in (target, fresh):
                os.chown(each, user.pw_uid, user.pw_gid)
        except OSError as error:
            raise QuorateError(
                f"{path} was not exported to {directory}: {error.strerror}. Repair that and run again."
            ) from None
        undo.pop_all()
    return {"changed": True, "path": str(target), "directory": str(fresh), "size": target.stat().st_size}


def import_backup(file: str, password: str, target: Path) -> dict[str, Any]:
    """Unpack the file as a new directory within a workspace. Returns what `backup.check` does."""
    try:
        with opened(file, password) as archive:
            target.mkdir(mode=0o700)
            _unpack(archive, target)
    except OSError as error:
        raise QuorateError(f"{file} was not imported: {error.strerror}. Repair that and run again.") from None
    return backup.check(str(target))


@contextlib.contextmanager
def opened(file: str, password: str) -> Iterator[tarfile.TarFile]:
    """The archive in an exported file, as a stream. A wrong password and an altered file are refused."""
    secret = _secret(password)
    require_regular(Path(file))
    with open(file, "rb", buffering=0) as sealed:
        _authenticate(sealed, secret)
        with _openssl("-d", secret, sealed.fileno(), subprocess.PIPE) as pipe:
            try:
                with gzip.GzipFile("", "rb", fileobj=pipe) as plain, tarfile.open(None, "r|", plain) as tar:
                    yield tar
            except (tarfile.TarError, gzip.BadGzipFile, EOFError):
                raise Refused(f"{file} is authentic, but holds no archive. Use another backup.") from None
            # openssl fails if nobody takes the rest, which includes the tag.
            while pipe.read(_BLOCK):
                pass


@ops.handles(ops.ExportBackup)
def seal_taken(directory: str, run: str, password: str) -> ops.Result:
    """Export a run's backup for the user that Ansible logs in as, who can then fetch it as a stream."""
    path, owner = backup.taken_by(run, directory), os.environ.get("SUDO_USER") or "root"
    _sweep_exports(Path(_SCRATCH), owner)
    return export(str(path), password, owner, _SCRATCH)


@ops.handles(ops.ImportBackup)
def unseal(file: str, directory: str, password: str) -> ops.Result:
    """Unpack an encrypted backup as `directory`/backup, and remove `file`, whether or not it opens.

    The import that was there stays until the new one has proved whole, and while a restore is unfinished.
    """
    place, target = Path(directory), Path(directory, "backup")
    try:
        with workspace(place) as staging:
            imported = import_backup(file, password, staging / "unpacked")
            if not _holds(target, imported["files"]):
                if backup.is_untouched(target):
                    target.rename(unused_name(place / _SUPERSEDED))
                elif os.path.lexists(target):
                    target.rename(unused_name(place / f"backup.quorate-aside-{timestamp()}"))
                publish(Path(imported["path"]), target)
    finally:
        Path(file).unlink(missing_ok=True)
    for earlier in () if backup.is_restoring() else place.glob(f"{_SUPERSEDED}*"):
        if backup.is_untouched(earlier):
            backup.discard(earlier)
    return {"changed": True}


@ops.handles(ops.DiscardExport)
def discard_export(directory: str) -> ops.Result:
    if not Path(directory).name.startswith(_PREFIX):
        raise Refused(f"{directory} is no export.")
    shutil.rmtree(directory)
    return {"changed": True}


def _holds(path: Path, files: dict[str, Any]) -> bool:
    try:
        return bool(backup.check(str(path))["files"] == files)
    except Refused:
        return False


def _sweep_exports(directory: Path, owner: str) -> None:
    """A run that is killed leaves its export. The lock says that no other is fetching one now."""
    for path in directory.glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError, KeyError):
            ours = not path.is_symlink() and path.stat().st_uid in (os.geteuid(), pwd.getpwnam(owner).pw_uid)
            if ours and all(entry.suffix == ".quorate" for entry in path.iterdir()):
                shutil.rmtree(path)


def _secret(password: str) -> bytes:
    # openssl reads one line, of limited length, and would drop the rest in silence.
    if not isinstance(password, str) or not re.fullmatch(rb"[^\0\r\n]{1,512}", password.encode()):
        raise Refused("The backup's password must be one line of text, of 1 to 512 bytes. Give such a one.")
    return password.encode()


def _key(secret: bytes, salt: bytes) -> tuple[bytes, bytes]:
    """The HMAC's key, and the header that goes with it."""
    key = hashlib.pbkdf2_hmac("sha256", secret, salt, _ITERATIONS)
    check = hmac.new(key, b"check", "sha256").hexdigest()[:16]
    return key, b"quorate-backup %d %s %s\n" % (_FORMAT, salt, check.encode())


def _tag(file: IO[bytes], size: int, key: bytes) -> bytes:
    digest = hmac.new(key, digestmod="sha256")
    for position in range(0, size, _BLOCK):
        digest.update(os.pread(file.fileno(), min(_BLOCK, size - position), position))
    return digest.digest()


def _pack(source: Path, target: Path, secret: bytes) -> None:
    key, header = _key(secret, secrets.token_hex(16).encode())
    with target.open("a+b") as file:
        file.write(header)
        file.flush()
        with _openssl("-e", secret, subprocess.PIPE, file.fileno()) as pipe:
            compressed = gzip.GzipFile("", "wb", 1, Paced(file, through=pipe))
            with compressed, tarfile.open(fileobj=compressed, mode="w|", dereference=True) as archive:
                archive.add(source, source.name, recursive=False)
                for name in _FILES:
                    archive.add(source / name, f"{source.name}/{name}")
        file.write(_tag(file, target.stat().st_size, key))


def _authenticate(file: IO[bytes], secret: bytes) -> None:
    """Leaves the file at the start of the ciphertext."""
    header = file.readline(128)
    version = re.match(rb"quorate-backup (\d+) (\S*)", header)
    if not version:
        raise Refused(f"{file.name} is no exported backup. Give the file that backup.yml fetched.")
    if int(version[1]) != _FORMAT:
        raise Refused(
            f"{file.name} has format {int(version[1])}; this release reads {_FORMAT}. Upgrade the collection."
        )
    key, expected = _key(secret, version[2])
    if len(header) == len(expected) and not hmac.compare_digest(header, expected):
        raise Refused(f"The password does not open {file.name}. Give the one that it was exported with.")
    size = max(0, os.fstat(file.fileno()).st_size - _TAG_BYTES)
    if not hmac.compare_digest(_tag(file, size, key), os.pread(file.fileno(), _TAG_BYTES, size)):
        raise Refused(f"{file.name} is altered or cut short. Copy it again, or use another backup.")


def _unpack(archive: tarfile.TarFile, target: Path) -> None:
    """The archive chooses no path, owner or mode."""
    for entry in archive:
        base = entry.name.partition("/")[2]
        content = archive.extractfile(entry) if entry.isfile() and base in _FILES else None
        if content:
            require_space(target.parent, entry.size, "the imported backup")
            (target / base).touch(mode=0o600)
            with (target / base).open("wb") as output:
                shutil.copyfileobj(content, Paced(output))


@contextlib.contextmanager
def _openssl(direction: str, secret: bytes, stdin: int, stdout: int) -> Iterator[IO[bytes]]:
    """Gives the one of the two that is a pipe. The password goes through another."""
    program = find_program("openssl")
    if not program:
        raise Refused("The program openssl is not installed on this host. Install it.")
    reading, writing = os.pipe()
    with open(reading, "rb"):
        with open(writing, "wb") as password:
            password.write(secret + b"\n")
        process = subprocess.Popen(
            [program, "enc", direction, *_CIPHER, "-pass", f"fd:{reading}"],
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            pass_fds=[reading],
            start_new_session=True,
        )
    pipe = process.stdin or process.stdout
    if not (pipe and process.stderr):
        raise AssertionError("openssl was started without its pipes.")
    with process:
        # If openssl ends early, its own complaint says why.
        with contextlib.suppress(BrokenPipeError), pipe:
            yield pipe
        complaint = process.stderr.read().decode(errors="replace").strip()
    if process.returncode:
        raise QuorateError(
            f"`openssl enc` failed with status {process.returncode}: {complaint}. "
            "Check the free space, and that openssl is 1.1.1 or later."
        )
