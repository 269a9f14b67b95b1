"""The key that signs service account tokens, and what each phase does to its files."""

from __future__ import annotations

import base64
import hashlib
import re
from pathlib import Path
from typing import Mapping

from .._contract import rotation
from .._contract.names import APISERVER
from .._contract.observation import Rotatable
from .._kubelet.manifest import Manifest
from .._pki.openssl import new_key_like, openssl, public_key
from .._system.files import read_bytes, write_atomically
from . import staging
from .staging import Material

_PUBLIC_KEY = re.compile(
    rb"-----BEGIN (?:RSA )?PUBLIC KEY-----.*?-----END (?:RSA )?PUBLIC KEY-----", re.DOTALL
)


class TokenKey:
    kind = rotation.SERVICE_ACCOUNT_KEY

    def __init__(self) -> None:
        server, manager = Manifest.configured(APISERVER), Manifest.configured("kube-controller-manager")
        self._server = server
        self._signer = Path(server.file_of("service-account-signing-key-file") if server else "")
        self._verifier = Path(server.file_of("service-account-key-file") if server else "")
        self._managers = Path(
            (manager and manager.file_of("service-account-private-key-file")) or self._signer
        )

    def describe(self) -> Rotatable | None:
        if not self._server:
            return None
        if not self._signer.is_file() or self._managers != self._signer:
            return Rotatable("the API server and the controller manager do not sign with one key file")
        held = _PUBLIC_KEY.findall(read_bytes(self._verifier)) if self._verifier.is_file() else []
        if _identity(_public(read_bytes(self._signer))) not in map(_identity, held):
            return Rotatable(f"{self._verifier} does not hold the signing key's public half as PEM")
        return Rotatable()

    def make(self) -> Material:
        old = read_bytes(self._signer)
        key = new_key_like(old)
        return Material(key, _public(key), _public(old))

    def obstacle(self) -> str:
        return ""

    def paths(self) -> list[Path]:
        return [self._signer, self._verifier]

    def apply(self, phase: str, signed: Mapping[str, str]) -> None:
        material, blocks = staging.read(self.kind), _PUBLIC_KEY.findall(read_bytes(self._verifier))
        write_atomically(self._verifier, staging.arranged(blocks, material, phase, _identity))
        if phase == rotation.USE:
            write_atomically(self._signer, material.key)

    def key_id(self) -> str:
        """As a token's header has it."""
        digest = hashlib.sha256(public_key(read_bytes(self._signer))).digest()
        return base64.urlsafe_b64encode(digest).decode().rstrip("=")


def _public(key: bytes) -> bytes:
    return openssl("pkey", "-passin", "pass:", "-pubout", stdin=key)


def _identity(block: bytes) -> bytes:
    return b"".join(block.split())
