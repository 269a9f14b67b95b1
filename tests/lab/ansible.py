"""Running the collection's playbooks against the lab, as an operator would."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from . import inventory
from .shell import BIN, OUTPUT, REPOSITORY, wait_until


@dataclass(frozen=True)
class Outcome:
    status: int
    output: str
    # The run's JSON report; empty if it wrote none.
    report: dict[str, Any]

    def __repr__(self) -> str:
        return f"exit status {self.status}:\n{self.output[-4000:]}"


class Play:
    """A running ansible-playbook. With `home`, that is its home and its working directory.

    A playbook is named by its file in the checkout, or by its full name if it is installed in `home`.
    With `terminal`, its output goes to that file descriptor.
    """

    def __init__(
        self,
        playbook: str | Path,
        *options: str,
        home: Path | None = None,
        terminal: int | None = None,
        **variables: Any,
    ) -> None:
        name = OUTPUT / "runs" / f"{time.strftime('%H%M%S')}-{time.time_ns() % 10**6:06}"
        name.parent.mkdir(parents=True, exist_ok=True)
        self.log, self.report = name.with_suffix(".log"), name.with_suffix(".json")
        installed = str(playbook).startswith("quorate.")
        command = [
            *(str(BIN / "ansible-playbook"), "-i", str(inventory.PATH)),
            *("-e", json.dumps({"quorate_report": str(self.report), **variables})),
            *(*options, str(playbook if installed else REPOSITORY / "playbooks" / playbook)),
        ]
        own = {"HOME": str(home)} if home else {}
        own |= {"ANSIBLE_COLLECTIONS_PATH": str(home)} if installed else {}
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=terminal or log,
                stderr=terminal or log,
                start_new_session=True,
                cwd=home,
                env={**os.environ, **own},
            )

    def await_output(self, text: str) -> None:
        wait_until(f"{text!r} in {self.log}", lambda: text in self.log.read_text() or self._ended(), 600)

    def kill(self) -> None:
        """As if the controller had died. What its modules began on the nodes goes on."""
        workers = psutil.Process(self.process.pid).children(recursive=True)
        self.process.kill()
        for process in workers:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()

    def _ended(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"The run ended early:\n{self.log.read_text()[-4000:]}")
        return False

    def finish(self) -> Outcome:
        status = self.process.wait(timeout=1800)
        report = json.loads(self.report.read_text()) if self.report.exists() else {}
        return Outcome(status, self.log.read_text(), report)


def play(playbook: str | Path, *options: str, **variables: Any) -> Outcome:
    return Play(playbook, *options, **variables).finish()
