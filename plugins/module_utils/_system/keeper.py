"""A change that a process of its own takes back, so also if the module is killed."""

from __future__ import annotations

import contextlib
import os
import shlex
import subprocess
from typing import Callable, Iterator, Sequence


def script(do: Sequence[str], undo: Sequence[str], seconds: float) -> str:
    """It goes on when standard input closes. To `timeout`, 0 seconds is no limit."""
    wait = f"timeout {seconds:.0f} cat"
    return f'trap "" HUP INT PIPE TERM; {shlex.join(do)} || exit; echo; {wait}; {shlex.join(undo)}'


@contextlib.contextmanager
def keeping(*, do: Sequence[str] = ("true",), undo: Sequence[str], seconds: float = 0) -> Iterator[bool]:
    """Yields whether `do` has worked. `undo` follows when the block, this process or the time ends."""
    with subprocess.Popen(
        ["/bin/sh", "-c", script(do, undo, seconds)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={"PATH": "/usr/bin:/bin"},
        start_new_session=True,
    ) as keeper:
        yield bool(keeper.stdout and keeper.stdout.readline())


def detach(work: Callable[[], object], keep: int) -> None:
    """In a process that outlives the call. Of the open files it has only `keep`: not the step's lock."""
    if os.fork() == 0:
        try:
            os.setsid()
            os.closerange(3, keep)
            os.closerange(keep + 1, 1024)
            for standard in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), standard)
            work()
        finally:
            os._exit(0)
