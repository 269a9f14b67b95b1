"""What the cluster records about itself in ConfigMaps (invariant 10)."""

from __future__ import annotations

import base64
import re
from typing import Any, Callable, Mapping, Sequence

from .._contract import configuration, operations as ops
from .._contract.addresses import endpoint_url, host_of
from .._contract.errors import Refused
from .._contract.yaml import dump_yaml, load_yaml
from .client import Kube

_SYSTEM = "/api/v1/namespaces/kube-system/configmaps"
_KUBEADM = (f"{_SYSTEM}/kubeadm-config", "ClusterConfiguration")
_KUBELET = (f"{_SYSTEM}/kubelet-config", "kubelet")
_KUBECONFIGS = {
    "cluster-info": ("/api/v1/namespaces/kube-public/configmaps/cluster-info", "kubeconfig"),
    "kube-proxy": (f"{_SYSTEM}/kube-proxy", "kubeconfig.conf"),
}
_AUTHORITY = re.compile(r"""(?m)^([ \t-]*certificate-authority-data:\s*["']?)[^\s"']+""")
_PIN = "quorate/etcd-pin"
_SERVER = re.compile(r"""(?m)^(\s*server:\s*["']?)([^\s"']+)""")


def cluster_configuration(kube: Kube) -> dict[str, Any]:
    return _document(kube, *_KUBEADM)


def kubelet_configuration(kube: Kube) -> dict[str, Any]:
    return _document(kube, *_KUBELET)


def kubelet_configuration_text(kube: Kube) -> str:
    return _text(kube.get(_KUBELET[0]), _KUBELET[1])


def servers(kube: Kube) -> dict[str, str]:
    """The API server that each published kubeconfig names."""
    found = {name: _SERVER.search(_text(kube.get(path), key)) for name, (path, key) in _KUBECONFIGS.items()}
    return {name: match.group(2) for name, match in found.items() if match}


def edit_cluster_configuration(kube: Kube, change: Callable[[dict[str, Any]], None]) -> bool:
    """Change kubeadm-config through a function that edits the document in place."""

    def rewrite(text: str) -> str:
        before, after = _load(text, "kubeadm-config"), _load(text, "kubeadm-config")
        change(after)
        return text if after == before else dump_yaml(after)

    return _rewrite(kube, *_KUBEADM, rewrite)


@ops.handles(ops.EditKubeadmConfig)
def edit(edits: Mapping[str, configuration.Edit]) -> ops.Result:
    return {"changed": edit_cluster_configuration(Kube.local(), lambda c: configuration.apply(c, edits))}


@ops.handles(ops.RecordKubelet)
def record_kubelet(patch: Mapping[str, Any]) -> ops.Result:
    def rewrite(text: str) -> str:
        return dump_yaml(configuration.patched(load_yaml(text, "kubelet-config"), patch))

    return {"changed": _rewrite(Kube.local(), *_KUBELET, rewrite)}


def publish_authority(kube: Kube, pem: bytes) -> None:
    """kube-proxy's kubeconfig usually names its pod's own copy, and is then left alone."""
    data = base64.b64encode(pem).decode()
    for path, key in _KUBECONFIGS.values():
        _rewrite(kube, path, key, lambda text: _AUTHORITY.sub(lambda match: match[1] + data, text))


def our_etcd_pin(kube: Kube) -> str:
    return str(((kube.get(_KUBEADM[0]) or {}).get("metadata", {}).get("annotations") or {}).get(_PIN, ""))


@ops.handles(ops.PinEtcd)
def pin_etcd(tag: str) -> ops.Result:
    """Pin etcd's image as ours, or (with no tag) leave it to kubeadm. One write, so that the two agree."""
    kube = Kube.local()
    configmap = kube.call("GET", _KUBEADM[0])
    config = _load(_text(configmap, _KUBEADM[1]), "kubeadm-config")
    configuration.set_field(config, "etcd", "imageTag", tag)
    metadata = {
        "resourceVersion": configmap["metadata"]["resourceVersion"],
        "annotations": {_PIN: tag or None},
    }
    kube.call("PATCH", _KUBEADM[0], {"metadata": metadata, "data": {_KUBEADM[1]: dump_yaml(config)}})
    return {"changed": True}


@ops.handles(ops.FollowMembership)
def follow_membership(departed: Sequence[str], server: str, etcd_endpoints: Sequence[str]) -> ops.Result:
    """Make the records name the wanted etcd members, and no departed node."""
    kube = Kube.local()

    def follow(config: dict[str, Any]) -> None:
        external = config.get("etcd", {}).get("external")
        if external and etcd_endpoints and set(external.get("endpoints", ())) != set(etcd_endpoints):
            # kubeadm fills httpEndpoints from the endpoints. Where they differ, they are the user's.
            if set(external.get("httpEndpoints", ())) == set(external.get("endpoints", ())) != set():
                external["httpEndpoints"] = list(etcd_endpoints)
            external["endpoints"] = list(etcd_endpoints)
        for names in configuration.name_lists(config):
            names[:] = [name for name in names if name.lower() not in departed]

    def repoint(text: str) -> str:
        return _SERVER.sub(
            lambda m: m.group(1) + server if host_of(m.group(2)) in departed else m.group(0), text
        )

    changes = [_rewrite(kube, path, key, repoint) for path, key in _KUBECONFIGS.values()]
    return {"changed": any([edit_cluster_configuration(kube, follow), *changes])}


@ops.handles(ops.MoveEndpoint)
def move_endpoint(endpoint: str, published: Sequence[str]) -> ops.Result:
    """kubeadm-config comes last: until then it tells the next run which endpoint is the old one."""
    kube, server = Kube.local(), endpoint_url(endpoint)
    problem = kube.at(server).problem()
    if problem:
        raise Refused(f"The API does not answer through {endpoint}: {problem}. Make it lead to a server.")
    for name in published:
        _rewrite(kube, *_KUBECONFIGS[name], lambda text: _SERVER.sub(lambda m: m.group(1) + server, text))
    edit_cluster_configuration(kube, lambda config: config.update(controlPlaneEndpoint=endpoint))
    return {"changed": True}


def _text(configmap: Any, key: str) -> str:
    return str(((configmap or {}).get("data") or {}).get(key, ""))


def _load(text: str, source: str) -> Any:
    """To kubeadm a key with nothing behind it, as a hand edit may leave, is no key."""

    def pruned(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: pruned(item) for key, item in value.items() if item is not None}
        return [pruned(item) for item in value] if isinstance(value, list) else value

    return pruned(load_yaml(text, source))


def _document(kube: Kube, path: str, key: str) -> dict[str, Any]:
    document = _load(_text(kube.get(path), key), path)
    if not isinstance(document, dict):
        raise Refused(f"{path} holds no {key}. Only clusters made by kubeadm are supported.")
    return document


def _rewrite(kube: Kube, path: str, key: str, rewrite: Callable[[str], str]) -> bool:
    configmap = kube.get(path)
    before = _text(configmap, key)
    after = before and rewrite(before)
    if after != before:
        version = configmap["metadata"]["resourceVersion"]
        kube.call("PATCH", path, {"metadata": {"resourceVersion": version}, "data": {key: after}})
    return after != before
