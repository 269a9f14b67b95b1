"""The key that encrypts stored objects, and what each phase does to the EncryptionConfiguration."""

from __future__ import annotations

import base64
import copy
import json
import secrets
from pathlib import Path
from typing import Any, Mapping

from .._contract import encryption, rotation
from .._contract.encryption import FLAG, IDENTITY
from .._contract.names import APISERVER
from .._contract.observation import Rotatable
from .._contract.yaml import dump_yaml, load_yaml
from .._etcd import stored_keys
from .._kubelet import comments
from .._kubelet.manifest import Manifest
from .._pods import encryption_keys
from .._system.files import read_text, timestamp, write_atomically
from . import staging
from .staging import Material

_NONE_YET = "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresources: []\n"
_SECRETS = "secrets"


class EncryptionKey:
    """It is for all that is encrypted now, and for Secrets."""

    kind = rotation.ENCRYPTION_KEY

    def __init__(self) -> None:
        self._server = Manifest.configured(APISERVER)

    @property
    def server(self) -> Manifest:
        return self._server or Manifest.require(APISERVER)

    @property
    def flag(self) -> str:
        """A new file goes beside the CA's, where it is mounted, backed up and copied to joining nodes."""
        return self.server.flag(FLAG) or str(
            Path(self.server.flag("client-ca-file")).with_name("encryption.yaml")
        )

    def describe(self) -> Rotatable | None:
        if not self._server:
            return None
        rules = encryption_keys.current(self._server)
        if rules is None or self.flag != encryption.own_path(self.flag):
            return Rotatable(
                "its EncryptionConfiguration cannot be read, or reconfigure.yml has not finished it"
            )
        if any(key.startswith("kms:") for keys in rules.values() for key in keys):
            return Rotatable("a KMS provider has its keys, and rotates them itself")
        return Rotatable()

    def make(self) -> Material:
        """For the provider that encrypts Secrets now."""
        provider = encryption.keys_for(encryption_keys.read(self.server), _SECRETS)[0].partition(":")[0]
        provider, name = "secretbox" if provider == IDENTITY else provider, f"key-{timestamp().lower()}"
        key = {"name": name, "secret": base64.b64encode(secrets.token_bytes(32)).decode()}
        return Material(json.dumps({provider: {"keys": [key]}}).encode(), f"{provider}:v1:{name}".encode())

    def obstacle(self) -> str:
        """The proof from etcd that nothing needs another key."""
        rules, new = encryption_keys.read(self.server), staging.read(self.kind).new.decode()
        for resource, examples in stored_keys.in_use(self.server, encryption.resources_of([rules])).items():
            for prefix, example in (
                examples.items() if encryption.prefix_of(rules[resource][0]) == new else ()
            ):
                if prefix != new:
                    return f"{example} in etcd still needs {encryption.describe(prefix)}"
        return ""

    def paths(self) -> list[Path]:
        return [Path(self.server.host_path(self.flag) or self.flag)]

    def apply(self, phase: str, signed: Mapping[str, str]) -> None:
        (path,), new = self.paths(), json.loads(staging.read(self.kind).key)
        text = read_text(path) if self.server.flag(FLAG) else _NONE_YET
        document = load_yaml(text, path)
        if not any(map(_covers_secrets, document["resources"])):
            document["resources"].insert(0, {"resources": [_SECRETS], "providers": [{IDENTITY: {}}]})
        for entry in document["resources"]:
            if entry["providers"][0].get(IDENTITY) is None or _covers_secrets(entry):
                others = [each for each in entry["providers"] if each != new]
                if phase != rotation.ACCEPT:
                    entry["providers"] = [copy.deepcopy(new), *(others if phase == rotation.USE else ())]
                elif others == entry["providers"]:
                    entry["providers"].append(copy.deepcopy(new))
        write_atomically(path, comments.carry_over(text, dump_yaml(document))[0])
        staging.edit_flags(APISERVER, {FLAG: self.flag})


def _covers_secrets(entry: Mapping[str, Any]) -> bool:
    """A wildcard that encrypts nothing is left as it is."""
    is_wildcard = bool({"*.", encryption.ANY} & set(entry["resources"]))
    return _SECRETS in entry["resources"] or (is_wildcard and entry["providers"][0].get(IDENTITY) is None)
