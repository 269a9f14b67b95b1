"""What a task is waiting for, in the words of the live line."""

import re

from ...module_utils._contract import operations as ops

_AWAITED: dict[type[ops.Operation], str] = {
    ops.Observe: "every host's answer",
    ops.AwaitLock: "the earlier run's lock to expire",
    ops.Drain: "the pods to be evicted",
    ops.AwaitKubelet: "the Node to be Ready",
    ops.AwaitNode: "the Node to be Ready",
    ops.Restart: "the new process to be healthy",
    ops.Resume: "the static pods to be healthy",
    ops.AwaitPods: "the static pods to be healthy",
    ops.AwaitServing: "the API server to be ready",
    ops.RestartKubelet: "the new kubelet to be healthy",
    ops.RestartKubeletApart: "the static pods to stop, and to be healthy under the new kubelet",
    ops.StopControlPlane: "the control plane to stop",
    ops.StopForMaintenance: "the control plane to stop",
    ops.StartControlPlane: "the new API server to be ready",
    ops.FinishJoin: "the new API server to settle",
    ops.UpgradeControlPlane: "kubeadm, and for the new static pods to be healthy",
    ops.Rotate: "the components to be healthy with their new keys",
    ops.ReleaseAddress: "another node to take the floating address",
    ops.Install: "the binaries to be installed",
    ops.PrepareKubernetes: "the images to be pulled",
    ops.Equip: "certificates, images and kubeadm's preflight",
    ops.TakeBackup: "the snapshot to be written and verified",
    ops.Soak: "quorate_soak to pass",
}


def of(task: str) -> str:
    """Other tasks say it in their names."""
    known = {kind.__name__: f"Waiting for {text}" for kind, text in _AWAITED.items()}
    return known.get(task) or re.sub(r"(?<=[a-z])[A-Z]", lambda letter: f" {letter[0].lower()}", task)
