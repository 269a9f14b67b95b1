"""What other tools have put on this host that a change of membership must reckon with."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Mapping

from .._contract.observation import Tools
from .._system import units
from . import kubespray, proxy


def describe(kubeconfigs: Mapping[str, str], etc: Path = Path("/etc")) -> Tools:
    manifests = etc / "kubernetes/manifests"
    # A control-plane node's kubelet reaches its own API server on loopback, with no proxy between.
    server = "" if (manifests / "kube-apiserver.yaml").exists() else kubeconfigs.get("kubelet.conf", "")
    return Tools(
        proxy=proxy.find(server, manifests, etc),
        kubespray_kubelet=kubespray.has_kubelet(),
        recorded_members=kubespray.recorded_members(etc / "kubernetes" / kubespray.KUBEADM_FILE.name),
        has_kubelet_env=(etc / "kubernetes/kubelet.env").exists(),
        kubelet_admits=_admitted(units.text_of("kubelet")),
    )


def _admitted(unit: str) -> list[str]:
    """The peers that a hardened unit lets in; empty if it shuts nobody out."""
    lists: dict[str, list[str]] = {"Allow": [], "Deny": []}
    for kind, value in re.findall(r"(?m)^[ \t]*IPAddress(Allow|Deny)[ \t]*=(.*)", unit.replace("\\\n", " ")):
        # An empty value forgets those before it.
        lists[kind] = [*lists[kind], *value.split()] if value.strip() else []
    return lists["Allow"] if "any" in lists["Deny"] and "any" not in lists["Allow"] else []
