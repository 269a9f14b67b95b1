"""Where a component's settings say where it is itself. Pure.

Anywhere else its node's address means something that all nodes share, as in a token issuer's URL.
"""

from __future__ import annotations

from typing import Mapping

from .._contract.addresses import OWN_FLAGS, in_flags, substitute
from .manifest import Manifest
from .shape import PROBES

_VARIABLES = ("ETCDCTL_ENDPOINTS", *(f"ETCD_{flag.upper().replace('-', '_')}" for flag in OWN_FLAGS))


def in_manifest(manifest: Manifest, replacements: Mapping[str, str]) -> Manifest:
    """A copy for another node. What a sidecar's arguments mean is unknown, so they count as its own."""
    copy = manifest.copy()
    copy.set_flags(in_flags(copy.flags, replacements))
    for name, value in copy.annotations.items():
        if name.startswith("kubeadm.kubernetes.io/"):
            copy.annotate(name, substitute(value, replacements))
    for container in copy.pod["spec"]["containers"]:
        is_sidecar = container is not copy.container
        for key in {*PROBES, "ports", *(("command", "args") if is_sidecar else ())} & set(container):
            container[key] = substitute(container[key], replacements)
        for variable in container.get("env") or ():
            if isinstance(variable.get("value"), str):
                variable["value"] = in_variable(variable["name"], variable["value"], replacements)
    return copy


def in_variable(name: str, value: str, replacements: Mapping[str, str]) -> str:
    """A node that is reached without the proxy stays so, and the new one is too."""
    exempt = [each.strip() for each in value.split(",")] if name.upper() == "NO_PROXY" else []
    added = [new for old, new in replacements.items() if old in exempt and new not in exempt]
    return str(substitute(value, replacements)) if name in _VARIABLES else ",".join([value, *added])
