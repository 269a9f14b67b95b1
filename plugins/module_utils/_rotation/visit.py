"""Changing keys while all that reads them is stopped: the action, its gates and its undo in one call."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Collection, Iterable

from .._contract import rotation
from .._contract.errors import QuorateError
from .._contract.names import APISERVER, CONTROL_PLANE
from .._etcd import local
from .._kubelet.manifest import PARKED_DIR, Manifest, path_of
from .._pods import roll
from .._pods.gate import Gate
from .._services import kubelet, restart, unit
from .._system.files import STATE_DIR, keep_copy, write_atomically


@dataclass(frozen=True)
class Visit:
    kinds: Collection[str]
    node: str
    ready: bool
    allow_outage: bool
    gate: Gate

    def make(self, paths: Iterable[Path], change: Callable[[], None]) -> None:
        """`change` may write these files, and edit the paused manifests."""
        restart.require_others(self.gate, self.allow_outage, with_member=rotation.ETCD_CA in self.kinds)
        files = dict.fromkeys([*map(Path.resolve, paths), *(path_of(c, PARKED_DIR) for c in CONTROL_PLANE)])
        kept: dict[Path, Path | None] = {}

        def forward() -> None:
            kept.update({path: keep_copy(path) for path in files})
            change()

        def back() -> None:
            for path, copy in kept.items():
                write_atomically(path, copy.read_bytes()) if copy else roll.set_aside(path)

        try:
            self._restart_around(forward)
        except QuorateError as error:
            try:
                self._restart_around(back)
                outcome = "The host has its files from before this step again, and is healthy."
            except QuorateError as second:
                outcome = f"Rolling back failed too: {second} The old files are in {STATE_DIR}/replaced."
            raise type(error)(f"{error}\n{outcome}", changed=True) from None

    def _restart_around(self, write: Callable[[], None]) -> None:
        timeout, with_member = self.gate.timeout, rotation.ETCD_CA in self.kinds
        with_kubelet = rotation.CLUSTER_CA in self.kinds and bool(self.node)
        with restart.pods_paused(self.gate, with_member=with_member):
            write()
            if with_member and local.find() and not Manifest.configured("etcd"):
                unit.roll({}, timeout)
            if with_kubelet:
                kubelet.restart(timeout)
            restart.resume(timeout, self.gate.settle)
        # The gate of an API server has tried its kubelet's credentials. The endpoint may lead to it alone.
        if with_kubelet and not Manifest.read(APISERVER):
            kubelet.await_node(self.node, self.ready, timeout, settle=0)
