"""Getting ready for a version: its images, and a kubeadm-config that it can read."""

from __future__ import annotations

import re
from typing import Any, Sequence

from .._errors import Refused
from .._files import STATE_DIR, read_record, write_record
from .._kube import configuration, kubeadm, records
from .._kube.addons import COREDNS, KUBE_PROXY
from .._kube.client import Kube
from .._pods.manifest import APISERVER, CONTROL_PLANE, Manifest
from . import install

_PATH = STATE_DIR / "targets.json"
_FORMAT = 1


def read() -> dict[str, dict[str, Any]]:
    """By `kubernetes-VERSION` or `etcd-VERSION`: what is ready here, and what was learnt on the way."""
    return dict((read_record(_PATH, _FORMAT) or {}).get("targets", {}))


def note(target: str, **facts: str) -> dict[str, Any]:
    write_record(_PATH, _FORMAT, {"targets": {**read(), target: facts}})
    return {"changed": True}


def prepare_kubernetes(version: str, running_addons: Sequence[str], timeout: float) -> dict[str, Any]:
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
        [kubeadm.node_configuration(config, _apiserver()), config], needed, timeout, program
    )
    # kubeadm names its minimum only when the running etcd is below it.
    minimum = re.search(r"external etcd version >= (\d+\.\d+\.\d+)", warnings.get("ExternalEtcdVersion", ""))
    return note(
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


def prepare_etcd(version: str, tag: str, timeout: float) -> dict[str, Any]:
    config = records.cluster_configuration(Kube.local())
    start = kubeadm.node_configuration(config, _apiserver())
    config["kubernetesVersion"] = _apiserver().tag
    configuration.set_field(config, "etcd", "imageTag", tag)
    kubeadm.pull_images([start, config], [f"etcd:{tag}"], timeout)
    return note(f"etcd-{version}")


def migrate_configuration() -> dict[str, Any]:
    def migrate(config: dict[str, Any]) -> None:
        newer = kubeadm.migrated(config)
        config.clear()
        config.update(newer)

    return {"changed": records.edit_cluster_configuration(Kube.local(), migrate)}


def _apiserver() -> Manifest:
    manifest = Manifest.read(APISERVER)
    if not manifest:
        raise Refused("This host has no kube-apiserver manifest.")
    return manifest
