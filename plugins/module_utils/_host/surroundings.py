"""What other tools have put on this host that a change of membership must reckon with."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any, Mapping

from .. import _envfile
from .._errors import QuorateError
from .._files import read_text
from .._pods import process
from . import kubespray, proxy


def describe(kubeconfigs: Mapping[str, str], etc: Path = Path("/etc")) -> dict[str, Any]:
    manifests = etc / "kubernetes/manifests"
    # A control-plane node's kubelet reaches its own API server on loopback, with no proxy between.
    server = "" if (manifests / "kube-apiserver.yaml").exists() else kubeconfigs.get("kubelet.conf", "")
    return {
        "proxy": proxy.find(server, manifests, etc),
        "kube_vip": any((manifests / f"kube-vip.{ending}").exists() for ending in ("yml", "yaml")),
        "kubespray_kubelet": kubespray.has_kubelet(),
        "recorded_members": kubespray.recorded_members(etc / "kubernetes" / kubespray.KUBEADM_FILE.name),
        "has_kubelet_env": (etc / "kubernetes/kubelet.env").exists(),
        "events_etcd": _runs(etc / "etcd-events.env"),
    }


def _runs(env_file: Path) -> bool:
    """Whether an etcd process has the data directory that this file names."""
    with contextlib.suppress(OSError, QuorateError):
        setting = f"ETCD_DATA_DIR={_envfile.parse(read_text(env_file)).get('ETCD_DATA_DIR')}".encode()
        return any(
            setting in Path(f"/proc/{each.pid}/environ").read_bytes().split(b"\0")
            for each in process.find("etcd")
        )
    return False
