"""Reading certificates without starting a program. Signatures are not checked here."""

from __future__ import annotations

import base64
import hashlib
import ipaddress
import re
from typing import NamedTuple

from .._contract.errors import Refused
from . import der

COMMON_NAME = der.oid("2.5.4.3")
ORGANIZATION = der.oid("2.5.4.10")
SUBJECT_KEY_ID = der.oid("2.5.29.14")
KEY_USAGE = der.oid("2.5.29.15")
ALTERNATIVE_NAMES = der.oid("2.5.29.17")
BASIC_CONSTRAINTS = der.oid("2.5.29.19")
AUTHORITY_KEY_ID = der.oid("2.5.29.35")
EXTENDED_KEY_USAGE = der.oid("2.5.29.37")
VERSION_TAG, EXTENSIONS_TAG, DNS_TAG, ADDRESS_TAG = 0xA0, 0xA3, 0x82, 0x87

_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----([^-]*)-----END CERTIFICATE-----")


class Extension(NamedTuple):
    value: bytes
    critical: bool = False


class Certificate:
    """One certificate. `issuer`, `subject`, `public_key` and the extensions' keys are DER."""

    def __init__(self, encoded: bytes) -> None:
        signed, _algorithm, _signature = der.decode(encoded).children
        fields = [field for field in signed.children if field.tag != VERSION_TAG]
        serial, _algorithm, issuer, validity, subject, public_key, *optional = fields
        self.serial = int.from_bytes(serial.body, "big", signed=True)
        self.issuer, self.subject, self.public_key = issuer.encoded, subject.encoded, public_key.encoded
        self.not_before, self.not_after = (moment.epoch for moment in validity.children)

        attributes = [pair.children for group in subject.children for pair in group.children]
        self.organizations = [value.text for key, value in attributes if key.encoded == ORGANIZATION]
        # Of several, Go takes the last, and so do etcd and Kubernetes.
        self.common_name = ["", *(value.text for key, value in attributes if key.encoded == COMMON_NAME)][-1]

        self.extensions: dict[bytes, Extension] = {}
        for field in optional:
            if field.tag == EXTENSIONS_TAG:
                for extension in der.decode(field.body).children:
                    key, *critical, value = extension.children
                    self.extensions[key.encoded] = Extension(value.body, _is_true(critical))
        self.is_ca = _is_true(self._items(BASIC_CONSTRAINTS))
        self.forbids_intermediates = any(each.body == b"\0" for each in self._items(BASIC_CONSTRAINTS)[1:])
        self.alternative_names = self._items(ALTERNATIVE_NAMES)
        self.names = [
            name.text if name.tag == DNS_TAG else str(ipaddress.ip_address(name.body))
            for name in self.alternative_names
            if name.tag in (DNS_TAG, ADDRESS_TAG)
        ]

    @property
    def key_digest(self) -> str:
        return hashlib.sha256(self.public_key).hexdigest()[:16]

    def _items(self, key: bytes) -> list[der.Value]:
        return der.decode(self.extensions[key].value).children if key in self.extensions else []


def _is_true(values: list[der.Value]) -> bool:
    return any(value.tag == der.BOOLEAN and any(value.body) for value in values)


def read_all(pem: bytes | str, source: object = "The certificate") -> list[Certificate]:
    """The certificates in PEM text, at least one. Keys and comments between them are passed over."""
    blocks = _PEM.findall(pem.encode() if isinstance(pem, str) else pem)
    try:
        certificates = [Certificate(base64.b64decode(block)) for block in blocks]
    except ValueError:
        certificates = []
    if not certificates:
        raise Refused(f"{source} is damaged, or is not a PEM certificate. Restore it from a backup.")
    return certificates


def first(pem: bytes | str) -> Certificate:
    return read_all(pem)[0]
