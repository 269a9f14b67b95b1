"""A host's way out of the cluster, and what those that stay must forget about it."""

from __future__ import annotations

import shutil
from typing import Sequence

from .._contract import markers, operations as ops
from .._contract.errors import Refused
from .._contract.names import APISERVER, COMPONENTS, READERS
from .._etcd import local
from .._kube.kubeconfig import Kubeconfig
from .._kubelet.kubelet_settings import DIRECTORY as KUBELET_DIR, runtime_endpoint
from .._kubelet.manifest import KUBERNETES_DIR, MANIFEST_DIR, PARKED_DIR, Manifest, path_of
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
    left = [name for name in progress.ages() if not name.startswith(markers.FIRST_PREFIX)]
    progress.drop(*(name for name in left if kubernetes or name.startswith(markers.MEMBER_PREFIX)))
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
    kept = unused_name(PARKED_DIR / "kept")
    kept.mkdir(mode=0o700, parents=True)
    for component in COMPONENTS:
        if path_of(component).exists():
            shutil.move(str(path_of(component)), path_of(component, PARKED_DIR))
    of_kubelet = [(KUBELET_DIR, each) for each in ("*.yaml", "*.env", "pki")]
    for directory, pattern in ((KUBERNETES_DIR, "*"), *of_kubelet):
        for path in set(directory.glob(pattern)) - {PARKED_DIR}:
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


@ops.handles(ops.StopSecondCluster)
def stop_second_cluster(ours: str, timeout: float) -> ops.Result:
    """On a lost host that came back after a restore. `ours` is the ID of the etcd cluster that stays."""
    data = local.identity()
    if data and data["cluster_id"] == ours:
        raise Refused(f"This host's member is of etcd cluster {ours}, which stays. Run again.")
    progress.put(markers.LEAVING)
    gate = Gate(timeout)
    # The API server goes first, because each write that it takes is lost.
    for component in dict.fromkeys([APISERVER, *reversed(COMPONENTS)]):
        if Manifest.configured(component):
            roll.park(component, gate)
    service.stop(gate)
    return {"changed": True}
