"""The lab's places on disk, its commands and its progress lines."""

from __future__ import annotations

import fcntl
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
# What a user looks at: the inventory, reports and logs.
OUTPUT = REPOSITORY / ".lab"
# A machine holds one lab, whichever checkout started it.
RUNTIME = Path("/var/tmp/quorate-lab")
CACHE = Path(os.environ.get("QUORATE_LAB_CACHE", Path.home() / ".cache/quorate-lab"))
# The programs of Ansible. QUORATE_TEST_ANSIBLE names those of another ansible-core.
BIN = Path(os.environ.get("QUORATE_TEST_ANSIBLE") or Path(sys.executable).parent).absolute()


class LabError(Exception):
    """The lab cannot go on. The message says why."""


def run(
    *argv: str | Path, stdin: str = "", timeout: float = 600, check: bool = True, cwd: Path | None = None
) -> str:
    done = subprocess.run(argv, input=stdin, capture_output=True, text=True, timeout=timeout, cwd=cwd)
    if check and done.returncode:
        command = " ".join(map(str, argv))
        raise LabError(
            f"`{command}` failed with status {done.returncode}:\n{(done.stdout + done.stderr)[-3000:]}"
        )
    return done.stdout


@contextmanager
def progress(what: str) -> Iterator[None]:
    print(f"lab: {what} ...", file=sys.stderr, flush=True)
    start = time.monotonic()
    yield
    print(f"lab: {what}: {time.monotonic() - start:.0f} s", file=sys.stderr, flush=True)


def wait_until(
    what: str, condition: Callable[[], object], timeout: float = 120, interval: float = 0.3
) -> None:
    """Wait until the condition returns something true and raises no LabError."""
    end = time.monotonic() + timeout
    while True:
        try:
            seen = condition()
            if seen:
                return
        except LabError as error:
            seen = error
        if time.monotonic() > end:
            raise LabError(f"Timed out after {timeout:g} s waiting for {what}. Last seen: {seen}")
        time.sleep(interval)


def cached(name: str, build: Callable[[Path], None], holding: Sequence[str] = ()) -> Path:
    """A directory in the cache, built on first use. An interrupted build is never taken for a whole one."""
    target, partial = CACHE / name, CACHE / f"{name}.partial"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as guard:
        fcntl.flock(guard, fcntl.LOCK_EX)
        if not all((target / each).exists() for each in (".", *holding)):
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            with progress(f"building {name}"):
                build(partial)
            shutil.rmtree(target, ignore_errors=True)
            partial.rename(target)
    return target


def write(path: Path, text: str, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
