"""Whether the cluster can use this node's API server, and not only an administrator (invariant 13)."""

from __future__ import annotations

import contextlib
import ssl
import time
from dataclasses import replace
from pathlib import Path
from typing import Iterator

from .._contract.errors import QuorateError, Refused
from .._contract.names import READERS
from .._kube.client import ApiError, Kube
from .._kube.kubeconfig import KUBELET, Kubeconfig
from .._kubelet.manifest import KUBERNETES_DIR, Manifest
from .._pki import x509
from .._system.https import Tls, client_context

_TIMEOUT = 3
_DENIED = (401, 403)
_LEASE = "/apis/coordination.k8s.io/v1/namespaces/{}/leases/{}"
_TOKEN = "/api/v1/namespaces/default/serviceaccounts/default/token"
_IN_PHASES = (
    "Add a new issuer, audience or key after the old one in one run, put it first in the next, and drop "
    "the old one last"
)


class _NoCertificate(Tls):
    """For a request that bears a token, which a client certificate would override."""

    def context(self) -> ssl.SSLContext:
        context = client_context()
        context.load_verify_locations(self.ca)
        return context


def locked_out(server: Manifest, kubeconfig: Path, earlier_token: str = "") -> str:
    """Who cannot use the server and why, or nothing. The token stands in where no other server answers."""
    admin = Kube.local(server, kubeconfig, _TIMEOUT)
    problems = []
    for who, tls, lease in _components():
        denial = _renew(admin.using(replace(tls, ca=admin.tls.ca), _TIMEOUT), lease)
        problems += [f"{who} is locked out: {denial}"] if denial else []
    refusal = _exchange_tokens(admin, earlier_token)
    problems += [f"service accounts are locked out: {refusal}. {_IN_PHASES}"] if refusal else []
    return "; ".join(problems)


def token_of(server: Manifest, kubeconfig: Path) -> str:
    """One such as the running pods have, if the server gives it. It is stored nowhere, and may do nothing."""
    with contextlib.suppress(QuorateError):
        return _issue(Kube.local(server, kubeconfig, _TIMEOUT))
    return ""


def _components() -> Iterator[tuple[str, Tls, str]]:
    """Each with its credentials and its lease. Without a valid certificate, the server is not at fault."""
    for path, manifest in [
        (KUBELET, None),
        *((KUBERNETES_DIR / n, Manifest.read(c)) for n, c in READERS.items()),
    ]:
        try:
            config = Kubeconfig(Path(manifest.file_of("kubeconfig", str(path))) if manifest else path)
            certificate, tls = x509.first(config.pem("client-certificate")), config.tls()
        except (Refused, OSError):
            continue
        if not certificate.not_before <= time.time() <= certificate.not_after:
            continue
        if path == KUBELET:
            node = certificate.common_name.rpartition(":")[2]
            yield "the kubelet", tls, _LEASE.format("kube-node-lease", node)
            continue
        component = READERS[path.name]
        namespace, name = "kube-system", component
        if manifest:
            namespace = manifest.flag("leader-elect-resource-namespace", namespace)
            name = manifest.flag("leader-elect-resource-name", name)
        yield component, tls, _LEASE.format(namespace, name)


def _renew(kube: Kube, lease: str) -> str:
    """As a dry run, which passes authentication, authorization and admission."""
    try:
        kube.call("PUT", f"{lease}?dryRun=All", kube.call("GET", lease))
    except ApiError as error:
        return str(error) if error.status in _DENIED else ""
    return ""


def _exchange_tokens(own: Kube, earlier_token: str) -> str:
    """To agree with one other server is enough: this may be the first of two that are being repaired."""
    token = _issue(own)
    if not _accepts(own, token):
        return "it rejects the tokens that it issues"
    problems = []
    for other in map(own.at, sorted(set(own.advertised()) - {own.https.url})):
        try:
            theirs, accepted = _issue(other), _accepts(other, token)
        except QuorateError:
            continue
        if not _accepts(own, theirs):
            problems.append(f"it rejects the tokens of {other.https.url}")
        elif not accepted:
            problems.append(f"{other.https.url} rejects its tokens")
        elif theirs:
            return ""
    if not problems and not _accepts(own, earlier_token):
        return "it rejects the tokens that it issued before the change"
    return ", and ".join(problems)


def _issue(kube: Kube) -> str:
    """Nothing where the account is missing, or a policy forbids its tokens."""
    try:
        return str(kube.call("POST", _TOKEN, {"spec": {"expirationSeconds": 3600}})["status"]["token"])
    except ApiError:
        return ""


def _accepts(kube: Kube, token: str) -> bool:
    if not token:
        return True
    with contextlib.closing(kube.using(_NoCertificate(kube.tls.ca, "", ""), _TIMEOUT).https) as https:
        headers = {"Authorization": f"Bearer {token}"}
        return https.request("GET", "/api", timeout=_TIMEOUT, headers=headers).status != 401
