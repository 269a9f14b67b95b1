"""The lists that follow the control plane: haproxy's backends, and keepalived's unicast peers."""

from __future__ import annotations

import os
import re
import signal
from pathlib import Path
from typing import Mapping, Sequence

from .._certificates import certificates
from .._contract import markers, operations as ops
from .._contract.addresses import host_of
from .._contract.errors import Refused, TimedOut
from .._kubespray import proxy_lists
from .._system import listening, process, progress
from .._system.files import keep_copy, read_text
from .._system.wait import Deadline, wait_out
from . import keepalived, managers

_SERVICE_FILE = Path("/etc/haproxy/haproxy.cfg")


def backends() -> dict[str, list[str]]:
    """By port."""
    text = "".join(map(read_text, _haproxy_file()))
    found = {
        port: proxy_lists.entries(proxy_lists.HAPROXY, text, int(port))
        for port in re.findall(r"(?m)^[ \t]*bind[ \t]+\S*:(\d+)", text)
    }
    return {port: [host_of(each.server) for each in entries] for port, entries in found.items() if entries}


def closed_ports() -> str:
    return ", ".join(sorted(set(backends()) - set(map(str, listening.ports()))))


@ops.handles(ops.FollowBalancer)
def follow(
    port: int, backends: Mapping[str, str], peers: Sequence[str], drop: Sequence[str], timeout: float
) -> ops.Result:
    """`backends` and `peers` are to be added. Both programs reload, so no connection is cut."""
    unfinished = markers.RELOADING_BALANCER in progress.ages()
    progress.put(markers.RELOADING_BALANCER)
    for path in _haproxy_file():
        before = read_text(path)
        if proxy_lists.entries(proxy_lists.HAPROXY, before, port):
            after = proxy_lists.rewrite(proxy_lists.HAPROXY, before, port, backends, drop)
            if after != before or unfinished:
                _change_haproxy(path, after, port, timeout)
    for manager in managers.find(certificates.kubelet_name()):
        edited = {path: keepalived.with_peers(read_text(path), peers, drop) for path in manager.files}
        changed = [_write(path, text) for path, text in edited.items()]
        if manager.observed.peers is not None and (any(changed) or unfinished):
            for each in _parents(process.find(managers.KEEPALIVED)):
                each.send(signal.SIGHUP)
    progress.drop(markers.RELOADING_BALANCER)
    return {"changed": True}


def _haproxy_file() -> list[Path]:
    """One at most."""
    found = [
        path
        for pod in managers.pods()
        if pod.program == managers.HAPROXY
        for path in pod.files
        if path.suffix == ".cfg"
    ]
    as_service = any(each.unit == "haproxy.service" for each in process.find(managers.HAPROXY))
    return found[:1] or [_SERVICE_FILE] * (as_service and _SERVICE_FILE.exists())


def _change_haproxy(path: Path, text: str, port: int, timeout: float) -> None:
    """It starts new workers only for a file that it accepts. On a joining node, it does not run yet."""
    running, before = process.find(managers.HAPROXY), read_text(path)
    serving = [each for each in running if any(own == port for _at, own in listening.of_process(each.pid))]
    masters = [each for each in _parents(running) if each.pid in {worker.parent for worker in serving}]
    if serving and not masters:
        raise Refused(f"The haproxy that reads {path} has no master process to reload it. Start it with -W.")
    _write(path, text)
    for master in masters:

        def problem(master: process.Process = master) -> str:
            new = [
                each
                for each in process.find(managers.HAPROXY)
                if each.parent == master.pid and each not in running
            ]
            return "" if new else "it has started no new worker"

        master.send(signal.SIGUSR2)
        try:
            wait_out("haproxy to take its new list", problem, Deadline(min(timeout, 30)))
        except TimedOut as error:
            _write(path, before)
            raise TimedOut(f"{error}. {path} has its old list again. See haproxy's log.") from None


def _parents(running: list[process.Process]) -> list[process.Process]:
    return [each for each in running if each.parent not in {other.pid for other in running}]


def _write(path: Path, text: str) -> bool:
    """In place, since a pod that mounts the single file would go on seeing the one that was replaced."""
    if text == read_text(path):
        return False
    keep_copy(path)
    with path.open("r+b") as file:
        file.write(text.encode())
        file.truncate()
        file.flush()
        os.fsync(file.fileno())
    return True
