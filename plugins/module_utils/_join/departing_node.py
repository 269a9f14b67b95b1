"""A host's way out of the cluster, and what those that stay must forget about it."""

from __future__ import annotations

import shutil
from typing import Sequence

from .._contract import markers, operations as ops
from .._contract.names import COMPONENTS, READERS
from .._kube.kubeconfig import Kubeconfig
from .._kubelet.kubelet_settings import DIRECTORY as KUBELET_DIR, runtime_endpoint
from .._kubelet.manifest import KUBERNETES_DIR, MANIFEST_DIR, Manifest, path_of
from .._pods import comeback, roll
from .._pods.gate import Gate
from .._services import kubelet, service
from .._system import process, progress
from .._system.command import find_program, run
from .._system.files import move_aside, unused_name
from . import network


@ops.handles(ops.Clean)
def clean(kubernetes: bool, timeout: float) -> ops.Result:
    """Stop what belongs to the cluster so that it does not start again, and move its files aside."""
    network.stop_listening()
    if kubernetes:
        progress.put(markers.LEAVING)
        _stop_pods(Gate(timeout))
    moved = service.retire(Gate(timeout))
    if kubernetes:
        moved += [move_aside(roll.JOURNAL_DIR), move_aside(KUBERNETES_DIR)]
        MANIFEST_DIR.mkdir(parents=True, exist_ok=True)
    progress.drop(
        *(
            name
            for name in progress.ages()
            if name.startswith(markers.MEMBER_PREFIX)
            or (kubernetes and not name.startswith(markers.FIRST_PREFIX))
        )
    )
    return {"changed": True, "moved": [str(path) for path in moved if path]}


def _stop_pods(gate: Gate) -> None:
    """Stop the kubelet and every container. kubeadm empties what it finds, so it is given nothing to find."""
    for component in COMPONENTS:
        comeback.release(component)
    if not find_program("kubeadm") or not find_program("kubelet"):
        return
    # Left to itself, kubeadm fails on a host with two sockets.
    socket = [f"--cri-socket={each}" for each in filter(None, [runtime_endpoint()])]
    if process.find("kubelet"):
        for component in reversed(COMPONENTS):
            if Manifest.read(component):
                roll.park(component, gate)
    run("systemctl", "disable", "--now", "kubelet")
    kept = unused_name(roll.PARKED_DIR / "kept")
    kept.mkdir(mode=0o700, parents=True)
    for component in COMPONENTS:
        if path_of(component).exists():
            shutil.move(str(path_of(component)), path_of(component, roll.PARKED_DIR))
    for directory, pattern in (
        (KUBERNETES_DIR, "*"),
        (KUBELET_DIR, "*.yaml"),
        (KUBELET_DIR, "*.env"),
        (KUBELET_DIR, "pki"),
    ):
        for path in set(directory.glob(pattern)) - {roll.PARKED_DIR}:
            shutil.move(str(path), kept / f"{directory.name}-{path.name}")
    unused = kept / "no-certificates"
    run("kubeadm", "reset", "phase", "cleanup-node", f"--cert-dir={unused}", *socket, timeout=gate.timeout)


@ops.handles(ops.RepointKubeconfigs)
def repoint_kubeconfigs(files: Sequence[str], server: str, timeout: float) -> ops.Result:
    """Point these kubeconfigs at another server, and restart what reads them."""
    changed = False
    for config in Kubeconfig.present():
        unfinished = f"{markers.REPOINTING} {config.path.name}"
        if config.path.name in files:
            progress.put(unfinished)
            config.cluster["server"] = server
            config.save()
        if unfinished in progress.ages():
            reader = config.path.name in READERS and Manifest.read(READERS[config.path.name])
            if reader:
                roll.roll(reader, Gate(timeout), restart=True)
            elif config.path.name == "kubelet.conf":
                kubelet.restart(timeout)
            progress.drop(unfinished)
            changed = True
    return {"changed": changed}
