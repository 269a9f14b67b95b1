"""Issuing and renewing certificates with the cluster's own CAs.

openssl makes the keys and the signatures. The signed part is put together here, so that names never
pass through openssl's configuration language, a renewal keeps the subject and extensions byte for
byte, and validity can start in the past, which `openssl x509` cannot do before 3.4.
"""

from __future__ import annotations

import hashlib
import ipaddress
import os
import re
import secrets
import ssl
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, Sequence

from .._contract.errors import QuorateError, Refused
from .._system.command import attempt
from . import der, x509
from .openssl import memory_file, new_key, new_key_like, openssl, public_key, self_signed
from .x509 import Extension

# As kubeadm does, for hosts whose clocks lag a little.
BACKDATE_SECONDS = 300
MAX_DAYS = 365_000

SERVER, CLIENT = der.oid("1.3.6.1.5.5.7.3.1"), der.oid("1.3.6.1.5.5.7.3.2")
_STAND_IN = "quorate stand-in"
_EXTENSION_REQUEST = der.oid("1.2.840.113549.1.9.14")
_REQUESTED = (x509.KEY_USAGE, x509.EXTENDED_KEY_USAGE, x509.BASIC_CONSTRAINTS, x509.ALTERNATIVE_NAMES)
_SHA256_SIGNATURE_BY_KEY_TYPE = {
    der.oid("1.2.840.113549.1.1.1"): der.sequence(der.oid("1.2.840.113549.1.1.11"), der.encode(der.NULL)),
    der.oid("1.2.840.10045.2.1"): der.sequence(der.oid("1.2.840.10045.4.3.2")),
}
_SIGN_AND_ENCIPHER = der.encode(der.BIT_STRING, b"\x05\xa0")
_OF_A_CA = {
    x509.KEY_USAGE: Extension(der.encode(der.BIT_STRING, b"\x02\xa4"), critical=True),
    x509.BASIC_CONSTRAINTS: Extension(der.sequence(der.encode(der.BOOLEAN, b"\xff")), critical=True),
}
_CA_DAYS = 3650
_DNS_NAME = re.compile(r"(\*\.)?([A-Za-z0-9_-]{1,63}\.)*[A-Za-z0-9_-]{1,63}\.?")
_MISTYPED_ADDRESS = re.compile(r"[0-9]+\.[0-9.]*")


def issue(
    ca_cert: str, ca_key: str, common_name: str, names: Sequence[str], days: int = 365, group: str = ""
) -> tuple[bytes, bytes]:
    """A new certificate and its new key, both PEM. With a `group`, for a client alone. Nothing is written."""
    if not common_name:
        raise Refused("A certificate needs a common name. Give one.")
    organization = _attribute(x509.ORGANIZATION, group) if group else b""
    subject = der.sequence(organization, _attribute(x509.COMMON_NAME, common_name))
    extensions = {
        x509.KEY_USAGE: Extension(_SIGN_AND_ENCIPHER, critical=True),
        x509.EXTENDED_KEY_USAGE: Extension(der.sequence(*([] if group else [SERVER]), CLIENT)),
        x509.BASIC_CONSTRAINTS: Extension(der.sequence(), critical=True),
    }
    _add_names(extensions, [], names)
    authority = _Authority(ca_cert, ca_key)
    key = new_key()
    return authority.sign(subject, public_key(key), extensions, days), key


def reissue(
    cert_pem: bytes, ca_cert: str, ca_key: str, add_names: Sequence[str] = (), days: int = 365
) -> bytes:
    """The same certificate with a new validity and serial, and any added names."""
    old = x509.first(cert_pem)
    what = f"The certificate of {old.common_name!r}"
    if old.is_ca:
        raise Refused(f"{what} is a CA's, and only what a CA issued is renewed. Use rotate.yml.")
    authority = _Authority(ca_cert, ca_key)
    if not _has_signed(ca_cert, cert_pem):
        raise Refused(f"{what} was not issued by {ca_cert}. Renew it with the CA that issued it.")
    extensions = dict(old.extensions)
    _add_names(extensions, old.alternative_names, add_names)
    return authority.sign(old.subject, old.public_key, extensions, days)


def transfer(cert_pem: bytes, trusted: str, ca_cert: str, ca_key: str) -> bytes:
    """The same certificate under another CA, if one of those in the file `trusted` has issued it."""
    old = x509.first(cert_pem)
    if old.is_ca or not _has_signed(trusted, cert_pem):
        raise Refused(f"The certificate of {old.common_name!r} was not issued by this CA. Move it away.")
    days = max(365, (old.not_after - old.not_before) // 86400)
    return _Authority(ca_cert, ca_key).sign(old.subject, old.public_key, old.extensions, days)


def extend(ca_cert: str) -> bytes:
    """A root CA's certificate with the same key and name, for another ten years."""
    authority = _Authority(ca_cert, key_of(ca_cert))
    old = authority.certificate
    return authority.sign(old.subject, old.public_key, {**_OF_A_CA, **old.extensions}, _CA_DAYS)


def successor(ca_cert: str, name: str) -> tuple[bytes, bytes, bytes]:
    """A new root CA's key and certificate, and a link by which those who trust only the old one accept it."""
    key = new_key_like(Path(key_of(ca_cert)).read_bytes())
    public = public_key(key)
    identifier = der.encode(der.OCTET_STRING, hashlib.sha256(public).digest()[:20])
    extensions = {**_OF_A_CA, x509.SUBJECT_KEY_ID: Extension(identifier)}
    with memory_file(key) as key_file, memory_file(self_signed(key_file, name)) as stand_in:
        own = _Authority(stand_in, key_file)
        own.certificate.extensions.update(extensions)
        root, link = (
            each.sign(own.certificate.subject, public, extensions, _CA_DAYS)
            for each in (own, _Authority(ca_cert, key_of(ca_cert)))
        )
    return key, root, link


def _has_signed(trusted: str, cert_pem: bytes) -> bool:
    """The name alone proves nothing: a worker could make up a certificate that it wants signed."""
    trust = ("-no_check_time", "-partial_chain", "-no-CApath", "-CAfile", trusted)
    return not attempt("openssl", "verify", *trust, stdin=cert_pem).returncode


def request(cert_pem: bytes, key_pem: bytes, add_names: Sequence[str] = ()) -> str:
    """A signing request for the same subject, key, usages and names, and any added names."""
    old = x509.first(cert_pem)
    extensions = {key: each for key, each in old.extensions.items() if key in _REQUESTED}
    _add_names(extensions, old.alternative_names, add_names)
    listed = der.sequence(*(_extension(key, each) for key, each in extensions.items()))
    attributes = der.encode(0xA0, der.sequence(_EXTENSION_REQUEST, der.encode(der.SET, listed)))
    signed = der.sequence(der.integer(0), old.subject, old.public_key, attributes)
    algorithm = _algorithm_for(old.public_key, f"The key of {old.common_name!r}")
    with memory_file(key_pem) as key:
        signature = openssl("dgst", "-sha256", "-binary", "-sign", key, stdin=signed)
    whole = der.sequence(signed, algorithm, der.encode(der.BIT_STRING, b"\0", signature))
    return ssl.DER_cert_to_PEM_cert(whole).replace("CERTIFICATE-", "CERTIFICATE REQUEST-")


@contextmanager
def signer(ca: str) -> Iterator[tuple[str, str]]:
    """The files of this CA or, where its key is not here, of a throw-away stand-in that nobody trusts.

    What a stand-in issues has the right subject, names and key, and is then signed anew by the external CA.
    """
    if os.path.exists(key_of(ca)):
        yield ca, key_of(ca)
        return
    with memory_file(new_key()) as key, memory_file(self_signed(key, _STAND_IN)) as certificate:
        yield certificate, key


def is_provisional(cert_pem: bytes) -> bool:
    return _STAND_IN.encode() in x509.first(cert_pem).issuer


def _algorithm_for(public: bytes, what: str) -> bytes:
    key_type = der.decode(public).children[0].children[0].encoded
    if key_type not in _SHA256_SIGNATURE_BY_KEY_TYPE:
        raise Refused(f"{what} is neither RSA nor ECDSA. Issue the certificates by hand.")
    return _SHA256_SIGNATURE_BY_KEY_TYPE[key_type]


class _Authority:
    """A CA whose key is at hand, and whose signature would be trusted today."""

    def __init__(self, cert: str, key: str) -> None:
        if not Path(cert).is_file():
            raise Refused(f"The CA certificate {cert} is missing. Copy it from another node.")
        if not Path(key).is_file():
            raise Refused(
                f"The CA key {key} is missing, so this cluster seems to use an external CA. Have that CA "
                "issue the certificates and put them in place, or put the key there for this run."
            )
        self._key = key
        public = _public_half(Path(key).read_bytes(), f"The CA key {key}")
        matching = [c for c in x509.read_all(Path(cert).read_bytes(), cert) if c.public_key == public]
        if not matching:
            raise Refused(f"The CA key {key} does not belong to {cert}. Restore the matching pair.")
        self.certificate = max(matching, key=lambda each: each.not_after)
        # A version 1 root has no extensions with which to say that it is one.
        if self.certificate.extensions and not self.certificate.is_ca:
            raise Refused(f"{cert} is not a CA's certificate. Name the CA's files.")
        if self.certificate.not_after < time.time():
            raise Refused(f"The CA {cert} has expired, so nothing it signs is trusted. Renew the CA first.")
        self._algorithm = _algorithm_for(public, f"The CA key {key}")

    def sign(self, subject: bytes, public: bytes, extensions: dict[bytes, Extension], days: int) -> bytes:
        if not 1 <= days <= MAX_DAYS:
            raise Refused(f"A certificate cannot last {days} days. Choose from 1 to {MAX_DAYS}.")
        extensions = {key: each for key, each in extensions.items() if key != x509.AUTHORITY_KEY_ID}
        key_id = self.certificate.extensions.get(x509.SUBJECT_KEY_ID)
        if key_id:
            identifier = der.encode(0x80, der.decode(key_id.value).body)
            extensions[x509.AUTHORITY_KEY_ID] = Extension(der.sequence(identifier))
        listed = [_extension(key, each) for key, each in extensions.items()]
        now = int(time.time())
        signed = der.sequence(
            der.encode(x509.VERSION_TAG, der.integer(2)),
            der.integer(secrets.randbits(127) + 1),
            self._algorithm,
            self.certificate.subject,
            der.sequence(der.moment(now - BACKDATE_SECONDS), der.moment(now + days * 86400)),
            subject,
            public,
            der.encode(x509.EXTENSIONS_TAG, der.sequence(*listed)) if listed else b"",
        )
        signature = openssl("dgst", "-sha256", "-binary", "-sign", self._key, stdin=signed)
        bits = der.encode(der.BIT_STRING, b"\0", signature)
        return ssl.DER_cert_to_PEM_cert(der.sequence(signed, self._algorithm, bits)).encode()


def _public_half(key_pem: bytes, what: str) -> bytes:
    try:
        return public_key(key_pem)
    except QuorateError as error:
        if "rc" not in error.details:
            raise
        raise Refused(f"{what} is damaged or encrypted. Provide it as an unencrypted PEM key.") from None


def _attribute(key: bytes, text: str) -> bytes:
    return der.encode(der.SET, der.sequence(key, der.encode(der.UTF8_STRING, text.encode())))


def _extension(key: bytes, extension: Extension) -> bytes:
    critical = der.encode(der.BOOLEAN, b"\xff") if extension.critical else b""
    return der.sequence(key, critical, der.encode(der.OCTET_STRING, extension.value))


def _add_names(extensions: dict[bytes, Extension], present: list[der.Value], names: Sequence[str]) -> None:
    def identity(name: der.Value) -> der.Value:
        return der.Value(name.tag, name.body.lower()) if name.tag == x509.DNS_TAG else name

    merged = list(present)
    for name in map(_alternative_name, names):
        if identity(name) not in map(identity, merged):
            merged.append(name)
    if merged:
        old = extensions.get(x509.ALTERNATIVE_NAMES, Extension(b""))
        value = der.sequence(*(name.encoded for name in merged))
        extensions[x509.ALTERNATIVE_NAMES] = Extension(value, old.critical)


def _alternative_name(name: str) -> der.Value:
    try:
        return der.Value(x509.ADDRESS_TAG, ipaddress.ip_address(name).packed)
    except ValueError:
        if len(name) > 253 or not _DNS_NAME.fullmatch(name) or _MISTYPED_ADDRESS.fullmatch(name):
            raise Refused(
                f"{name!r} is neither an IP address nor a DNS name, so no certificate can carry it. "
                "Give it in ASCII, without scheme, port or brackets."
            ) from None
        return der.Value(x509.DNS_TAG, name.encode())


def key_of(ca: str) -> str:
    """Where the key lies beside a CA's certificate, in Kubespray's naming or in kubeadm's."""
    stem, extension = os.path.splitext(ca)
    return f"{stem}-key.pem" if extension == ".pem" else f"{stem}.key"
