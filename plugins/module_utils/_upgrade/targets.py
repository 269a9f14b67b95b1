"""Getting ready for a version: its images, and a kubeadm-config that it can read."""

from __future__ import annotations

import re
from typing import Any, Sequence

from .._contract import configuration, operations as ops
from .._contract.errors import Refused
from .._contract.names import APISERVER, CONTROL_PLANE, COREDNS, KUBE_PROXY
from .._etcd import local
from .._install import install
from .._kube import kubeadm, records
from .._kube.client import Kube
from .._kubelet import kubelet_settings
from .._kubelet.manifest import Manifest
from .._system.files import STATE_DIR, read_record, write_record

_PATH = STATE_DIR / "targets.json"
_FORMAT = 1


def read() -> dict[str, dict[str, str]]:
    """By `kubernetes-VERSION` or `etcd-VERSION`: what is ready here, and what was learnt on the way."""
    return dict((read_record(_PATH, _FORMAT) or {}).get("targets", {}))


@ops.handles(ops.NoteTarget)
def note(target: str) -> ops.Result:
    return _note(target)


def _note(target: str, **facts: str) -> ops.Result:
    write_record(_PATH, _FORMAT, {"targets": {**read(), target: facts}})
    return {"changed": True}


@ops.handles(ops.PrepareKubernetes)
def prepare_kubernetes(version: str, running_addons: Sequence[str], timeout: float) -> ops.Result:
    """An add-on's image must be there too, if one of `running_addons` is an earlier one of the same name."""
    program = staged_kubeadm(version)
    recorded = records.cluster_configuration(Kube.local())
    config = kubeadm.for_images(recorded, version)
    images = kubeadm.images(config, program)
    addons = [images[name] for name in (KUBE_PROXY, COREDNS) if name in images]
    repositories = {image.rpartition(":")[0] for image in running_addons}
    needed = [images[name] for name in CONTROL_PLANE]
    needed += [image for image in addons if image.rpartition(":")[0] in repositories]
    external = recorded.get("etcd", {}).get("external")
    pin = {
        key: value
        for key, value in configuration.section(recorded, "etcd").items()
        if key.startswith("image")
    }
    config["etcd"] = {"external": external} if external else {"local": pin}
    warnings = kubeadm.pull_images(
        [kubeadm.node_configuration(config, Manifest.require(APISERVER)), config], needed, timeout, program
    )
    # kubeadm names its minimum only when the running etcd is below it.
    minimum = re.search(r"external etcd version >= (\d+\.\d+\.\d+)", warnings.get("ExternalEtcdVersion", ""))
    return _note(
        f"kubernetes-{version}",
        etcd_tag=images["etcd"].rpartition(":")[2],
        etcd_minimum=minimum.group(1) if minimum else "",
        absent=" ".join(image for image in addons if image in warnings.get("ImagePull", "")),
    )


def staged_kubeadm(version: str) -> str:
    program = install.staged_program("kubeadm", version)
    if not program:
        raise Refused(f"kubeadm {version} has not been fetched. Run again.")
    return str(program)


@ops.handles(ops.PrepareEtcd)
def prepare_etcd(version: str, tag: str, timeout: float) -> ops.Result:
    etcd = local.require()
    if etcd.pod and etcd.kind == "external_pod":
        kubeadm.pull_etcd(etcd.pod, tag, kubelet_settings.runtime_endpoint(), timeout)
        return note(f"etcd-{version}")
    config = records.cluster_configuration(Kube.local())
    start = kubeadm.node_configuration(config, Manifest.require(APISERVER))
    config["kubernetesVersion"] = Manifest.require(APISERVER).tag
    configuration.set_field(config, "etcd", "imageTag", tag)
    kubeadm.pull_images([start, config], [f"etcd:{tag}"], timeout)
    return note(f"etcd-{version}")


@ops.handles(ops.MigrateConfiguration)
def migrate_configuration() -> ops.Result:
    def migrate(config: dict[str, Any]) -> None:
        newer = kubeadm.migrated(config)
        config.clear()
        config.update(newer)

    return {"changed": records.edit_cluster_configuration(Kube.local(), migrate)}
