"""Renewing a run's lock while the controller is busy with something else, such as a hook.

Ansible runs nothing beside a task. So the task that takes a host's lock leaves a process behind on the
controller, with its connection. That process ends with the run, or with ansible-playbook.
"""

import contextlib
import fcntl
import hashlib
import os
import shutil
import signal
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO

from ansible import constants
from ansible.utils.display import Display

_POLL_SECONDS = 0.2
_RENEWAL_SECONDS = 60

# Ansible imports this before it forks its workers. They do not inherit a lock of this kind, so it is free
# as soon as ansible-playbook itself has ended, however that came about.
_PLAYBOOK = tempfile.TemporaryFile()  # noqa: SIM115
fcntl.lockf(_PLAYBOOK, fcntl.LOCK_EX)


def start(run: str, host: str, interval: float, renew: Callable[[], object]) -> None:
    """Say that the lock was just renewed. From now on `renew` is called whenever that is `interval` ago."""
    _directory(run).mkdir(exist_ok=True)
    path = _directory(run) / hashlib.sha256(host.encode()).hexdigest()
    with path.open("a") as file:
        path.touch()
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        if os.fork() == 0:
            try:
                _detach()
                _beat(file, interval, renew)
            finally:
                os._exit(0)


def stop(run: str) -> None:
    shutil.rmtree(_directory(run), ignore_errors=True)


def _directory(run: str) -> Path:
    return Path(constants.DEFAULT_LOCAL_TMP, f"quorate-{run}")


def _detach() -> None:
    def give_up(*_signal: object) -> None:
        raise TimeoutError

    for standard in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), standard)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGALRM, give_up)
    Display().verbosity = 0


def _beat(file: IO[str], interval: float, renew: Callable[[], object]) -> None:
    touched, due = 0, 0.0
    while _playbook_runs() and (status := os.fstat(file.fileno())).st_nlink:
        if status.st_mtime_ns != touched:
            touched, due = status.st_mtime_ns, time.monotonic() + interval
        if time.monotonic() >= due:
            due = time.monotonic() + interval
            # The host may come back. If the lock is lost meanwhile, the run's next change there is refused.
            with contextlib.suppress(Exception):
                signal.alarm(_RENEWAL_SECONDS)
                renew()
            signal.alarm(0)
        time.sleep(_POLL_SECONDS)


def _playbook_runs() -> bool:
    try:
        fcntl.lockf(_PLAYBOOK, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return True
    return False
