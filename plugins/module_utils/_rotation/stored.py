"""What the cluster stores under a key, or about it, and who in the cluster holds the old one."""

from __future__ import annotations

import base64
import calendar
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Iterator, Mapping, Sequence
from urllib.parse import quote

from .._contract import encryption, operations as ops, rotation
from .._contract.names import APISERVER
from .._kube import records
from .._kube.client import ApiError, Kube
from .._kube.kubeconfig import ADMIN, Kubeconfig
from .._kubelet.manifest import Manifest
from .._pods import encryption_keys
from .._system.wait import Deadline, NotYet, wait_for
from .encryption_key import EncryptionKey
from .token_key import TokenKey

# So that a page of the largest objects fits in a reply.
_PAGE = "30"
_AT_ONCE = 4
_TOKENS = "type=kubernetes.io/service-account-token"


@ops.handles(ops.PublishKeys)
def publish(kinds: Sequence[str], is_final: bool) -> ops.Result:
    """A token in a Secret is void as soon as it is replaced, so that waits until the old key has gone."""
    kube = Kube.local()
    if rotation.CLUSTER_CA in kinds:
        records.publish_authority(kube, Kubeconfig(ADMIN).pem("certificate-authority"))
    if rotation.ENCRYPTION_KEY in kinds:
        records.edit({APISERVER: {"flags": {encryption.FLAG: [EncryptionKey().flag]}}})
    for name in token_secrets(kube) if is_final and rotation.SERVICE_ACCOUNT_KEY in kinds else ():
        # The controller manager fills it in again.
        path = "/api/v1/namespaces/{}/secrets/{}".format(*name.split("/"))
        kube.call("PATCH", path, {"data": {"token": None}})
    return {"changed": True}


@ops.handles(ops.RewriteObjects)
def rewrite(timeout: float) -> ops.Result:
    """A patch that changes nothing has the API server store the object anew, if its key is not the first."""
    if not EncryptionKey().obstacle():
        return {"changed": False}
    kube, rules = Kube.local(timeout=60), encryption_keys.read(Manifest.require(APISERVER))

    def store(path: str) -> None:
        wait_for(f"{path} to be rewritten", partial(_touch, kube, path), Deadline(60))

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for root, resource in _resources(kube, rules):
            # The whole list first: its pages could not be continued beyond the next compaction.
            listed = (each["metadata"] for each in kube.items(f"{root}/{resource}", limit=_PAGE))
            list(pool.map(store, [_path(root, resource, meta) for meta in listed]))
    return {"changed": True}


def token_holders(kube: Kube) -> dict[str, float]:
    """By workload, the age of its oldest pod that has a token, and with it the cluster's CA."""
    ages: dict[str, float] = {}
    for pod in kube.items("/api/v1/pods", fieldSelector="status.phase=Running"):
        meta, volumes = pod["metadata"], pod["spec"].get("volumes") or ()
        sources = [source for each in volumes for source in each.get("projected", {}).get("sources", ())]
        if any("serviceAccountToken" in source for source in sources):
            owner = (meta.get("ownerReferences") or [{"kind": "Pod", "name": meta["name"]}])[0]
            name = f"{meta['namespace']}/{owner['kind'].lower()}/{owner['name']}"
            started = calendar.timegm(time.strptime(meta["creationTimestamp"], "%Y-%m-%dT%H:%M:%SZ"))
            ages[name] = max(ages.get(name, 0), time.time() - started)
    return ages


def token_secrets(kube: Kube) -> list[str]:
    """Those whose token the present key has not signed."""
    current, found = TokenKey().key_id(), []
    for secret in kube.items("/api/v1/secrets", fieldSelector=_TOKENS):
        header = base64.b64decode(secret.get("data", {}).get("token", "")).partition(b".")[0]
        if header and current.encode() not in base64.urlsafe_b64decode(header + b"=="):
            found.append(f"{secret['metadata']['namespace']}/{secret['metadata']['name']}")
    return found


def _path(root: str, resource: str, meta: Mapping[str, str]) -> str:
    within = f"/namespaces/{meta['namespace']}" if meta.get("namespace") else ""
    return f"{root}{within}/{resource}/{quote(meta['name'], safe='')}"


def _touch(kube: Kube, path: str) -> None:
    try:
        kube.call("PATCH", path, {})
    except ApiError as error:
        if error.status in (409, 429) or error.status >= 500:
            raise NotYet(str(error)) from None
        if error.status != 404:
            raise


def _resources(kube: Kube, rules: encryption.Rules) -> Iterator[tuple[str, str]]:
    """Those that are encrypted, each in the first version that has it."""
    groups: list[Any] = [
        {"name": "", "versions": [{"groupVersion": "v1"}]},
        *kube.call("GET", "/apis")["groups"],
    ]
    for group in groups:
        if not any(each.partition(".")[2] in (group["name"], "*") for each in rules):
            continue
        found: dict[str, str] = {}
        for version in group["versions"]:
            root = f"/{'apis' if group['name'] else 'api'}/{version['groupVersion']}"
            try:
                listed = kube.call("GET", root)["resources"]
            except ApiError:
                continue  # An aggregated API that is down. It stores nothing through these servers.
            for each in listed:
                if {"list", "patch"} <= set(each["verbs"]) and "/" not in each["name"]:
                    found.setdefault(each["name"], root)
        for resource, root in found.items():
            if (
                encryption.keys_for(rules, f"{resource}.{group['name']}".rstrip("."))[0]
                != encryption.IDENTITY
            ):
                yield root, resource
