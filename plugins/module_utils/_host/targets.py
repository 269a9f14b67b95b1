"""Getting ready for a version: its images, and what its kubeadm chooses for etcd and the add-ons."""

from __future__ import annotations

import copy
import re
from typing import Any, Sequence

from .._command import run
from .._errors import QuorateError, Refused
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
    start, config = _documents()
    config["kubernetesVersion"] = f"v{version}"
    images = _images(program, config)
    addons = [image for image in images if _name(image) in (KUBE_PROXY, COREDNS)]
    repositories = {image.rpartition(":")[0] for image in running_addons}
    needed = [image for image in images if _name(image) in CONTROL_PLANE]
    needed += [image for image in addons if image.rpartition(":")[0] in repositories]
    warnings = kubeadm.pull_images([start, config], needed, timeout, program)
    # kubeadm names its minimum only when the running etcd is below it.
    minimum = re.search(r"external etcd version >= (\d+\.\d+\.\d+)", warnings.get("ExternalEtcdVersion", ""))
    config["etcd"] = {"local": {}}
    (default,) = (image for image in _images(program, config) if _name(image) == "etcd")
    return note(
        f"kubernetes-{version}",
        etcd_tag=default.rpartition(":")[2],
        etcd_minimum=minimum.group(1) if minimum else "",
        addons=" ".join(addons),
        absent=" ".join(image for image in addons if image in warnings.get("ImagePull", "")),
    )


def staged_kubeadm(version: str) -> str:
    program = install.staged_program("kubeadm", version)
    if not program:
        raise Refused(f"kubeadm {version} has not been fetched. Run again.")
    return str(program)


def prepare_etcd(version: str, tag: str, timeout: float) -> dict[str, Any]:
    start, config = _documents()
    config["kubernetesVersion"] = _apiserver().tag
    configuration.set_field(config, "etcd", "imageTag", tag)
    kubeadm.pull_images([start, config], [f"etcd:{tag}"], timeout)
    return note(f"etcd-{version}")


def _apiserver() -> Manifest:
    manifest = Manifest.read(APISERVER)
    if not manifest:
        raise Refused("This host has no kube-apiserver manifest.")
    return manifest


def _documents() -> tuple[dict[str, Any], dict[str, Any]]:
    config = copy.deepcopy(records.cluster_configuration(Kube.local()))
    return kubeadm.node_configuration(config, _apiserver()), config


def _images(program: str, config: dict[str, Any]) -> list[str]:
    with kubeadm.config_file([config], program) as path:
        images = run(program, "config", "images", "list", "--config", path).split()
    if not images:
        raise QuorateError(f"{program} lists no images.")
    return images


def _name(image: str) -> str:
    return image.rpartition("/")[2].partition(":")[0]
