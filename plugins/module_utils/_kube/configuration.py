"""kubeadm's ClusterConfiguration, in v1beta3 and v1beta4. Pure."""

from __future__ import annotations

from typing import Any, Mapping

from .. import _flags

_SECTIONS = {
    "kube-apiserver": ("apiServer",),
    "kube-controller-manager": ("controllerManager",),
    "kube-scheduler": ("scheduler",),
    "etcd": ("etcd", "local"),
}


def section(config: Mapping[str, Any], component: str) -> dict[str, Any]:
    """The component's part, or an empty one."""
    part: Any = config
    for key in _SECTIONS[component]:
        part = part.get(key) or {}
    return dict(part)


def extra_args(config: Mapping[str, Any], component: str) -> _flags.Flags:
    given = section(config, component).get("extraArgs") or []
    pairs = given.items() if isinstance(given, dict) else [(each["name"], each["value"]) for each in given]
    flags: _flags.Flags = {}
    for name, value in pairs:
        flags.setdefault(name, []).append(str(value))
    return flags


def name_lists(config: Mapping[str, Any]) -> list[list[str]]:
    """The lists of names for certificates. They are the configuration's own, so they can be edited."""
    places = (("kube-apiserver", "certSANs"), ("etcd", "serverCertSANs"), ("etcd", "peerCertSANs"))
    return [section(config, component).get(key) or [] for component, key in places]
