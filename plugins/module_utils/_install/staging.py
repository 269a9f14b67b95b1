"""Binaries that are ready but not installed, and those that were installed before."""

from __future__ import annotations

import filecmp
import os
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from .._contract.errors import Refused
from .._contract.names import STAGING_PATH
from .._system.files import STATE_DIR, sha256_of, unused_name, write_atomically
from .._system.pacing import sync_written
from .._system.workspace import workspace
from .binaries import COMPANIONS, ask_version, version_at

STAGING = Path(STAGING_PATH)


@contextmanager
def elsewhere(place: Path) -> Iterator[None]:
    """Meanwhile, binaries are staged there."""
    global STAGING  # pylint: disable=global-statement
    usual, STAGING = STAGING, place
    try:
        yield
    finally:
        STAGING = usual


def directory(program: str, version: str) -> Path:
    return STAGING / f"{program}-{version}"


def staged(program: str, version: str) -> Path | None:
    path = directory(program, version) / program
    return path if version_at(program, path) == version else None


def files(program: str, within: Path) -> list[Path]:
    """The companions that are there, then the program, whose arrival anywhere marks the set as whole."""
    companions = (within / name for name in COMPANIONS.get(program, ()))
    return [*(path for path in companions if path.is_file()), within / program]


def make_directory(path: Path) -> Path:
    STATE_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    STAGING.mkdir(mode=0o700, exist_ok=True)
    path.mkdir(mode=0o700, exist_ok=True)
    return path


@contextmanager
def arriving(program: str, version: str, origin: str) -> Iterator[Path]:
    """A scratch directory. The program left in it is staged, once it has shown its version."""
    with workspace(make_directory(STAGING)) as scratch:
        yield scratch
        prove(program, version, scratch, origin)
        target = make_directory(directory(program, version))
        for path in files(program, scratch):
            sync_written(path)
            os.replace(path, target / path.name)


def prove(program: str, version: str, within: Path, origin: str) -> None:
    for path in files(program, within):
        if not path.is_file():
            raise Refused(f"There is no {program} {version} in {origin}. Provide it there.")
        if not os.access(path, os.X_OK):
            path.chmod(0o755)
        found = ask_version(path.name, path)
        if found != version:
            raise Refused(f"The {path.name} from {origin} is {found}, not {version}. Provide that version.")


def check_sha256(path: Path, expected: str, origin: str) -> None:
    found = sha256_of(path)
    if found != expected:
        raise Refused(
            f"{origin} has the checksum sha256:{found}, not sha256:{expected}, so it was not "
            "used. Check the file and quorate_install_checksums."
        )


def keep(program: str, installed: Path) -> None:
    """Copy an installed file (the program or a companion) to where its own version is staged."""
    if not installed.is_file():
        return
    version = version_at(installed.name, installed) or "unknown"
    kept = make_directory(directory(program, version)) / installed.name
    if not (kept.exists() and filecmp.cmp(installed, kept, shallow=False)):
        write_atomically(unused_name(kept), installed.read_bytes(), 0o755)
