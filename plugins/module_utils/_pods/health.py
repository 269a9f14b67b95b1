"""Asking a component on this node whether it works."""

from __future__ import annotations

import http.client
import ssl
from pathlib import Path

from .._contract.addresses import is_loopback
from .._contract.errors import Unreachable
from .._contract.names import APISERVER
from .._etcd import local, survey
from .._kube.client import Kube
from .._kube.kubeconfig import ADMIN
from .._kubelet.manifest import Manifest
from .._system import listening, process

_TIMEOUT = 3


def problem(manifest: Manifest, kubeconfig: Path = ADMIN, *, asks_twice: bool = True) -> str:
    """Why the component is not healthy, or nothing if it is."""
    if manifest.component == APISERVER:
        kube = Kube.local(manifest, kubeconfig, _TIMEOUT)
        kube.asks_twice = asks_twice
        return kube.problem()
    if manifest.component == "etcd":
        return member_problem()
    for probe in manifest.probes[:1]:
        return _ask(probe["host"] or "127.0.0.1", probe["port"], probe["path"], secure=probe["secure"])
    return ""


def member_problem() -> str:
    etcd = local.find()
    if not etcd:
        return "this host has no etcd"
    try:
        members = survey.look(etcd.client_urls, etcd.tls, _TIMEOUT).observed.members
    except Unreachable as error:
        return str(error)
    for member in filter(etcd.is_member, members):
        return "" if member.healthy else member.error or "it has no leader"
    return "it is not in its own member list"


def kubelet_problem() -> str:
    """Asked at the ports that its process listens on, wherever its flags and files have put them.

    Its main port wants TLS, and says so with 400. With `healthzPort: 0`, that is all there is to know.
    """
    ports = [each for kubelet in process.find("kubelet") for each in listening.of_process(kubelet.pid)]
    problems = []
    for address, port in sorted(ports, key=lambda each: not is_loopback(each[0])):
        problems.append(_ask(address, port, "/healthz", secure=False))
        if not problems[-1]:
            return ""
    serious = [each for each in problems if not each.endswith("answered 400")]
    return "; ".join(serious) if ports else "it listens on no port"


def _ask(host: str, port: int, path: str, *, secure: bool) -> str:
    connection = http.client.HTTPConnection(host, port, timeout=_TIMEOUT)
    if secure:
        # The controller manager and the scheduler sign their own certificate in memory, so there is
        # nothing to verify it against. This is the kubelet's own probe: local, and without credentials.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection(host, port, timeout=_TIMEOUT, context=context)
    try:
        connection.request("GET", path)
        status = connection.getresponse().status
    except (OSError, http.client.HTTPException) as error:
        return f"{path} on port {port}: {error}"
    finally:
        connection.close()
    return "" if status == 200 else f"{path} on port {port} answered {status}"
