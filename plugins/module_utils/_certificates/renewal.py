"""Renewing certificates. Keys stay as and where they are, so only public certificates travel."""

from __future__ import annotations

import base64
import socket
import ssl
from pathlib import Path
from typing import Iterator, Mapping, Sequence

from .._contract import markers, operations as ops
from .._contract.addresses import host_of, port_of
from .._contract.errors import Refused
from .._contract.names import APISERVER
from .._etcd import local
from .._kube.kubeconfig import KUBELET, Kubeconfig
from .._kubelet.manifest import Manifest
from .._kubelet.running import processes
from .._pki import pki, x509
from .._services import kubelet
from .._system import listening, progress
from .._system.files import keep_copy, write_atomically
from .._system.wait import Deadline, NotYet, wait_for
from . import certificates, external_ca

_DAYS = 365


@ops.handles(ops.SignCertificates)
def sign(requests: Sequence[ops.Request]) -> ops.Result:
    signed = {}
    for request in requests:
        old = x509.first(request["pem"])
        days = max(_DAYS, (old.not_after - old.not_before) // 86400)
        ca = request["ca"]
        pem = pki.reissue(request["pem"].encode(), ca, pki.key_of(ca), request["names"], days)
        signed[request["path"]] = pem.decode()
    return {"changed": False, "signed": signed}


@ops.handles(ops.PlaceCertificates)
def place(signed: Mapping[str, str], timeout: float, is_external: bool = False) -> ops.Result:
    """All are checked before the first is written."""
    leaves, checked = {leaf.path: leaf for leaf in certificates.leaves()}, {}
    for path, pem in signed.items():
        checked[path] = pem = (
            external_ca.checked(leaves[path], pem) if is_external and path in leaves else pem
        )
        if path not in leaves or x509.first(pem).public_key != x509.first(leaves[path].pem()).public_key:
            raise Refused(f"{path} has changed since it was read. Run again.")
    for path, pem in checked.items():
        if path == str(KUBELET) and not pki.is_provisional(leaves[path].pem()):
            progress.put(markers.RENEWING_KUBELET)
        replace(leaves[path], pem.encode())
    if markers.RENEWING_KUBELET in progress.ages():
        kubelet.restart(timeout)
        progress.drop(markers.RENEWING_KUBELET)
    _await_served(timeout)
    return {"changed": True}


def renew_member(timeout: float) -> None:
    """The certificates of a stacked member, which rereads them. Like kubeadm, only with their CA's key."""
    own = set(certificates.of_member())
    requests: list[ops.Request] = [
        {"path": leaf.path, "pem": leaf.pem().decode(), "ca": leaf.ca, "names": []}
        for leaf in certificates.leaves()
        if leaf in own and Path(pki.key_of(leaf.ca)).exists()
    ]
    place(sign(requests)["signed"], timeout)


def replace(leaf: certificates.Leaf, pem: bytes) -> None:
    """Its file may hold its key too, and a chain, which stays unless a new one comes."""
    pieces, with_chain = iter([pem]), len(certificates.CERTIFICATE.findall(pem)) > 1
    renewed = certificates.CERTIFICATE.sub(
        lambda old: next(pieces, b"" if with_chain else old[0]), leaf.pem()
    )
    path = Path(leaf.path)
    if not leaf.key:
        config = Kubeconfig(path)
        if config.user.get("client-certificate-data"):
            keep_copy(path)
            config.user["client-certificate-data"] = base64.b64encode(renewed).decode()
            config.save()
            return
        path = path.parent / config.user["client-certificate"]
    keep_copy(path)
    write_atomically(path, renewed)


def _await_served(timeout: float) -> None:
    """These servers reread their certificate by themselves. One that is down is restarted later."""
    for program, address, port, path in _servers():
        expected = ssl.PEM_cert_to_DER_cert(
            certificates.CERTIFICATE.findall(Path(path).read_bytes())[0].decode()
        )

        def served(address: str = address, port: int = port, expected: bytes = expected) -> None:
            if _served(address, port) not in (None, expected):
                raise NotYet("it still serves the old one; restart it with restart.yml")

        if processes(program):
            wait_for(f"{program} to serve the new {path}", served, Deadline(timeout), interval=0.5)


def _servers() -> Iterator[tuple[str, str, int, str]]:
    server, etcd = Manifest.read(APISERVER), local.find()
    if server:
        yield (APISERVER, *listening.of_apiserver(server.flags), server.file_of("tls-cert-file"))
    if etcd:
        for urls, flag in ((etcd.client_urls, "cert-file"), (etcd.peer_urls, "peer-cert-file")):
            if urls and etcd.settings.get(flag):
                yield "etcd", host_of(urls[0]), port_of(urls[0], 2379), etcd.file(flag)


def _served(address: str, port: int) -> bytes | None:
    # The bytes are compared with the file, which is stricter than verifying them. Nothing is sent.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    etcd = local.find()
    if etcd:
        context.load_cert_chain(etcd.tls.cert, etcd.tls.key)
    try:
        with socket.create_connection((address, port), timeout=3) as plain, context.wrap_socket(plain) as tls:
            return tls.getpeercert(binary_form=True)
    except ConnectionRefusedError:
        return None
    except OSError as error:
        raise NotYet(f"{address}:{port}: {error}") from None
