"""Giving a CA that is near its end a new certificate. Its key stays, so all that it issued stays valid."""

from __future__ import annotations

from typing import Mapping, Sequence

from .._contract import markers, operations as ops, rotation
from .._contract.names import APISERVER
from .._kube import records
from .._kube.client import Kube
from .._kube.kubeconfig import ADMIN, Kubeconfig
from .._kubelet.manifest import Manifest
from .._pki import pki, x509
from .._pods.gate import Gate
from .._system import progress
from .._system.files import read_bytes
from .authorities import Authority
from .visit import Visit


@ops.handles(ops.SignCa)
def sign(paths: Sequence[str]) -> ops.Result:
    return {"changed": False, "signed": {path: pki.extend(path).decode() for path in paths}}


@ops.handles(ops.ExtendCa)
def extend(
    known: Sequence[str],
    node: str,
    ready: bool,
    allow_outage: bool,
    timeout: float,
    settle: float,
    signed: Mapping[str, str] | None = None,
) -> ops.Result:
    """`known` are certificates that other hosts have already. Each replaces the one with its key."""
    newer = {x509.first(pem).public_key: pem.encode() for pem in (*known, *(signed or {}).values())}
    concerned = [
        each
        for each in map(Authority, rotation.AUTHORITIES)
        if any(x509.first(read_bytes(path)).public_key in newer for path in each.files)
    ]

    def replaced(blocks: list[bytes]) -> bytes:
        return b"".join(newer.get(x509.first(each).public_key, each).strip() + b"\n" for each in blocks)

    def change() -> None:
        for each in concerned:
            each.edit(replaced)

    progress.put(markers.EXTENDING)
    visit = Visit([each.kind for each in concerned], node, ready, allow_outage, Gate(timeout, settle))
    visit.make([path for each in concerned for path in each.paths()], change)
    if rotation.CLUSTER_CA in visit.kinds and Manifest.read(APISERVER):
        records.publish_authority(Kube.local(), Kubeconfig(ADMIN).pem("certificate-authority"))
    return progress.update(drop=[markers.EXTENDING])
