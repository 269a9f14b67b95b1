"""The kubeconfig files on a node."""

from __future__ import annotations

import base64
import os
from pathlib import Path
from typing import Any

from .._contract.errors import Refused
from .._contract.yaml import dump_yaml, load_yaml
from .._kubelet.manifest import KUBERNETES_DIR
from .._system.files import read_bytes, read_text, write_atomically
from .._system.https import Tls

ADMIN = KUBERNETES_DIR / "admin.conf"
KUBELET = KUBERNETES_DIR / "kubelet.conf"
NAMES = ("admin.conf", "super-admin.conf", "kubelet.conf", "controller-manager.conf", "scheduler.conf")


class Kubeconfig:
    """The cluster and the user of a file's current context."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.exists():
            raise Refused(f"{path} is missing. Run this on a kubeadm control-plane node, as root.")
        self.content = load_yaml(read_text(path), path)
        try:
            context = self._named("context", self.content["current-context"])
            self.cluster = self._named("cluster", context["cluster"])
            self.user = self._named("user", context["user"])
        except (KeyError, TypeError):
            raise Refused(f"{path} has no complete current context. Repair it.") from None

    @classmethod
    def present(cls) -> list[Kubeconfig]:
        return [cls(KUBERNETES_DIR / name) for name in NAMES if (KUBERNETES_DIR / name).exists()]

    @property
    def server(self) -> str:
        return str(self.cluster.get("server", ""))

    def pem(self, field: str) -> bytes:
        """`certificate-authority`, `client-certificate` or `client-key`, embedded or from its file."""
        section = self.cluster if field == "certificate-authority" else self.user
        if section.get(f"{field}-data"):
            return base64.b64decode(section[f"{field}-data"])
        if section.get(field):
            return read_bytes(Path(self.path.parent, section[field]))
        raise Refused(f"{self.path} has no {field}. Only client certificates are supported.")

    def tls(self) -> Tls:
        return Tls(
            *(_in_memory(self.pem(f)) for f in ("certificate-authority", "client-certificate", "client-key"))
        )

    def save(self) -> None:
        write_atomically(self.path, dump_yaml(self.content))

    def _named(self, kind: str, name: str) -> dict[str, Any]:
        entries: dict[str, dict[str, Any]] = {
            entry["name"]: entry[kind] for entry in self.content[f"{kind}s"]
        }
        return entries[name]


def _in_memory(content: bytes) -> str:
    """A path for the TLS library, which reads only files. The key touches no disk."""
    handle = os.memfd_create("quorate")
    os.write(handle, content)
    return f"/proc/self/fd/{handle}"
