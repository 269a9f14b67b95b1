"""Getting ready for a version: its images, and what its kubeadm says about etcd. Nothing restarts."""

from __future__ import annotations

import copy
import re
from typing import Any

from .._command import run
from .._errors import QuorateError, Refused
from .._files import STATE_DIR, read_record, write_record
from .._kube import configuration, kubeadm, records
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


def prepare_kubernetes(version: str, timeout: float) -> dict[str, Any]:
    program = install.staged_program("kubeadm", version)
    if not program:
        raise Refused(f"kubeadm {version} has not been fetched. Run again.")
    start, config = _documents()
    config["kubernetesVersion"] = f"v{version}"
    images = [image for image in _images(str(program), config) if _name(image) in CONTROL_PLANE]
    warnings = kubeadm.pull_images([start, config], images, timeout, str(program))
    # kubeadm names its minimum only when the running etcd is below it.
    minimum = re.search(r"external etcd version >= (\d+\.\d+\.\d+)", warnings)
    config["etcd"] = {"local": {}}
    (default,) = (image for image in _images(str(program), config) if _name(image) == "etcd")
    facts = {"etcd_tag": default.rpartition(":")[2], "etcd_minimum": minimum.group(1) if minimum else ""}
    return note(f"kubernetes-{version}", **facts)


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
    with kubeadm.config_file([config]) as path:
        images = run(program, "config", "images", "list", "--config", path).split()
    if not images:
        raise QuorateError(f"{program} lists no images.")
    return images


def _name(image: str) -> str:
    return image.rpartition("/")[2].partition(":")[0]
