"""What really runs on this host, and what it logged."""

from __future__ import annotations

import contextlib
import json
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._command import run
from .._errors import QuorateError
from .._files import open_regular
from .manifest import Manifest

_POD_LOGS = Path("/var/log/pods")
_PODS = Path("/var/lib/kubelet/pods")
_LINES = 8
# A bad flag, klog's fatal lines, and the errors on which a controller manager or scheduler exits.
_CAUSE = re.compile(
    r"flag provided but not defined|invalid \w* ?value|Error: "
    r'|F\d{4} |E\d{4} .*"([Ll]eaderelection lost|Error starting controllers|command failed)'
)
CONTAINER_LOGS = Path("/var/log/containers")
# Where containerd and CRI-O keep a container's state, and its field for the exit code.
_STATES = (
    ("/var/lib/containerd/io.containerd.grpc.v1.cri/containers/{}/status", "ExitCode"),
    ("/var/lib/containers/storage/overlay-containers/{}/userdata/state.json", "exitCode"),
)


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
    def version(self) -> str:
        """What the very file that it runs reports. Empty where the host cannot run a container's file."""
        try:
            found = re.search(r"\d+\.\d+\.\d+", run(f"/proc/{self.pid}/exe", "--version", timeout=20))
        except (QuorateError, OSError):
            return ""
        return found.group() if found else ""

    def runs(self, manifest: Manifest) -> bool:
        """Whether it has the manifest's arguments, apart from those in which the kubelet expands $(NAME)."""
        wanted = manifest.argv[1:]
        return len(wanted) == len(self.argv[1:]) and all(
            w == a or "$" in w for w, a in zip(wanted, self.argv[1:])
        )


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


def _read(entry: Path) -> Process:
    argv = (entry / "cmdline").read_bytes().decode(errors="replace").split("\0")[:-1]
    status = (entry / "stat").read_text().rpartition(")")[2].split()
    return Process(int(entry.name), int(status[19]), tuple(argv), int(status[1]))


def logs(component: str) -> list[Path]:
    """The log files of the component's containers, one for each start, oldest first."""
    stamped = []
    for path in _POD_LOGS.glob(f"kube-system_{component}-*/{component}/*.log"):
        try:
            stamped.append((path.stat().st_mtime, path))
        except OSError:
            continue
    return [path for _stamp, path in sorted(stamped)]


def traces(component: str) -> list[Path]:
    """What the kubelet deletes as it gets done with the component's pod: its directory, and its last log.

    The directory alone may go up to a second before the kubelet would start a successor.
    """
    pods = [path.parent.parent for path in _PODS.glob(f"*/containers/{component}") if _is_static(path)]
    return [*pods, *logs(component)[-1:]]


def _is_static(container: Path) -> bool:
    """The UID of a static pod is a digest. Those from the API have dashes."""
    return "-" not in container.parent.parent.name


def last_lines(log: Path) -> list[str]:
    try:
        with open_regular(log) as file:
            file.seek(max(0, log.stat().st_size - 65536))
            lines = file.read().decode(errors="replace").splitlines()
    except OSError:
        return []
    # The runtime starts each line with a time, a stream and a tag.
    return telling_lines([" ".join(line.split(" ", 3)[3:]) for line in lines])


def telling_lines(lines: list[str], few: int = _LINES) -> list[str]:
    """The last few, and before them why it exited: a page of usage or of shutdown messages may follow."""
    texts = [line[:400] for line in lines if line.strip()]
    causes = [text for text in texts[:-few] if _CAUSE.match(text)]
    return [*causes[-1:], *texts[-few:]]


def last_end(component: str) -> dict[str, Any]:
    """How often the component's pod was restarted, and how its last container ended, without the API."""
    starts = logs(component)
    if not starts:
        return {}
    restarts = int(starts[-1].stem) if starts[-1].stem.isdigit() else 0
    # The runtime opens a container's log a moment before there is a process to find.
    unborn = not last_lines(starts[-1]) and _exit_code(component, starts[-1]) is None
    lives = unborn or bool(find(component))
    ended = starts[-2] if lives and restarts and len(starts) > 1 else starts[-1]
    exit_code = None if lives and ended == starts[-1] else _exit_code(component, ended)
    return {"restarts": restarts, "exit_code": exit_code, "last_lines": last_lines(ended)}


def _exit_code(component: str, log: Path) -> int | None:
    for link in CONTAINER_LOGS.glob(f"*_kube-system_{component}-*.log"):
        for template, field in _STATES if link.resolve() == log.resolve() else ():
            with contextlib.suppress(OSError, ValueError, KeyError):
                state = json.loads(Path(template.format(link.stem.rpartition("-")[2])).read_text())
                # Until they learn of the end, containerd gives the code 0, and CRI-O gives none.
                return None if state.get("FinishedAt") == 0 else int(state[field])
    return None
