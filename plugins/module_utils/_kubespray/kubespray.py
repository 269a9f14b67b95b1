"""The files that Kubespray keeps on a control-plane node, beside those of kubeadm."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence

from .._contract import operations as ops
from .._contract.addresses import substitute
from .._contract.errors import QuorateError
from .._contract.yaml import dump_yaml, load_yaml
from .._install import binaries
from .._kube import nodes
from .._kubelet.manifest import KUBERNETES_DIR, PARKED_DIR
from .._system import units
from .._system.files import keep_copy, read_record, read_text, write_atomically, write_record

KUBEADM_FILE = KUBERNETES_DIR / "kubeadm-config.yaml"
_ENVIRONMENT, _SETTINGS = "kubelet.env", "kubelet-config.yaml"
# With its files in place a kubelet would start, so a joining node's wait here.
_PARKED = PARKED_DIR / "kubespray.json"
_FORMAT = 1
# A kubelet sets these itself, unless protectKernelDefaults makes it insist on finding them.
_KERNEL = {
    "kernel.keys.root_maxbytes": 25000000,
    "kernel.keys.root_maxkeys": 1000000,
    "kernel.panic": 10,
    "kernel.panic_on_oops": 1,
    "vm.overcommit_memory": 1,
    "vm.panic_on_oom": 0,
}
_KERNEL_FILE = Path("/etc/sysctl.d/99-quorate-kubelet.conf")
_SEPARATOR = re.compile(r"(?m)(^---[ \t]*\n)")


def has_kubelet() -> bool:
    """kubeadm's drop-in replaces the unit's command, and with it the need for Kubespray's file."""
    unit = units.text_of("kubelet")
    return "/etc/kubernetes/kubelet.env" in unit and "KUBELET_KUBEADM_ARGS" not in unit


def bundle(own_address: str) -> dict[str, Any] | None:
    """For a joining node, if Kubespray has set this node up."""
    if not has_kubelet():
        return None
    paths = (KUBERNETES_DIR / _ENVIRONMENT, KUBERNETES_DIR / _SETTINGS, KUBEADM_FILE)
    files = {path.name: read_text(path) for path in paths if path.exists()}
    return {"address": own_address, "unit": units.main_text_of("kubelet"), "files": files}


def kubelet_configuration(given: Mapping[str, Any] | None) -> str:
    return str(given["files"].get(_SETTINGS, "")) if given else ""


def equip(
    given: Mapping[str, Any], cluster: Mapping[str, Any], name: str, node_ips: Sequence[str], tainted: bool
) -> None:
    """Adapt the source node's files to this host. Those of the kubelet stay parked."""
    files, addresses = dict(given["files"]), {given["address"]: node_ips[0]}

    def adapt(document: dict[str, Any]) -> None:
        if document.get("kind") == "InitConfiguration":
            for secret in ("bootstrapTokens", "certificateKey"):
                document.pop(secret, None)
            document.update(substitute(document, addresses))
            document["nodeRegistration"] = {**(document.get("nodeRegistration") or {}), "name": name}
        if document.get("kind") == "ClusterConfiguration":
            endpoint = substitute(document.get("controlPlaneEndpoint", ""), addresses)
            document.update(controlPlaneEndpoint=endpoint, etcd=cluster["etcd"])

    if KUBEADM_FILE.name in files:
        write_atomically(KUBEADM_FILE, _edited(files.pop(KUBEADM_FILE.name), adapt), 0o640)
    files = substitute(files, addresses)
    for flag, value in (("node-ip", ",".join(node_ips)), ("hostname-override", name), ("provider-id", "")):
        files[_ENVIRONMENT] = _with_value(files.get(_ENVIRONMENT, ""), f"--{flag}=", value)
    if _SETTINGS in files:
        # This kubelet reads none of kubeadm's flags.
        taints = [{"key": nodes.CONTROL_PLANE_ROLE, "effect": "NoSchedule"}] if tainted else []
        settings = load_yaml(files[_SETTINGS], _SETTINGS)
        settings.pop("providerID", None)
        files[_SETTINGS] = dump_yaml({**settings, "registerWithTaints": taints})
    unit = _with_value(given["unit"], "\nExecStart=", str(binaries.home("kubelet")))
    write_record(_PARKED, _FORMAT, {"unit": unit, "files": files})


def set_up_kubelet() -> None:
    parked = read_record(_PARKED, _FORMAT)
    if parked:
        for name, text in parked["files"].items():
            keep_copy(KUBERNETES_DIR / name)
            write_atomically(KUBERNETES_DIR / name, text)
        if load_yaml(parked["files"].get(_SETTINGS, "{}"), _SETTINGS).get("protectKernelDefaults"):
            _set_up_kernel()
        units.replace_kubelet(parked["unit"])


def _set_up_kernel() -> None:
    write_atomically(_KERNEL_FILE, "".join(f"{name} = {value}\n" for name, value in _KERNEL.items()), 0o644)
    for name, value in _KERNEL.items():
        setting = Path("/proc/sys", *name.split("."))
        if setting.read_text().strip() != str(value):
            setting.write_text(f"{value}\n")


def finish() -> None:
    _PARKED.unlink(missing_ok=True)


def recorded_members(path: Path = KUBEADM_FILE) -> list[str]:
    """The client URLs in Kubespray's copy of kubeadm's configuration, if there is one."""
    found: list[str] = []
    with contextlib.suppress(OSError, QuorateError):
        _edited(read_text(path), lambda document: found.extend(_external(document).get("endpoints") or ()))
    return list(map(str, found))


@ops.handles(ops.RecordMembers)
def record_members(endpoints: Sequence[str]) -> ops.Result:
    def record(document: dict[str, Any]) -> None:
        _external(document)["endpoints"] = list(endpoints)

    after = _edited(read_text(KUBEADM_FILE), record)
    keep_copy(KUBEADM_FILE)
    write_atomically(KUBEADM_FILE, after)
    return {"changed": True}


def _external(document: Any) -> dict[str, Any]:
    for key in ("etcd", "external"):
        document = document.get(key) if isinstance(document.get(key), dict) else {}
    return document  # type: ignore[no-any-return]


def _edited(text: str, edit: Callable[[dict[str, Any]], object]) -> str:
    """A document that the function leaves as it is keeps its text."""
    parts = _SEPARATOR.split(text)
    for index in range(0, len(parts), 2):
        before, after = load_yaml(parts[index], KUBEADM_FILE), load_yaml(parts[index], KUBEADM_FILE)
        if isinstance(after, dict):
            edit(after)
        parts[index] = parts[index] if after == before else dump_yaml(after)
    return "".join(parts)


def _with_value(text: str, label: str, value: str) -> str:
    return re.sub(rf"""{label}[^\s"']+""", lambda _match: label + value, text)
