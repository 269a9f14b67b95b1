"""What this host's kubelet is told, by its flags and its files."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from .. import _envfile, _flags
from .._files import read_text
from .._yaml import load_yaml
from . import process

DIRECTORY = Path("/var/lib/kubelet")
# kubeadm writes these two. A kubelet that another tool has set up may read neither.
KUBEADM_CONFIGURATION = DIRECTORY / "config.yaml"
_KUBEADM_FLAGS = DIRECTORY / "kubeadm-flags.env"
DEFAULT_RUNTIME = "unix:///run/containerd/containerd.sock"


def flags() -> _flags.Flags:
    """Those of its process or, without one, those that kubeadm gave it."""
    for kubelet in process.find("kubelet"):
        return _flags.parse(kubelet.argv)
    variables = _envfile.parse(read_text(_KUBEADM_FLAGS)) if _KUBEADM_FLAGS.exists() else {}
    return _flags.parse(variables.get("KUBELET_KUBEADM_ARGS", "").split())


def runtime_endpoint() -> str:
    """Its CRI socket. Empty on a host whose kubelet has never been configured."""
    given = flags()
    configuration = _configuration(given)
    found = _flags.last(given, "container-runtime-endpoint") or configuration.get("containerRuntimeEndpoint")
    return str(found or (DEFAULT_RUNTIME if configuration else ""))


def kubeadm_configuration() -> str | None:
    """The text of the file that an upgrade writes anew, if the kubelet reads it."""
    reads = Path(_flags.last(flags(), "config", str(KUBEADM_CONFIGURATION))) == KUBEADM_CONFIGURATION
    return shareable(read_text(KUBEADM_CONFIGURATION)) if reads and KUBEADM_CONFIGURATION.exists() else None


def shareable(text: str) -> str:
    """A kubelet's configuration without the value of the one field that may hold a token."""
    return re.sub(r"(?ms)^staticPodURLHeader:.*?(?=^\w|\Z)", "staticPodURLHeader: hidden\n", text)


def _configuration(given: _flags.Flags) -> dict[str, Any]:
    drop_ins = _flags.last(given, "config-dir")
    files = [Path(_flags.last(given, "config", str(KUBEADM_CONFIGURATION)))]
    files += sorted(Path(drop_ins).rglob("*.conf")) if drop_ins else []
    documents = [load_yaml(read_text(path), path) for path in files if path.exists()]
    return {key: value for each in documents if isinstance(each, dict) for key, value in each.items()}
