"""What a version would bring and reject, as its own kubeadm and kubelet say. The host stays as it is."""

from __future__ import annotations

import contextlib
import re
import shutil
from pathlib import Path
from typing import Any, Sequence

from .._contract import operations as ops
from .._contract.errors import QuorateError
from .._contract.names import COREDNS, FORESEEING, KUBE_PROXY, TRIAL_PATH
from .._contract.observation import Foresight
from .._install import install, staging
from .._kube import kubeadm
from .._system import lock as _lock
from .._system.command import attempt
from .._system.files import STATE_DIR, read_record, write_record

TRIAL = Path(TRIAL_PATH)
_FORMAT = 1
_REJECTION = re.compile(r"unknown flag|unrecognized feature gate|feature is locked to \w+")
# The kubelet has read its flags and gates when it comes to its configuration, and ends there.
_NO_CONFIGURATION = "--config=/dev/null/none"


def read() -> dict[str, Foresight]:
    """By version. It lasts until the host reboots."""
    return dict((read_record(_path(), _FORMAT) or {}).get("versions", {}))


@ops.handles(ops.Foresee)
def foresee(version: str, basis: dict[str, Any], arguments: Sequence[str], source: ops.Origin) -> ops.Result:
    """`basis` is what kubeadm-config says of images. Each of `arguments` is put to the kubelet."""
    try:
        found = {name: install.staged_program(name, version) for name in FORESEEING}
        with staging.elsewhere(TRIAL):
            install.fetch({name: version for name, path in found.items() if not path}, source)
            program, kubelet = (str(found[name] or staging.staged(name, version)) for name in FORESEEING)
        images = kubeadm.images(kubeadm.for_images(basis, version), program)
        facts: Foresight = {
            "basis": basis,
            "etcd_tag": images["etcd"].rpartition(":")[2],
            "addons": {name: images[name] for name in (KUBE_PROXY, COREDNS) if name in images},
            "rejections": {argument: _rejection(kubelet, argument) for argument in arguments},
        }
    finally:
        shutil.rmtree(TRIAL, ignore_errors=True)
        with contextlib.suppress(OSError):
            STATE_DIR.rmdir()
    write_record(_path(), _FORMAT, {"versions": {**read(), version: facts}})
    return {"changed": False}


def _path() -> Path:
    return _lock.DIRECTORY / "foresight.json"


def _rejection(kubelet: str, argument: str) -> str:
    """Empty if it is accepted. The kubelet knows the feature gates of the control plane too."""
    said = attempt(kubelet, argument, _NO_CONFIGURATION, timeout=60).stderr.decode(errors="replace")
    found = _REJECTION.search(said)
    if not found and not re.search(r"invalid argument|failed to (load|set|validate)", said):
        raise QuorateError(f"{kubelet} does not say whether it takes {argument}: {said[-300:]}")
    return found.group() if found else ""
