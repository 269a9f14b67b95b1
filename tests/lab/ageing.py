"""Certificates near or past their end, signed anew with the cryptography package in place of waiting."""

from __future__ import annotations

import base64
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

from .external_etcd import AUTHORITY
from .node import Node

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----\n", re.DOTALL)
_EMBEDDED = re.compile(r"(?<=client-certificate-data: )\S+")
_PLACES = (
    "etc/kubernetes/*.conf",
    "etc/kubernetes/pki/**/*.crt",
    "etc/ssl/etcd/ssl/*.pem",
)


def reissue(node: Node, path: str, expires: float) -> None:
    _reissue(node.path(path), expires)


def reissue_all(node: Node, expires: float) -> None:
    """Every certificate but those of CAs."""
    files = [path for place in _PLACES for path in node.path("/").glob(place)]
    for path in (*files, *(node.directory / "kubelet").glob("pki/kubelet-client-*.pem")):
        if not path.is_symlink() and not re.fullmatch(r"(.*-)?ca\.(crt|pem)", path.name):
            _reissue(path, expires)


def _reissue(path: Path, expires: float) -> None:
    def embedded(match: re.Match[str]) -> str:
        return base64.b64encode(_sign(base64.b64decode(match.group()).decode(), expires).encode()).decode()

    text = _EMBEDDED.sub(embedded, path.read_text())
    path.write_text(_PEM.sub(lambda match: _sign(match.group(), expires), text, count=1))


def _sign(pem: str, expires: float) -> str:
    old, end = x509.load_pem_x509_certificate(pem.encode()), datetime.fromtimestamp(expires, UTC)
    builder = x509.CertificateBuilder(
        old.issuer,
        old.subject,
        old.public_key(),
        x509.random_serial_number(),
        end - timedelta(days=365),
        end,
        list(old.extensions),
    )
    return (
        builder.sign(_key_of(old.issuer), hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()
    )


def _key_of(issuer: x509.Name) -> RSAPrivateKey:
    pairs = [(AUTHORITY / "ca.pem", AUTHORITY / "ca-key.pem")]
    for node in Node.existing():
        pairs += [(key.with_suffix(".crt"), key) for key in node.path("/etc/kubernetes/pki").rglob("*ca.key")]
    for certificate, path in pairs:
        if path.exists() and x509.load_pem_x509_certificate(certificate.read_bytes()).subject == issuer:
            key = serialization.load_pem_private_key(path.read_bytes(), None)
            assert isinstance(key, RSAPrivateKey)
            return key
    raise LookupError(f"No node has the key of {issuer}.")
