"""Giving the API servers the encryption keys of a backup, to read with."""

from __future__ import annotations

import json
import tarfile
from pathlib import Path
from typing import Sequence

from .._backup import backup
from .._contract import encryption, operations as ops
from .._contract.names import APISERVER
from .._contract.yaml import dump_yaml
from .._kubelet import comments
from .._kubelet.manifest import Manifest
from .._pki import sealing
from .._system.entries import Entry
from .._system.files import keep_copy, read_text, write_atomically
from . import restorable


@ops.handles(ops.BundleBackupKeys)
def bundle(recipient: str, path: str) -> ops.Result:
    with tarfile.open(Path(path, backup.ARCHIVE)) as archive:
        text = restorable.encryption_configuration(archive)
    return {"changed": False, "sealed": sealing.seal([Entry.file("/keys", text.encode())], recipient)}


@ops.handles(ops.AdoptKeys)
def adopt(sealed: Sequence[str]) -> ops.Result:
    """The key that writes stays the same."""
    ((older,),) = map(sealing.unseal, sealed)
    sealing.forget()
    server = Manifest.configured(APISERVER) or Manifest.require(APISERVER)
    path = Path(server.file_of(encryption.FLAG))
    text = read_text(path)
    wanted = encryption.with_readers(text, path, older.content.decode())
    keep_copy(path)
    # Through JSON, so that no YAML alias stands for a key that is listed twice.
    write_atomically(path, comments.carry_over(text, dump_yaml(json.loads(json.dumps(wanted))))[0])
    return {"changed": True}
