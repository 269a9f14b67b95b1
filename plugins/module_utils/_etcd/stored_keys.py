"""Which encryption keys the objects in etcd were written with."""

from __future__ import annotations

import base64
from typing import Iterator, Sequence

from .._contract import encryption, flags as _flags
from .._contract.errors import QuorateError
from .._kube.client import Kube
from .._kubelet.manifest import Manifest
from .._system.https import Tls
from . import local
from .client import Client
from .storage.registry import DIRECTORIES, ENCRYPTED

# So that a page of the largest objects fits in a reply.
_PAGE = 30


class _Reader(Client):
    def __enter__(self) -> _Reader:
        return self

    def beginnings(self, start: bytes, end: bytes) -> Iterator[tuple[str, bytes]]:
        """Each key of a range, with the start of its value."""
        while True:
            span = {"key": base64.b64encode(start).decode(), "range_end": base64.b64encode(end).decode()}
            page = self._call("kv/range", {**span, "limit": _PAGE}, 30)
            for each in page.get("kvs", ()):
                start = base64.b64decode(each["key"])
                yield start.decode(), base64.b64decode(each.get("value", "")[:1024])
            if not page.get("more"):
                return
            start += b"\0"


def in_use(server: Manifest, resources: Sequence[str]) -> dict[str, dict[str, str]]:
    """For each resource or wildcard, the prefixes of its values, each with one object as an example.

    An object counts for the first resource that covers it.
    """
    root = f"/{server.flag('etcd-prefix', 'registry').strip('/')}/"
    found: dict[str, dict[str, str]] = {}
    urls, tls = local.default_access()
    for cluster in (urls, *_flags.overrides(server.flags).values()):
        covered: tuple[str, ...] = ()
        with _reader(cluster, tls if cluster is urls else local.apiserver_tls(server)) as reader:
            for resource in resources:
                examples = found.setdefault(resource, {})
                directories = [root + each for each in _directories(server, resource)]
                for directory in directories:
                    for key, value in reader.beginnings(directory.encode(), f"{directory[:-1]}0".encode()):
                        prefix = ENCRYPTED.match(value)
                        if not key.startswith(covered):
                            examples.setdefault(prefix[1].decode() if prefix else encryption.IDENTITY, key)
                covered += tuple(directories)
    return found


def _reader(urls: Sequence[str], tls: Tls) -> _Reader:
    problems = []
    for reader in (_Reader(url, tls) for url in urls):
        try:
            reader.read_revision(5)
        except QuorateError as error:
            problems.append(str(error))
        else:
            return reader
    raise QuorateError(f"etcd cannot say which encryption keys are in use: {'; '.join(problems)}")


def _directories(server: Manifest, resource: str) -> list[str]:
    """A custom resource is stored under its group, and a built-in one without it."""
    name, _dot, group = resource.partition(".")
    if resource == encryption.ANY:
        return [""]
    if name == "*":
        members = [f"{each}.{group}".rstrip(".") for each in _resources_in(Kube.local(server), group)]
        return sorted({directory for each in members for directory in _directories(server, each)})
    built_in = "." not in group or group.endswith(".k8s.io")
    return [
        *([f"{group}/{name}/"] if group else ()),
        *([f"{DIRECTORIES.get(resource, name)}/"] if built_in else ()),
    ]


def _resources_in(kube: Kube, group: str) -> set[str]:
    paths = ["/api/v1"]
    if group:
        paths = [
            f"/apis/{each['groupVersion']}" for each in (kube.get(f"/apis/{group}") or {}).get("versions", ())
        ]
    return {
        each["name"]
        for path in paths
        for each in kube.call("GET", path)["resources"]
        if "/" not in each["name"]
    }
