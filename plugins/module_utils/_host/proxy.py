"""The list of API servers in an nginx or haproxy that a node runs for itself on loopback."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path
from typing import Any, Iterator

from .._addresses import host_of, is_loopback, port_of
from .._errors import QuorateError
from .._files import read_text
from .._pods.manifest import MANIFEST_DIR, Manifest

# By the name of Kubespray's static pod: where its container has the file, and where a package puts it.
_FILES = {
    "nginx-proxy": ("/etc/nginx/nginx.conf", "nginx/nginx.conf"),
    "haproxy": ("/usr/local/etc/haproxy/haproxy.cfg", "haproxy/haproxy.cfg"),
}
_SECTION = re.compile(r"(?m)^(?=\s*(?:global|defaults|frontend|backend|listen)\b)")


def find(server: str, manifest_dir: Path = MANIFEST_DIR, etc: Path = Path("/etc")) -> dict[str, Any] | None:
    """The file and the servers of the proxy that answers at this URL, if it can be told."""
    if not is_loopback(host_of(server)):
        return None
    for pod, path in _candidates(manifest_dir, etc):
        with contextlib.suppress(OSError, QuorateError):
            text = re.sub(r"#.*", "", read_text(path))
            servers = (_haproxy if pod == "haproxy" else _nginx)(text, port_of(server, 443))
            if servers:
                return {"path": str(path), "servers": sorted(set(map(host_of, servers)))}
    return None


def _candidates(manifest_dir: Path, etc: Path) -> Iterator[tuple[str, Path]]:
    """A static pod's file first: Kubespray leaves the other proxy's file behind when it switches."""
    for pod, (inside, _packaged) in _FILES.items():
        with contextlib.suppress(OSError, QuorateError):
            manifest = Manifest.read(pod, manifest_dir / f"{pod}.yml")
            mounted = manifest and manifest.host_path(inside)
            if mounted:
                yield pod, Path(mounted)
    for pod, (_inside, packaged) in _FILES.items():
        yield pod, etc / packaged


def _nginx(text: str, port: int) -> list[str]:
    for block in re.findall(r"\bserver\s*\{([^{}]*)\}", text):
        target = re.search(r"\bproxy_pass\s+([^\s;]+)", block)
        if target and re.search(rf"\blisten\s+(\S*:)?{port}[\s;]", block):
            upstream = re.search(rf"\bupstream\s+{re.escape(target.group(1))}\s*\{{([^{{}}]*)\}}", text)
            if not upstream:
                return [target.group(1)] if ":" in target.group(1) else []
            entries = re.findall(r"\bserver\s+([^;]+);", upstream.group(1))
            return [words[0] for words in map(str.split, entries) if words and "down" not in words[1:]]
    return []


def _haproxy(text: str, port: int) -> list[str]:
    sections = [[line.split() for line in part.splitlines() if line.strip()] for part in _SECTION.split(text)]
    for section in sections:
        binds = [each for words in section if words[0] == "bind" for each in "".join(words[1:2]).split(",")]
        if any(each.endswith(f":{port}") for each in binds):
            backends = [["backend", *words[1:]] for words in section if words[0] == "default_backend"]
            lines = [
                *section,
                *(words for each in sections if each and each[0] in backends for words in each),
            ]
            return [w[2] for w in lines if w[0] == "server" and len(w) > 2 and "disabled" not in w[3:]]
    return []
