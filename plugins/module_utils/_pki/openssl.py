"""Running the node's openssl (1.1.1 or 3.x) so that keys stay in memory."""

from __future__ import annotations

import re
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from .._system import lock as _lock
from .._system.command import run_bytes


def openssl(*arguments: str | Path, stdin: bytes = b"") -> bytes:
    return run_bytes("openssl", *map(str, arguments), stdin=stdin)


def new_key() -> bytes:
    return openssl("genpkey", "-algorithm", "RSA", "-pkeyopt", "rsa_keygen_bits:2048")


def new_key_like(key_pem: bytes) -> bytes:
    """Of the same algorithm and size."""
    described = openssl("pkey", "-passin", "pass:", "-noout", "-text_pub", stdin=key_pem).decode()
    curve, bits = re.search(r"ASN1 OID: (\S+)", described), re.search(r"\((\d+) bit", described)
    if curve:
        return openssl("ecparam", "-genkey", "-noout", "-name", curve[1])
    size = max(2048, int(bits[1]) if bits else 0)
    return openssl("genpkey", "-algorithm", "RSA", "-pkeyopt", f"rsa_keygen_bits:{size}")


def public_key(key_pem: bytes) -> bytes:
    """The public half, in DER as a certificate holds it. An encrypted key fails, and does not prompt."""
    return openssl("pkey", "-passin", "pass:", "-pubout", "-outform", "DER", stdin=key_pem)


@contextmanager
def memory_file(content: bytes) -> Iterator[str]:
    """The path of a short-lived 0600 file, for an input that openssl cannot take on stdin."""
    with tempfile.NamedTemporaryFile(prefix="openssl-", dir=_lock.memory()) as file:
        file.write(content)
        file.flush()
        yield file.name


def self_signed(key_file: str, name: str) -> bytes:
    """A CA's certificate for that key, which lasts 30 days."""
    with memory_file(
        f"[req]\nprompt = no\ndistinguished_name = name\n[name]\nCN = {name}\n".encode()
    ) as request:
        is_ca = ("-addext", "basicConstraints=critical,CA:TRUE")
        return openssl("req", "-new", "-x509", "-key", key_file, "-config", request, *is_ca)
