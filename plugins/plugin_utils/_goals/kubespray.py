"""What to change in Kubespray's inventory, so that its next run does not undo ours."""

from collections.abc import Iterator, Sequence

from .._cluster.cluster import Cluster
from .._plan.steps import Step
from .._words import listing

_VARIABLES = {
    "apiserver_args": "kube_kubeadm_apiserver_extra_args",
    "graceful_shutdown": "kube_kubeadm_apiserver_extra_args",
    "controller_manager_args": "kube_kubeadm_controller_extra_args",
    "scheduler_args": "kube_kubeadm_scheduler_extra_args",
    "etcd_args": "etcd_extra_vars",
    "kubelet_config": "kubelet_config_extra_args",
    "apiserver_mounts": "apiserver_extra_volumes",
    "controller_manager_mounts": "controller_manager_extra_volumes",
    "scheduler_mounts": "scheduler_extra_volumes",
}
_UNDOES = "Kubespray's next run would undo this. In its inventory,"


def after_upgrade(cluster: Cluster, steps: Sequence[Step]) -> Iterator[str]:
    asked = {"kube_version": cluster.settings.kube_version, "etcd_version": cluster.settings.etcd_version}
    lines = [f"`{variable}: {path[-1]}`" for variable, path in asked.items() if path]
    if steps and cluster.is_kubespray:
        yield f"{_UNDOES} set {listing(lines)}. Before Kubespray 2.28, versions begin with a v."


def after_reconfiguration(cluster: Cluster, steps: Sequence[Step]) -> Iterator[str]:
    theirs = [name for ours, name in _VARIABLES.items() if getattr(cluster.settings, ours) not in (None, {})]
    if steps and theirs and cluster.is_kubespray:
        yield f"{_UNDOES} make the same change in {listing(dict.fromkeys(theirs))}."
