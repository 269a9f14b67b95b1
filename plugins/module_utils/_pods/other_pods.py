"""Static pods beside the control plane that mount a single file, as kube-vip does with admin.conf.

Such a mount keeps showing the old file after it is replaced, and only a new container sees the new one.
"""

from __future__ import annotations

import os
import signal
from pathlib import Path
from typing import Any

from .._contract import operations as ops
from .._contract.errors import Refused, TimedOut
from .._contract.observation import OtherPod
from .._kubelet import logs, manifest
from .._system import process
from .._system.wait import Deadline, NotYet, wait_for, wait_out

_STOPPING_SECONDS = 30
# How long a new container must last, since one that rejects its file ends at once.
_PROVING_SECONDS = 5


def describe(node_name: str) -> dict[str, OtherPod]:
    """By name, those that run."""
    found: dict[str, OtherPod] = {}
    for _path, name, pod in manifest.other_pods():
        sources = [
            each["hostPath"]["path"] for each in pod["spec"].get("volumes") or () if each.get("hostPath")
        ]
        files = [os.path.normpath(path) for path in sources if os.path.isfile(path)]
        running = containers(pod, node_name) if files else []
        if running:
            found[name] = {"files": files, "age": max(each.age for each in running)}
    return found


@ops.handles(ops.RestartOtherPod)
def restart(name: str, node_name: str, timeout: float) -> ops.Result:
    """End the pod's containers, for the kubelet to start again. Its manifest is not ours to change."""
    pod = next((pod for _path, own, pod in manifest.other_pods() if own == name), None)
    if not pod:
        raise Refused(f"The static pod {name} is gone. Run again.")
    old = {each.identity for each in containers(pod, node_name)}

    def end(how: signal.Signals, seconds: float) -> None:
        def left() -> list[process.Process]:
            return [each for each in containers(pod, node_name) if each.identity in old]

        for each in left():
            each.send(how)
        wait_out(f"the old {name} to stop", lambda: "it still runs" * bool(left()), Deadline(seconds))

    def proved() -> None:
        ages = [each.age for each in containers(pod, node_name)]
        if len(ages) < len(old) or min(ages, default=0) < _PROVING_SECONDS:
            raise NotYet(f"no container has lasted {_PROVING_SECONDS} s; see its log in /var/log/pods")

    try:
        end(signal.SIGTERM, _STOPPING_SECONDS)
    except TimedOut:
        end(signal.SIGKILL, timeout)
    wait_for(f"a new {name}", proved, Deadline(timeout))
    return {"changed": True}


def containers(pod: Any, node_name: str) -> list[process.Process]:
    """The first process of each. The kubelet puts a container's ID into the name of the link to its log."""
    name, namespace = pod["metadata"]["name"], pod["metadata"].get("namespace") or "default"
    links: list[Path] = [*logs.CONTAINER_LOGS.glob(f"{name}-{node_name}_{namespace}_*.log")]
    return list(filter(None, (process.first_in(link.stem.rpartition("-")[2]) for link in links)))
