"""What the kubelet and the runtime keep of a component's containers: their logs, and how they ended."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import Any

from .._contract.names import telling_lines
from .._system.files import open_regular
from . import kubelet_settings
from .running import processes

CONTAINER_LOGS = Path("/var/log/containers")
# Where containerd and CRI-O keep a container's state, and its field for the exit code.
_STATES = (
    ("/var/lib/containerd/io.containerd.grpc.v1.cri/containers/{}/status", "ExitCode"),
    ("/var/lib/containers/storage/overlay-containers/{}/userdata/state.json", "exitCode"),
)


def of(component: str) -> list[Path]:
    """The log files of the component's containers, one for each start, oldest first."""
    stamped = []
    for path in kubelet_settings.pod_logs().glob(f"kube-system_{component}-*/{component}/*.log"):
        with contextlib.suppress(OSError):
            stamped.append((path.stat().st_mtime, path))
    return [path for _stamp, path in sorted(stamped)]


def traces(component: str) -> list[Path]:
    """What the kubelet deletes as it gets done with the component's pod: its directory, and its last log.

    The directory alone may go up to a second before the kubelet would start a successor.
    """
    containers = kubelet_settings.root().glob(f"pods/*/containers/{component}")
    pods = [path.parent.parent for path in containers if _is_static(path)]
    return [*pods, *of(component)[-1:]]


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


def last_end(component: str) -> dict[str, Any]:
    """How often the component's pod was restarted, and how its last container ended, without the API."""
    starts = of(component)
    if not starts:
        return {}
    restarts = int(starts[-1].stem) if starts[-1].stem.isdigit() else 0
    # The runtime opens a container's log a moment before there is a process to find.
    unborn = not last_lines(starts[-1]) and _exit_code(component, starts[-1]) is None
    lives = unborn or bool(processes(component))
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
