"""Files travel from node to node through the controller, which sees only ciphertext.

The receiver makes a throw-away key in memory and hands out its certificate. The source node encrypts to it
with CMS (RSA-OAEP, AES-256). This hides the files from logs and disks; it does not prove who sent
them, which rests on the controller's SSH connections.
"""

from __future__ import annotations

import base64
import contextlib
import hashlib
import json
import os
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Iterable

from .._contract.errors import QuorateError, Refused
from .._system import lock as _lock
from .._system.entries import Entry, collect, place
from . import x509
from .openssl import memory_file, new_key, openssl, self_signed

__all__ = ["Entry", "collect", "forget", "place", "recipient", "seal", "unseal"]

_DIGEST_BYTES = hashlib.sha256().digest_size


def recipient() -> str:
    """The certificate to seal to. It stays the same until `forget` or a reboot."""
    if not _identity().exists():
        key = new_key()
        with memory_file(key) as key_file:
            certificate = self_signed(key_file, "quorate recipient")
        # Of two callers at once, the first wins and both return its certificate.
        with memory_file(key + certificate) as both, contextlib.suppress(FileExistsError):
            os.link(both, _identity())
    text = _identity().read_text()
    return text[text.index("-----BEGIN CERTIFICATE-----") :]


def forget() -> None:
    """Remove the throw-away key. What was sealed to it can never be read again."""
    _identity().unlink(missing_ok=True)


def seal(entries: Iterable[Entry], recipient_pem: str) -> str:
    """One line of base64 that only the recipient can read."""
    x509.read_all(recipient_pem, "The recipient's certificate")
    records = [{**asdict(entry), "content": base64.b64encode(entry.content).decode()} for entry in entries]
    payload = zlib.compress(json.dumps(records).encode(), 1)
    with memory_file(recipient_pem.encode()) as certificate:
        sealed = openssl(
            *("cms", "-encrypt", "-binary", "-aes256", "-outform", "DER"),
            *("-recip", certificate, "-keyopt", "rsa_padding_mode:oaep"),
            # openssl 1.1.1 has no authenticated cipher for CMS, so a digest reveals damage.
            stdin=hashlib.sha256(payload).digest() + payload,
        )
    return base64.b64encode(sealed).decode()


def unseal(sealed: str) -> list[Entry]:
    if not _identity().exists():
        raise Refused("This host has no key for the sealed files. It may have rebooted. Run again.")
    unreadable = Refused("The sealed files are damaged, or were sealed for another recipient. Run again.")
    try:
        opened = openssl(
            *("cms", "-decrypt", "-binary", "-inform", "DER", "-recip", _identity(), "-inkey", _identity()),
            stdin=base64.b64decode(sealed),
        )
    except ValueError:
        raise unreadable from None
    except QuorateError as error:
        if "rc" not in error.details:
            raise
        raise unreadable from None
    digest, payload = opened[:_DIGEST_BYTES], opened[_DIGEST_BYTES:]
    if hashlib.sha256(payload).digest() != digest:
        raise unreadable
    records = json.loads(zlib.decompress(payload))
    return [Entry(**{**record, "content": base64.b64decode(record["content"])}) for record in records]


def _identity() -> Path:
    return _lock.DIRECTORY / "recipient.pem"
