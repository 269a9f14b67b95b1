"""What this host's kubelet is told, by its flags and its files."""

from __future__ import annotations

import hashlib
import json
import math
import re
import time
from pathlib import Path
from typing import Any, Sequence

from .._contract import flags as _flags
from .._contract.names import SECRET_FIELD
from .._contract.yaml import load_documents, load_yaml
from .._system import envfile, process, units
from .._system.files import read_text, write_atomically

DIRECTORY = Path("/var/lib/kubelet")
# kubeadm writes these two. A kubelet that another tool has set up may read neither.
KUBEADM_CONFIGURATION = DIRECTORY / "config.yaml"
KUBEADM_FLAGS = DIRECTORY / "kubeadm-flags.env"
_VARIABLE = "KUBELET_KUBEADM_ARGS"
DEFAULT_RUNTIME = "unix:///run/containerd/containerd.sock"


def flags() -> _flags.Flags:
    """Those of its process or, without one, those that kubeadm gave it."""
    for kubelet in process.find("kubelet"):
        return _flags.parse(kubelet.argv)
    return _flags.parse(_kubeadm_arguments())


def only_from_kubeadm() -> list[str]:
    """The names of the flags that it has from kubeadm's file, and from nowhere else.

    An upgrade rewrites that file well before the kubelet restarts, and may take flags out of it.
    """
    running, written = flags(), _flags.parse(_kubeadm_arguments())
    names = [name for name, values in written.items() if running.get(name) == values]
    age = time.time() - KUBEADM_FLAGS.stat().st_mtime if KUBEADM_FLAGS.exists() else math.inf
    if any(age < each.age for each in process.find("kubelet")):
        unit = units.text_of("kubelet")
        files = set(map(Path, re.findall(r"(?m)^[ \t]*EnvironmentFile[ \t]*=[ \t]*-?(\S+)", unit)))
        others = "\n".join([unit, *(read_text(path) for path in files - {KUBEADM_FLAGS} if path.exists())])
        names += [
            name for name in running if not re.search(rf"(?m)^[^#\n]*--{re.escape(name)}(?![\w-])", others)
        ]
    return list(dict.fromkeys(names))


def remove_kubeadm_flags(names: Sequence[str]) -> None:
    before = _kubeadm_arguments()
    after = _flags.edit(before, dict.fromkeys(names))
    if after != before:
        write_atomically(KUBEADM_FLAGS, envfile.edit(read_text(KUBEADM_FLAGS), {_VARIABLE: " ".join(after)}))


def _kubeadm_arguments() -> list[str]:
    variables = envfile.parse(read_text(KUBEADM_FLAGS)) if KUBEADM_FLAGS.exists() else {}
    return variables.get(_VARIABLE, "").split()


def runtime_endpoint() -> str:
    """Its CRI socket. Empty on a host whose kubelet has never been configured."""
    given = flags()
    configuration = _configuration(given)
    found = _flags.last(given, "container-runtime-endpoint") or configuration.get("containerRuntimeEndpoint")
    return str(found or (DEFAULT_RUNTIME if configuration else ""))


def root() -> Path:
    return Path(_flags.last(flags(), "root-dir", str(DIRECTORY)))


def pod_logs() -> Path:
    return Path(_configuration(flags()).get("podLogsDir") or "/var/log/pods")


def files() -> list[Path]:
    """Its configuration file, and then its drop-ins."""
    return _files(flags())


def client_ca() -> str:
    given = flags()
    x509 = (_configuration(given).get("authentication") or {}).get("x509") or {}
    return _flags.last(given, "client-ca-file") or str(x509.get("clientCAFile") or "")


def kubeadm_configuration() -> str | None:
    """The text of the file that an upgrade writes anew, if the kubelet reads it."""
    reads = Path(_flags.last(flags(), "config", str(KUBEADM_CONFIGURATION))) == KUBEADM_CONFIGURATION
    if not reads or not KUBEADM_CONFIGURATION.exists():
        return None
    return shareable(read_text(KUBEADM_CONFIGURATION), KUBEADM_CONFIGURATION)


def other_configurations() -> list[str]:
    """The texts of the files that it reads and an upgrade leaves alone, in the order in which they count."""
    return [shareable(read_text(path), path) for path in _files(flags()) if path != KUBEADM_CONFIGURATION]


def shareable(text: str, source: object) -> str:
    """A configuration or a patch with a digest for the secret value. Only this takes PyYAML on a worker."""
    if SECRET_FIELD not in text:
        return text
    hidden = [_hidden(each) for each in load_documents(text, source) if each]
    return "\n---\n".join(json.dumps(each, default=str) for each in hidden)


def _hidden(document: Any) -> Any:
    if isinstance(document, list):
        # Of a JSON patch, only the paths are compared.
        return [{"path": each.get("path")} for each in document if isinstance(each, dict)]
    if not isinstance(document, dict) or not document.get(SECRET_FIELD):
        return document
    value = json.dumps(document[SECRET_FIELD], sort_keys=True, default=str)
    return {**document, SECRET_FIELD: hashlib.sha256(value.encode()).hexdigest()}


def _files(given: _flags.Flags) -> list[Path]:
    drop_ins = _flags.last(given, "config-dir")
    files = [Path(_flags.last(given, "config", str(KUBEADM_CONFIGURATION)))]
    files += sorted(Path(drop_ins).rglob("*.conf")) if drop_ins else []
    return [path for path in files if path.exists()]


def _configuration(given: _flags.Flags) -> dict[str, Any]:
    found = [load_yaml(read_text(path), path) for path in _files(given)]
    return {key: value for each in found if isinstance(each, dict) for key, value in each.items()}
