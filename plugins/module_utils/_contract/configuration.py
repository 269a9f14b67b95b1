"""kubeadm's ClusterConfiguration, in v1beta3 and v1beta4. Pure."""

from __future__ import annotations

from typing import Any, Mapping, TypedDict

from . import flags as _flags
from .names import Mount

_SECTIONS = {
    "kube-apiserver": ("apiServer",),
    "kube-controller-manager": ("controllerManager",),
    "kube-scheduler": ("scheduler",),
    "etcd": ("etcd", "local"),
}
V1BETA4 = "kubeadm.k8s.io/v1beta4"


class Edit(TypedDict, total=False):
    """For one component. `fields` are set whole."""

    flags: _flags.Flags
    mounts: Mapping[str, Mount | None]
    environment: Mapping[str, Any]
    fields: Mapping[str, Any]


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


def set_extra_args(config: dict[str, Any], component: str, changes: _flags.Flags) -> None:
    """An empty list removes the flag. v1beta3 has a map, in which a flag cannot be repeated."""
    if not _flags.differences(extra_args(config, component), changes):
        return
    flags = {name: values for name, values in {**extra_args(config, component), **changes}.items() if values}
    as_map = {name: ",".join(values) for name, values in flags.items()}
    as_list = [{"name": name, "value": value} for name, values in flags.items() for value in values]
    set_field(config, component, "extraArgs", as_map if is_v1beta3(config) else as_list)


def set_named(config: dict[str, Any], component: str, field: str, changes: Mapping[str, Any]) -> None:
    """Set or (for None) remove entries of extraVolumes or extraEnvs."""
    entries = {entry["name"]: entry for entry in section(config, component).get(field) or ()}
    for name, entry in changes.items():
        # kubeadm leaves out what is false or empty, so the same mount has two spellings.
        entries[name] = entry and {key: value for key, value in entry.items() if value}
    set_field(config, component, field, [entry for entry in entries.values() if entry])


def set_field(config: dict[str, Any], component: str, field: str, value: Any) -> None:
    """An empty value removes the field."""
    if (section(config, component).get(field) or None) == (value or None):
        return
    part = config
    for key in _SECTIONS[component]:
        part[key] = part.get(key) or {}
        part = part[key]
    if value:
        part[field] = value
    else:
        del part[field]


def apply(config: dict[str, Any], edits: Mapping[str, Edit]) -> None:
    for component, edit in edits.items():
        set_extra_args(config, component, edit.get("flags", {}))
        set_named(config, component, "extraVolumes", edit.get("mounts", {}))
        set_named(config, component, "extraEnvs", edit.get("environment", {}))
        for field, value in edit.get("fields", {}).items():
            set_field(config, component, field, value)


def is_v1beta3(config: Mapping[str, Any]) -> bool:
    return str(config.get("apiVersion", "")).endswith("v1beta3")


def patched(document: Any, patch: Any) -> Any:
    """By a JSON merge patch, in which null removes a field."""
    if not isinstance(patch, Mapping):
        return patch
    result = dict(document) if isinstance(document, Mapping) else {}
    for key, value in patch.items():
        result[key] = patched(result.get(key), value)
        if value is None:
            del result[key]
    return result


def undoing(document: Any, patch: Any) -> Any:
    """The merge patch that takes this one back."""
    if not (isinstance(patch, Mapping) and isinstance(document, Mapping)):
        return document
    after = patched(document, patch)
    changed = [key for key in patch if after.get(key) != document.get(key)]
    return {key: undoing(document.get(key), patch[key]) for key in changed}
