"""A component's processes. A host may run a second etcd, such as that for events, which is not ours."""

from __future__ import annotations

from .._system import process
from . import manifest


def processes(component: str) -> list[process.Process]:
    return [each for each in process.find(component) if component != "etcd" or not elsewhere(each)]


def elsewhere(etcd: process.Process) -> str:
    """The other unit or static pod to which it belongs, if it does."""
    if "etcd" in etcd.unit and etcd.unit != "etcd.service":
        return etcd.unit
    for _path, name, pod in manifest.other_pods():
        for container in pod["spec"]["containers"]:
            argv = [str(item) for key in ("command", "args") for item in container.get(key) or ()]
            if argv[1:] and etcd.runs(argv):
                return name
    return ""
