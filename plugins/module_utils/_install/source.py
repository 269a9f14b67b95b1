"""The user's choice of where binaries come from."""

from __future__ import annotations

import platform
import re
from typing import Mapping

from .._contract import operations as ops
from .._contract.errors import Refused
from .._contract.names import METHODS

WITHOUT_PACKAGES = (
    "quorate_install_method to url (with quorate_install_checksums, and quorate_install_urls for a "
    "mirror) or to directory (with quorate_install_directory)"
)

_KUBERNETES_URL = "https://dl.k8s.io/release/v{version}/bin/linux/{arch}/"
_ETCD_URL = "https://github.com/etcd-io/etcd/releases/download/v{version}/etcd-v{version}-linux-{arch}.tar.gz"
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "armv7l": "arm"}


class Source:
    def __init__(self, settings: ops.Origin) -> None:
        self.method: str = settings.get("method") or "auto"
        if self.method not in METHODS:
            raise Refused(f"quorate_install_method is {self.method!r}. Choose one of {', '.join(METHODS)}.")
        self.repository: str = (settings.get("repository") or "").strip()
        self._urls: Mapping[str, str] = settings.get("urls") or {}
        self._checksums: Mapping[str, str] = settings.get("checksums") or {}

    def url(self, program: str, version: str) -> str:
        template = self._urls.get(program) or (_ETCD_URL if program == "etcd" else _KUBERNETES_URL + program)
        return template.replace("{version}", version).replace("{arch}", _architecture())

    def sha256(self, program: str, version: str) -> str | None:
        name = f"{program}-{version}"
        checksum = self._checksums.get(f"{name}-{_architecture()}") or self._checksums.get(name)
        if not checksum:
            return None
        found = re.fullmatch(r"sha256:([0-9a-f]{64})", str(checksum).strip().lower())
        if not found:
            raise Refused(
                f"The checksum of {program}-{version} in quorate_install_checksums is malformed. "
                "Write sha256: and 64 hexadecimal digits."
            )
        return found.group(1)


def _architecture() -> str:
    return _ARCHITECTURES.get(platform.machine(), platform.machine())


def redact(text: str) -> str:
    """The text without the user names, passwords and queries of its URLs."""
    return re.sub(r"(://[^\s?]*)\?\S*", r"\1", re.sub(r"://\S*@", "://", text))
