"""A small client of the Kubernetes API."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Iterator
from urllib.parse import urlencode

from .._contract.addresses import url
from .._contract.errors import QuorateError, Unreachable
from .._contract.names import APISERVER
from .._kubelet.manifest import Manifest
from .._system import listening
from .._system.https import Https, Reply, Tls
from .kubeconfig import ADMIN, Kubeconfig

_PAGE = 250


class ApiError(QuorateError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Kube:
    def __init__(self, server: str, tls: Tls, timeout: float = 10, via: str = "") -> None:
        self.tls = tls
        self.timeout = timeout
        self.https = Https(server, tls, via)
        # After an etcd host has rebooted, an API server finds each connection to it dead only by using it.
        # So a read that fails in that way is repeated, except in a gate.
        self.asks_twice = True

    @classmethod
    def local(cls, manifest: Manifest | None = None, kubeconfig: Path = ADMIN, timeout: float = 10) -> Kube:
        """This node's own API server, never the load balancer."""
        manifest = manifest or Manifest.require(APISERVER)
        address, port = listening.of_apiserver(manifest.flags)
        server = url(manifest.flag("advertise-address") or address, port)
        via = "" if listening.is_where_advertised(manifest.flags) else address
        return cls(server, Kubeconfig(kubeconfig).tls(), timeout, via)

    def at(self, server: str) -> Kube:
        return Kube(server, self.tls, self.timeout)

    def using(self, tls: Tls, timeout: float) -> Kube:
        return Kube(self.https.url, tls, timeout, self.https.via)

    def text(self, path: str) -> str:
        reply = self._request("GET", path)
        if reply.status != 200:
            failed = [line for line in reply.text.splitlines() if line.startswith("[-]")]
            detail = "; ".join(failed[:3]) or reply.text[:200].strip()
            raise ApiError(f"{self.https.url}{path} answered {reply.status}: {detail}", reply.status)
        return reply.text

    def call(self, method: str, path: str, body: Any = None) -> Any:
        reply = self._request(method, path, body)
        if reply.status < 300:
            return reply.json()
        try:
            status = reply.json()
            causes = [cause["message"] for cause in status.get("details", {}).get("causes", ())]
            detail = " ".join([status["message"], *causes])
        except (QuorateError, KeyError, AttributeError):
            detail = reply.text[:200]
        raise ApiError(f"{method} {path} answered {reply.status}: {detail}", reply.status)

    def _request(self, method: str, path: str, body: Any = None) -> Reply:
        headers = {"Content-Type": "application/merge-patch+json"} if method == "PATCH" else None
        reply = self.https.request(method, path, body, timeout=self.timeout, headers=headers)
        if self.asks_twice and method == "GET" and reply.status == 500 and "code = Unavailable" in reply.text:
            return self.https.request(method, path, timeout=self.timeout)
        return reply

    def get(self, path: str) -> Any:
        """The object, or None if there is none."""
        try:
            return self.call("GET", path)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def items(self, path: str, **query: str) -> Iterator[Any]:
        """A list's items, a page at a time."""
        token = ""
        while True:
            page = self.call("GET", f"{path}?{urlencode({'limit': _PAGE, **query, 'continue': token})}")
            yield from page["items"]
            token = page["metadata"].get("continue")
            if not token:
                return

    def problem(self) -> str:
        """Why this API server does not serve (invariant 4), or nothing if it does."""
        try:
            for path in ("/readyz", "/healthz", "/api/v1/namespaces/kube-system"):
                self.text(path)
        except (ApiError, Unreachable) as error:
            return str(error)
        return ""

    def advertised(self) -> list[str]:
        """The URLs of the API servers that have lately announced themselves."""
        endpoints = self.get("/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes") or {}
        return [
            url(address, endpoints["ports"][0]["port"])
            for endpoint in endpoints.get("endpoints") or ()
            for address in endpoint["addresses"]
        ]
