"""The certificates that this host's components use, found from their own settings."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

from .._etcd import local
from .._kube.kubeconfig import Kubeconfig
from .._pods import roll
from .._pods.manifest import APISERVER, KUBERNETES_DIR
from . import pki

_APISERVER_FLAGS = (
    ("tls-cert-file", "tls-private-key-file", "client-ca-file"),
    ("kubelet-client-certificate", "kubelet-client-key", "client-ca-file"),
    ("proxy-client-cert-file", "proxy-client-key-file", "requestheader-client-ca-file"),
    ("etcd-certfile", "etcd-keyfile", "etcd-cafile"),
)


@dataclass(frozen=True)
class Leaf:
    """A certificate file with its key, or (without `key`) a kubeconfig."""

    path: str
    key: str
    ca: str

    def pem(self) -> bytes:
        if self.key:
            return Path(self.path).read_bytes()
        return Kubeconfig(Path(self.path)).pem("client-certificate")


def leaves() -> list[Leaf]:
    return list({leaf.path: leaf for leaf in _leaves() if os.path.isfile(leaf.path)}.values())


def describe() -> list[dict[str, Any]]:
    found = leaves()
    pems = {leaf.path: leaf.pem() for leaf in found}
    pems.update({leaf.ca: Path(leaf.ca).read_bytes() for leaf in found if os.path.isfile(leaf.ca)})
    facts = {path: pki.describe(pem) for path, pem in pems.items()}
    return [
        {
            "path": path,
            "starts_in": each["not_before"] - time.time(),
            "expires_in": each["not_after"] - time.time(),
            "names": each["names"],
            "is_ca": each["is_ca"],
        }
        for path, each in facts.items()
    ]


def _leaves() -> Iterator[Leaf]:
    apiserver, etcd = roll.configured(APISERVER), local.find()
    if apiserver:
        for flags in _APISERVER_FLAGS:
            yield Leaf(*map(apiserver.file_of, flags))
    ca = apiserver.file_of("client-ca-file") if apiserver else str(KUBERNETES_DIR / "pki/ca.crt")
    for config in Kubeconfig.present():
        if any(field.startswith("client-certificate") for field in config.user):
            yield Leaf(str(config.path), "", ca)
    if etcd:
        pod = roll.configured("etcd")
        for prefix in ("", "peer-"):
            inside = [etcd.settings.get(f"{prefix}{part}-file", "") for part in ("cert", "key", "trusted-ca")]
            yield Leaf(*((pod and pod.host_path(path)) or path for path in inside))
        yield Leaf(etcd.tls.cert, etcd.tls.key, etcd.tls.ca)
