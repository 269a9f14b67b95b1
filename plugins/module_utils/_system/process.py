"""What really runs on this host."""

from __future__ import annotations

import contextlib
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from .._contract.errors import QuorateError
from .command import run


@dataclass(frozen=True)
class Process:
    pid: int
    ticks: int
    argv: tuple[str, ...]
    parent: int = 0

    @property
    def identity(self) -> str:
        return f"{self.pid}@{self.ticks}"

    @property
    def age(self) -> float:
        return time.clock_gettime(time.CLOCK_BOOTTIME) - self.ticks / os.sysconf("SC_CLK_TCK")

    @property
    def lives(self) -> bool:
        with contextlib.suppress(OSError):
            now = _read(Path(f"/proc/{self.pid}"))
            return now.identity == self.identity and bool(now.argv)
        return False

    @property
    def unit(self) -> str:
        """The systemd service that it belongs to, if any."""
        with contextlib.suppress(OSError):
            return "".join(
                re.findall(r"(?m)/([^/]+\.service)$", Path(f"/proc/{self.pid}/cgroup").read_text())[:1]
            )
        return ""

    @property
    def environment(self) -> dict[str, str]:
        with contextlib.suppress(OSError):
            text = Path(f"/proc/{self.pid}/environ").read_bytes().decode(errors="replace")
            return dict(each.partition("=")[::2] for each in text.split("\0") if each)
        return {}

    @property
    def version(self) -> str:
        """What the very file that it runs reports. Empty where the host cannot run a container's file."""
        try:
            found = re.search(r"\d+\.\d+\.\d+", run(f"/proc/{self.pid}/exe", "--version", timeout=20))
        except (QuorateError, OSError):
            return ""
        return found.group() if found else ""

    def runs(self, argv: Sequence[str]) -> bool:
        """Whether it has a manifest's arguments, apart from those in which the kubelet expands $(NAME)."""
        wanted = argv[1:]
        return len(wanted) == len(self.argv[1:]) and all(
            w == a or "$" in w for w, a in zip(wanted, self.argv[1:])
        )

    def send(self, signal: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.pid, signal)


def find(program: str) -> list[Process]:
    """The program's processes on the host's network, which leaves out workloads that run it too."""
    found, network = [], os.readlink("/proc/self/ns/net")
    for entry in Path("/proc").iterdir():
        try:
            if not entry.name.isdigit() or (entry / "comm").read_text().strip() != program[:15]:
                continue
            each = _read(entry)
            if each.argv and each.argv[1:] != ("--version",) and os.readlink(entry / "ns/net") == network:
                found.append(each)
        except OSError:
            continue  # It has just ended.
    return found


def first_in(container: str) -> Process | None:
    """The oldest process of the container with this ID. CRI-O's monitor has that in its control group too."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if re.search(rf"(?<!conmon-){re.escape(container)}", (entry / "cgroup").read_text()):
                found.append(_read(entry))
    return min((each for each in found if each.argv), key=lambda each: (each.ticks, each.pid), default=None)


def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def _read(entry: Path) -> Process:
    argv = (entry / "cmdline").read_bytes().decode(errors="replace").split("\0")[:-1]
    status = (entry / "stat").read_text().rpartition(")")[2].split()
    return Process(int(entry.name), int(status[19]), tuple(argv), int(status[1]))
