"""The settings in a node's own kubelet configuration that kubeadm would not write again."""

import functools
import re
from typing import Any

from ....module_utils._contract import flags as _flags
from ....module_utils._contract.errors import Refused
from ....module_utils._contract.yaml import load_documents, load_yaml
from ..._cluster.cluster import Cluster

# kubeadm sets the first on a host with systemd-resolved. It keeps the runtime's socket elsewhere.
_BY_KUBEADM = {"resolvConf": "/run/systemd/resolve/resolv.conf"}
_NO_SETTINGS = ("apiVersion", "kind", "containerRuntimeEndpoint")
_DURATION = re.compile(r"([0-9.]+(h|ms|m|s|us|ns))+")


def of(cluster: Cluster, name: str) -> dict[str, Any]:
    """Values by field. Raises Refused if one of the files cannot be read."""
    host = cluster.host(name)
    if host.upgrade.kubelet_configuration is None:
        return {}
    shared = _shared(cluster)
    if host.upgrade.kubelet_configuration == shared:
        return {}
    return dict(
        _edits(
            host.upgrade.kubelet_configuration, shared, tuple(sorted(host.upgrade.kubelet_patches.items()))
        )
    )


def kept(cluster: Cluster, name: str) -> dict[str, Any]:
    """For the call in which kubeadm writes the file."""
    return of(cluster, name) if cluster.settings.hand_edits == "keep" else {}


def future(cluster: Cluster, name: str) -> dict[str, Any]:
    """All that the kubelet's files will say after the upgrade. Raises Refused as `of` does."""
    host, settings = cluster.host(name), {}
    if host.upgrade.kubelet_configuration is not None:
        patched = _patched(_shared(cluster), tuple(sorted(host.upgrade.kubelet_patches.items())))
        settings = {**patched, **({} if cluster.settings.hand_edits == "drop" else of(cluster, name))}
    for text in host.upgrade.other_kubelet_configurations:
        settings = _merged(settings, _parsed(text))
    return settings


def _shared(cluster: Cluster) -> str:
    return next(filter(None, (each.upgrade.cluster_kubelet for each in cluster.seen)), "")


@functools.lru_cache(maxsize=64)
def _parsed(text: str) -> Any:
    found = load_yaml(text, "A file of its configuration")
    return found if isinstance(found, dict) else {}


@functools.lru_cache(maxsize=64)
def _patched(shared: str, patches: tuple[tuple[str, str], ...]) -> Any:
    settings = _parsed(shared)
    for file, text in patches:
        for patch in load_documents(text, f"Its patch {file}"):
            for each in map(_as_merge, patch) if isinstance(patch, list) else [patch]:
                settings = _merged(settings, each) if isinstance(each, dict) else settings
    return settings


def _as_merge(operation: Any) -> Any:
    """One operation of a JSON patch. That is enough for fields that are no lists."""
    if not isinstance(operation, dict) or operation.get("op") not in ("add", "replace", "remove"):
        return None
    keys = str(operation.get("path")).split("/")[:0:-1]
    return functools.reduce(lambda inner, key: {key: inner}, keys, operation.get("value"))


@functools.lru_cache(maxsize=64)
def _edits(own: str, shared: str, patches: tuple[tuple[str, str], ...]) -> dict[str, Any]:
    live = _mapping(own, "Its /var/lib/kubelet/config.yaml")
    fresh = _mapping(shared, "The ConfigMap kubelet-config")
    for file, text in patches:
        for patch in load_documents(text, f"Its patch {file}"):
            if isinstance(patch, list):
                # What a JSON patch sets is asked for, whatever the node has now.
                fields = {
                    "".join(str(each.get("path")).split("/")[1:2]) for each in patch if isinstance(each, dict)
                }
                patch, fresh = {}, {**fresh, **{field: live.get(field) for field in fields}}
            if isinstance(patch, dict):
                live, fresh = _merged(live, patch), _merged(fresh, patch)
    return {
        field: value
        for field, value in live.items()
        if field not in _NO_SETTINGS
        and value not in (None, _BY_KUBEADM.get(field))
        and _meaning(value, field) not in (None, _meaning(fresh.get(field), field))
    }


def _mapping(text: str, source: str) -> dict[str, Any]:
    document = load_yaml(text, source)
    if not isinstance(document, dict):
        raise Refused(f"{source} is no KubeletConfiguration. Repair it.")
    return document


def _merged(base: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    base = base if isinstance(base, dict) else {}
    return {**base, **{key: _merged(base.get(key), value) for key, value in patch.items()}}


def _meaning(value: Any, field: str) -> Any:
    """None for what says nothing. Each kubeadm writes out other fields of that kind, and durations anew."""
    if isinstance(value, dict):
        meanings = {key: _meaning(item, field) for key, item in value.items()}
        return {key: item for key, item in meanings.items() if item is not None} or None
    if isinstance(value, str) and _DURATION.fullmatch(value):
        return _flags.seconds(value) or None
    return None if value in ("", []) or (field == "logging" and value in (0, "0")) else value
