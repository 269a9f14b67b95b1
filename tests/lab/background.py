"""A process of the lab that outlives the command that started it."""

from __future__ import annotations

import os
import signal
import subprocess
from pathlib import Path

from .shell import REPOSITORY, RUNTIME, LabError, wait_until


class Background:
    def __init__(self, name: str, sign: str) -> None:
        """`sign` is a part of its command line."""
        self._name, self._sign = name, sign.encode()
        self._pid = RUNTIME / f"{name}.pid"
        self.output, self.log = RUNTIME / f"{name}.out", RUNTIME / f"{name}.log"

    def start(self, *command: str | Path) -> None:
        if self._running():
            raise LabError(f"The {self._name} is running already.")
        with self.output.open("w") as output, self.log.open("w") as log:
            process = subprocess.Popen(
                command,
                cwd=REPOSITORY,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=log,
                start_new_session=True,
            )
        self._pid.write_text(str(process.pid))

    def stop(self) -> None:
        if not self._running():
            raise LabError(f"The {self._name} is not running.")
        self.kill(signal.SIGTERM)

    def kill(self, how: signal.Signals = signal.SIGKILL) -> None:
        if pid := self._running():
            os.kill(pid, how)
            wait_until(f"the {self._name} to end", lambda: not self._running())

    def _running(self) -> int | None:
        """Its process ID, unless it has ended or the ID has gone to another process."""
        try:
            pid = int(self._pid.read_text())
            return pid if self._sign in Path(f"/proc/{pid}/cmdline").read_bytes() else None
        except OSError:
            return None
