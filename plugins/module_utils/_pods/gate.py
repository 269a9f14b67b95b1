"""The proof that a change to a static pod took effect (invariants 4 and 13)."""

from __future__ import annotations

import contextlib
import signal
import socket
import syslog
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Collection

from .._contract import flags as _flags
from .._contract.errors import QuorateError, TimedOut
from .._contract.names import APISERVER
from .._kube.kubeconfig import ADMIN
from .._kubelet import logs
from .._kubelet.manifest import Manifest
from .._kubelet.running import processes
from .._system import listening, process
from .._system.command import run
from .._system.wait import Deadline, NotYet, comes_true, wait_for
from . import clients, health, port_block

# How long requests may finish after an API server has closed its port.
_DRAIN_SECONDS = 5
# A kubelet that has reached no API server since it started stops no static pod, and starts no successor.
# After this long we stop the old process ourselves, and restart the kubelet to make it start the new one.
_KUBELET_SECONDS = 16
# The kubelet clears up every 2 s, and lists containers every second.
_HOUSEKEEPING_SECONDS = 4
# For a new API server's authenticators and authorizers to fill their caches.
_DENIAL_SECONDS = 10


class Crashed(QuorateError):
    kind = "crashed"


class LockedOut(QuorateError):
    kind = "locked_out"


class _Hurry:
    """Ends an API server that has closed its port, when called again and again.

    Open watches keep it alive until the kubelet kills it, half a minute on. They are cut either way, so
    once other requests have had their time, a second SIGTERM ends it.
    """

    def __init__(self) -> None:
        self._closed: Deadline | None = None
        self._was_open = False

    def __call__(self, server: process.Process | None) -> None:
        """None once it has exited, which one without watches does between two looks."""
        was_open, self._was_open = self._was_open, bool(server and not self._closed and _listens(server))
        if not self._closed and not self._was_open and (server or was_open):
            self._closed = Deadline(_DRAIN_SECONDS)
            syslog.syslog("quorate: kube-apiserver has closed its port")
        if server and self._closed and not self._closed.remaining:
            server.send(signal.SIGTERM)


@dataclass(frozen=True)
class Gate:
    timeout: float = 240
    # How long an API server must stay healthy, for the load balancer to notice it.
    settle: float = 10
    kubeconfig: Path = ADMIN

    def await_exit(self, component: str, old: Collection[str]) -> None:
        """Wait until the kubelet has stopped these processes."""
        hurry, began = _Hurry(), time.monotonic()
        signalled: set[str] = set()

        def gone() -> None:
            left = [each for each in processes(component) if each.identity in old]
            if component == APISERVER:
                hurry(left[0] if left else None)
            if not left:
                return
            if left[0].identity not in signalled and _is_overlooked(
                component, left[0], time.monotonic() - began
            ):
                signalled.add(left[0].identity)
                left[0].send(signal.SIGTERM)
            raise NotYet(
                f"process {left[0].pid} still runs; kubelet: {health.kubelet_problem() or 'healthy'}"
            )

        wait_for(f"the old {component} to stop", gone, Deadline(self.timeout))

    def await_removal(self, traces: Collection[Path]) -> None:
        """Give the kubelet a moment to clear stopped pods away. If it does not, their successor is late."""

        comes_true(lambda: not any(each.exists() for each in traces), _HOUSEKEEPING_SECONDS, 0.05)

    def await_running(
        self, wanted: Manifest, old: Collection[str], old_logs: Collection[Path], earlier_token: str = ""
    ) -> None:
        """Wait until a process that is not in `old` runs this manifest, is healthy, and stays so."""
        component = wanted.component
        settle = self.settle if component == APISERVER else 0
        healthy_since: dict[str, float] = {}
        nudged: list[bool] = []
        every_start: set[Path] = set()
        starting = contextlib.ExitStack()
        denial: dict[str, Deadline] = {}

        def new_logs() -> list[Path]:
            return [log for log in logs.of(component) if log not in old_logs]

        def passes() -> None:
            starts = new_logs()
            # The kubelet deletes a container's log as soon as its successor has ended too.
            every_start.update(starts)
            written = logs.last_lines(starts[-1]) if starts and len(every_start) > 1 else []
            running = [
                each for each in processes(component) if each.identity not in old and each.runs(wanted.argv)
            ]
            if not starts and not running and not patience.remaining and not nudged:
                nudged.append(True)
                run("systemctl", "restart", "kubelet")
            if written and not running:
                raise Crashed(f"{component} keeps exiting. Its last lines:\n" + "\n".join(written))
            problem = "no new process runs the manifest"
            if running:
                problem = health.problem(wanted, self.kubeconfig, asks_twice=False)
            if running and component == APISERVER:
                denied = f"the administrator is locked out: {problem}" if "answered 401" in problem else ""
                if not problem and running[0].identity not in healthy_since:
                    problem = denied = clients.locked_out(wanted, self.kubeconfig, earlier_token)
                # Soon, while the port is still blocked: a load balancer would take this server for healthy.
                if denied and not denial.setdefault(running[0].identity, Deadline(_DENIAL_SECONDS)).remaining:
                    raise LockedOut(f"The new {component} runs, but {denied}.")
            if problem:
                healthy_since.clear()
                raise NotYet(problem)
            starting.close()
            held = time.monotonic() - healthy_since.setdefault(running[0].identity, time.monotonic())
            if held < settle:
                raise NotYet(f"healthy for only {held:.0f} of {settle:g} s")

        self.await_exit(component, old)
        if component == APISERVER and not process.find(APISERVER):
            starting.enter_context(port_block.while_starting(wanted.flags))
        patience = Deadline(_KUBELET_SECONDS)
        try:
            wait_for(f"a healthy new {component}", passes, Deadline(self.timeout + settle), interval=0.3)
        except TimedOut as error:
            lines = [line for log in new_logs()[-1:] for line in logs.last_lines(log)]
            raise TimedOut("\n".join([str(error), *lines])) from None
        finally:
            starting.close()


def _is_overlooked(component: str, old: process.Process, waited: float) -> bool:
    if component != APISERVER:
        return waited > _KUBELET_SECONDS / 2
    delay = _flags.seconds(_flags.last(_flags.parse(old.argv), "shutdown-delay-duration"))
    return waited > delay + _KUBELET_SECONDS and _listens(old)


def _listens(server: process.Process) -> bool:
    try:
        socket.create_connection(listening.of_apiserver(_flags.parse(server.argv)), timeout=1).close()
    except ConnectionRefusedError:
        return False
    except OSError:
        return True
    return True
