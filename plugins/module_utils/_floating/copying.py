"""A source node's kube-vip, or keepalived and haproxy, adapted to a joining node. Only static pods are."""

from __future__ import annotations

import re
import socket
from pathlib import Path
from typing import Any, Mapping

from .._contract.addresses import substitute
from .._contract.errors import Refused
from .._contract.yaml import load_yaml
from .._kubelet import manifest
from .._system import interfaces
from .._system.files import keep_copy, read_text, write_atomically
from . import keepalived, managers


def bundle(address: str, node_name: str) -> dict[str, Any]:
    manages = any(each.pod for each in managers.find(node_name))
    pods = managers.pods(manifest.MANIFEST_DIR, managers.RELEASED_DIR) if manages else []
    return {
        "own": [address, node_name, interfaces.addresses().get(address, "")],
        "pods": {
            pod.path.name: {
                "program": pod.program,
                "text": read_text(pod.path),
                "files": {str(path): [read_text(path), path.stat().st_mode & 0o777] for path in pod.files},
            }
            for pod in pods
        },
    }


def equip(given: Mapping[str, Any], address: str, node_name: str) -> None:
    """The manifests wait until the node serves. One that the host has already is kept."""
    own = [address, node_name, interfaces.addresses().get(address, "")]
    replacements = {old: new for old, new in zip(given["own"], own) if old and new}
    present = {pod.program for pod in managers.pods(manifest.MANIFEST_DIR)}
    for name, pod in given["pods"].items():
        if pod["program"] in present:
            continue
        # Only the node that made the cluster has super-admin.conf.
        text = substitute(pod["text"], replacements).replace("/super-admin.conf", "/admin.conf")
        copy = managers.Pod(managers.NEW_DIR / name, name, load_yaml(text, name))
        named = [copy.settings.get(each, "") for each in ("vip_interface", "interface")]
        for path, (content, mode) in pod["files"].items():
            content = _adapted(pod["program"], content, replacements, given["own"][0])
            named += keepalived.interfaces(content) if path.endswith(".conf") else []
            keep_copy(Path(path))
            write_atomically(Path(path), content, mode)
        for interface in filter(None, named):
            if interface not in dict(socket.if_nameindex()).values():
                raise Refused(
                    f"{pod['program']} uses the interface {interface}, which this host lacks. Give it one of "
                    f"that name, or a manifest of its own in {manifest.MANIFEST_DIR}."
                )
        write_atomically(copy.path, text)


def _adapted(program: str, text: str, replacements: Mapping[str, str], source: str) -> str:
    if program == managers.HAPROXY:
        # Elsewhere in that file, the source node is one of the backends.
        return re.sub(r"(?m)^[ \t]*bind\b.*", lambda line: substitute(line[0], replacements), text)
    return keepalived.with_peers(
        keepalived.as_backup(substitute(text, replacements)), [source], [replacements[source]]
    )
