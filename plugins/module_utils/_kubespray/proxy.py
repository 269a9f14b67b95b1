"""An nginx or haproxy through which a node reaches the API on loopback: its list, and changes to that."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import syslog
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Mapping, Sequence

from .._contract import markers, operations as ops
from .._contract.addresses import host_of, is_loopback, port_of
from .._contract.errors import QuorateError, Refused
from .._contract.observation import Proxy
from .._kube.client import ApiError, Kube
from .._kube.kubeconfig import KUBELET, Kubeconfig
from .._kubelet.manifest import MANIFEST_DIR, Manifest
from .._system import process, progress
from .._system.files import keep_copy, read_text, write_atomically
from .._system.wait import Deadline, NotYet, wait_for
from . import proxy_lists
from .proxy_lists import HAPROXY, NGINX

# The name of Kubespray's static pod, where its container has the file, and the signal to read that again.
_PODS = {
    NGINX: ("nginx-proxy", "/etc/nginx/nginx.conf", signal.SIGHUP),
    HAPROXY: ("haproxy", "/usr/local/etc/haproxy/haproxy.cfg", signal.SIGUSR2),
}
_PACKAGED = {NGINX: "nginx/nginx.conf", HAPROXY: "haproxy/haproxy.cfg"}


@dataclass(frozen=True)
class _Proxy:
    program: str
    path: Path
    entries: list[proxy_lists.Entry]
    # Whether it runs in Kubespray's static pod, with a list that can be rewritten.
    editable: bool


def find(server: str, manifest_dir: Path = MANIFEST_DIR, etc: Path = Path("/etc")) -> Proxy | None:
    """The file and the servers of the proxy that answers at this URL, if it can be told."""
    found = _locate(server, manifest_dir, etc)
    servers = sorted({host_of(entry.server) for entry in found.entries}) if found else []
    return Proxy(str(found.path), servers, found.editable) if found else None


@ops.handles(ops.FollowProxy)
def follow(add: Mapping[str, str], drop: Sequence[str], timeout: float) -> ops.Result:
    """Change the list, and have the proxy read it. Its pod does not restart, so its port stays open."""
    config = Kubeconfig(KUBELET)
    found = _locate(config.server, MANIFEST_DIR, Path("/etc"))
    if not found or not found.editable:
        raise Refused("The proxy's configuration has changed since it was read. Run again.")
    for address in add.values():
        _require_reachable(address, port_of(found.entries[-1].server, 6443))
    before = read_text(found.path)
    after = proxy_lists.rewrite(found.program, before, port_of(config.server, 443), add, drop)
    _master(found)
    progress.put(markers.RELOADING_PROXY)
    keep_copy(found.path)
    write_atomically(found.path, after)
    try:
        _reload(found, config, timeout)
    except QuorateError as error:
        write_atomically(found.path, before)
        with contextlib.suppress(QuorateError):
            _reload(found, config, timeout)
            progress.drop(markers.RELOADING_PROXY)
        raise type(error)(f"{error}. {found.path} has its old list again. See the proxy's log.") from None
    progress.drop(markers.RELOADING_PROXY)
    return {"changed": True}


def _require_reachable(address: str, port: int) -> None:
    try:
        socket.create_connection((address, port), timeout=5).close()
    except OSError as error:
        raise Refused(
            f"This node cannot reach the API server at {address}, port {port} ({error}), so its proxy's "
            "list is unchanged. Open that port."
        ) from None


def _reload(found: _Proxy, config: Kubeconfig, timeout: float) -> None:
    """Both programs start new workers only for a file that they accept."""
    master, old = _master(found), {each.identity for each in _processes(found)}

    def serves() -> None:
        if all(each.identity in old for each in _processes(found)):
            raise NotYet("it has started no new worker")
        try:
            Kube(config.server, config.tls(), timeout=5).text("/readyz")
        except ApiError as error:
            raise NotYet(str(error)) from None

    with contextlib.suppress(ProcessLookupError):
        os.kill(master, _PODS[found.program][2])
    syslog.syslog(f"quorate: reloading {found.program}")
    wait_for(f"{found.program} to serve with its new list", serves, Deadline(timeout))


def _processes(found: _Proxy) -> list[process.Process]:
    """Not those of an ingress, which may run the same program on the host's network."""

    def reads_it(each: process.Process) -> bool:
        with contextlib.suppress(OSError):
            return found.path.samefile(f"/proc/{each.pid}/root{_PODS[found.program][1]}")
        return False

    return list(filter(reads_it, process.find(found.program)))


def _master(found: _Proxy) -> int:
    running = _processes(found)
    masters = {each.parent for each in running} & {each.pid for each in running}
    if len(masters) != 1:
        raise Refused(
            f"No {found.program} with a master process reads {found.path}, so it cannot be reloaded. "
            "Repair its static pod."
        )
    return masters.pop()


def _locate(server: str, manifest_dir: Path, etc: Path) -> _Proxy | None:
    for program, path, in_pod in _candidates(manifest_dir, etc) if is_loopback(host_of(server)) else ():
        with contextlib.suppress(OSError, QuorateError):
            entries = proxy_lists.entries(program, read_text(path), port_of(server, 443))
            if entries:
                return _Proxy(program, path, entries, in_pod and bool(entries[0].end))
    return None


def _candidates(manifest_dir: Path, etc: Path) -> Iterator[tuple[str, Path, bool]]:
    """A static pod's file first: Kubespray leaves the other proxy's file behind when it switches."""
    for program, (pod, inside, _signal) in _PODS.items():
        with contextlib.suppress(OSError, QuorateError):
            manifest = Manifest.read(pod, manifest_dir / f"{pod}.yml")
            mounted = manifest and manifest.host_path(inside)
            if mounted:
                yield program, Path(mounted), True
    for program, packaged in _PACKAGED.items():
        yield program, etc / packaged, False
