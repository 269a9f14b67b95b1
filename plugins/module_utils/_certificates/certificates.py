"""The certificates that this host's components use, found from their own settings."""

from __future__ import annotations

import os
import re
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Iterator

from .._contract.names import APISERVER
from .._contract.observation import Certificate
from .._etcd import local
from .._kube import kubeconfig
from .._kube.kubeconfig import Kubeconfig
from .._kubelet.manifest import KUBERNETES_DIR, Manifest
from .._pki import pki, x509
from .._system.files import read_bytes

CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----\s*", re.DOTALL)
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
            return read_bytes(Path(self.path))
        return Kubeconfig(Path(self.path)).pem("client-certificate")

    def key_pem(self) -> bytes:
        return read_bytes(Path(self.key)) if self.key else Kubeconfig(Path(self.path)).pem("client-key")


def leaves() -> list[Leaf]:
    return list(
        {os.path.realpath(leaf.path): leaf for leaf in _leaves() if os.path.isfile(leaf.path)}.values()
    )


def describe(with_pem: bool) -> list[Certificate]:
    found = [leaf for leaf in leaves() if os.path.isfile(leaf.ca)]
    described = [_describe(leaf.path, leaf.pem(), leaf.ca, with_pem) for leaf in found]
    for ca in sorted({leaf.ca for leaf in found}):
        has_key = os.path.exists(pki.key_of(ca))
        described.append(
            replace(_describe(ca, read_bytes(Path(ca)), ca, with_pem), is_ca=True, has_key=has_key)
        )
    return described


def _describe(path: str, pem: bytes, ca: str, with_pem: bool) -> Certificate:
    # The file may hold the key too, which must not leave with it.
    (certificate, *_chain), now = CERTIFICATE.findall(pem) or [b""], time.time()
    facts = x509.first(certificate)
    return Certificate(
        path=path,
        starts_in=facts.not_before - now,
        expires_in=facts.not_after - now,
        age=now - os.stat(path).st_mtime,
        names=facts.names,
        authority=x509.first(read_bytes(Path(ca))).key_digest,
        is_self_signed=facts.issuer == facts.subject,
        pem=certificate.decode() if with_pem else "",
    )


def _leaves() -> Iterator[Leaf]:
    apiserver = Manifest.configured(APISERVER)
    if apiserver:
        for flags in _APISERVER_FLAGS:
            yield Leaf(*map(apiserver.file_of, flags))
    ca = apiserver.file_of("client-ca-file") if apiserver else str(KUBERNETES_DIR / "pki/ca.crt")
    for config in Kubeconfig.present():
        if any(field.startswith("client-certificate") for field in config.user):
            yield Leaf(str(config.path), "", ca)
    yield from of_member()


def of_member() -> Iterator[Leaf]:
    etcd = local.configured()
    if etcd:
        for prefix in ("", "peer-"):
            yield Leaf(*(etcd.file(f"{prefix}{part}-file") for part in ("cert", "key", "trusted-ca")))
        yield Leaf(etcd.tls.cert, etcd.tls.key, etcd.tls.ca)


def kubelet_name() -> str:
    """The Node name in this host's kubelet certificate; empty if it has none."""
    if not kubeconfig.KUBELET.exists():
        return ""
    subject = x509.first(kubeconfig.Kubeconfig(kubeconfig.KUBELET).pem("client-certificate")).common_name
    return subject.partition("system:node:")[2]
