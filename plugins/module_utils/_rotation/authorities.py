"""A CA's files on this host, the certificates that it has issued, and what each phase does to them."""

from __future__ import annotations

import base64
import os
import re
from pathlib import Path
from typing import Callable, Mapping, Sequence

from .._certificates import certificates, renewal
from .._certificates.certificates import CERTIFICATE, Leaf
from .._contract import operations as ops, rotation
from .._contract.errors import Refused
from .._contract.names import APISERVER
from .._contract.observation import Rotatable
from .._contract.rotation import CLUSTER_CA, ETCD_CA, FRONT_PROXY_CA
from .._kube.kubeconfig import KUBELET, Kubeconfig
from .._kubelet import kubelet_settings
from .._kubelet.manifest import KUBERNETES_DIR, Manifest
from .._pki import pki, x509
from .._pki.openssl import memory_file
from .._system.files import read_bytes, timestamp, write_atomically
from . import staging
from .staging import Material

_FLAGS = {
    ETCD_CA: "etcd-cafile",
    FRONT_PROXY_CA: "requestheader-client-ca-file",
    CLUSTER_CA: "client-ca-file",
}
_MANAGER, _SIGNER = "kube-controller-manager", "cluster-signing-cert-file"
# The controller manager signs only with a file of one certificate.
_SIGNER_FILE = "quorate-signing.crt"


class Authority:
    def __init__(self, kind: str) -> None:
        self.kind, server = kind, Manifest.configured(APISERVER)
        paths = [server.file_of(_FLAGS[kind])] if server else []
        if kind == ETCD_CA:
            paths += [leaf.ca for leaf in certificates.of_member()]
        if kind == CLUSTER_CA and KUBELET.exists():
            paths += [kubelet_settings.client_ca(), str(KUBERNETES_DIR / "pki/ca.crt")]
        self.files = list(dict.fromkeys(Path(each).resolve() for each in paths if os.path.isfile(each)))
        self._configs = Kubeconfig.present() if kind == CLUSTER_CA else []

    def describe(self) -> Rotatable | None:
        if not self.files:
            return None
        leaves = {leaf.path: CERTIFICATE.findall(leaf.pem())[0].decode() for leaf in self._leaves()}
        return Rotatable(self._problem(), bool(self._signing_file()), leaves, bool(self.obstacle()))

    def make(self) -> Material:
        ca = self._signing_file()
        old = CERTIFICATE.findall(read_bytes(Path(ca)))[0]
        # With a name of its own, no verifier can take the one CA for the other.
        name = re.sub(r"-\d{8}T\d{6}Z$|[^\w .-]", "", x509.first(old).common_name, flags=re.ASCII)[:40]
        key, root, link = pki.successor(ca, f"{name or 'ca'}-{timestamp()}")
        return Material(key, root, old, link)

    def obstacle(self) -> str:
        """To dropping the old one. A kubelet may have renewed its certificate under it meanwhile."""
        new = staging.read(self.kind).new
        left = [
            e.path for e in self._leaves() if new and x509.first(e.pem()).issuer != x509.first(new).subject
        ]
        return f"The old CA has issued {', '.join(left)}" if left else ""

    def paths(self) -> list[Path]:
        found = [*self.files, *(Path(pki.key_of(str(each))) for each in self.files)]
        found += [Path(leaf.path) for leaf in self._leaves()]
        for config in self._configs:
            named = (config.user.get("client-certificate"), config.cluster.get("certificate-authority"))
            found += [config.path, *(config.path.parent / each for each in named if each)]
        return [*found, self.files[0].with_name(_SIGNER_FILE)]

    def apply(self, phase: str, signed: Mapping[str, str]) -> None:
        material, leaves = staging.read(self.kind), self._leaves()
        for leaf in (leaf for leaf in leaves if leaf.path in signed):
            if x509.first(signed[leaf.path]).public_key != x509.first(leaf.pem()).public_key:
                raise Refused(f"{leaf.path} has changed since it was read. Run again.")
            renewal.replace(leaf, signed[leaf.path].encode() + (material.link if leaf.key else b""))
        for leaf in (leaf for leaf in leaves if phase == rotation.DROP and leaf.key):
            write_atomically(Path(leaf.path), leaf.pem().replace(material.link, b""))
        for key in (Path(pki.key_of(str(each))) for each in self.files if phase == rotation.USE):
            if key.exists() and material.key:
                write_atomically(key, material.key)
        self.edit(
            lambda blocks: staging.arranged(blocks, material, phase, lambda e: x509.first(e).public_key)
        )

    def edit(self, change: Callable[[list[bytes]], bytes]) -> None:
        """Every bundle of it: its files, and what the kubeconfigs trust."""
        files = set(self.files)
        for config in (Kubeconfig(each.path) for each in self._configs):
            if config.cluster.get("certificate-authority-data"):
                bundle = change(CERTIFICATE.findall(config.pem("certificate-authority")))
                config.cluster["certificate-authority-data"] = base64.b64encode(bundle).decode()
                config.save()
            else:
                files.add((config.path.parent / config.cluster["certificate-authority"]).resolve())
        for path in files:
            write_atomically(path, change(CERTIFICATE.findall(read_bytes(path))))
        manager = Manifest.configured(_MANAGER)
        if self.kind == CLUSTER_CA and manager and self._is_signer(manager):
            self._align_signer(manager.flag(_SIGNER))

    def _is_signer(self, manager: Manifest) -> bool:
        return Path(manager.file_of(_SIGNER)).resolve() in (
            self.files[0],
            self.files[0].with_name(_SIGNER_FILE),
        )

    def _align_signer(self, inside: str) -> None:
        ca, ours = self.files[0], self.files[0].with_name(_SIGNER_FILE)
        first, *others = CERTIFICATE.findall(read_bytes(ca))
        if others:
            write_atomically(ours, first, 0o644)
        staging.edit_flags(_MANAGER, {_SIGNER: str(Path(inside).with_name((ours if others else ca).name))})
        if not others:
            ours.unlink(missing_ok=True)

    def _signing_file(self) -> str:
        return next((str(each) for each in self.files if os.path.exists(pki.key_of(str(each)))), "")

    def _certificates(self) -> list[x509.Certificate]:
        return [each for path in self.files for each in x509.read_all(read_bytes(path), path)]

    def _leaves(self) -> list[Leaf]:
        """Also those that only lie beside the CA, such as Kubespray's copies for other hosts."""
        beside = [
            each for ca in self.files for pattern in ("*.crt", "*.pem") for each in ca.parent.glob(pattern)
        ]
        beside.append(kubelet_settings.root() / "pki/kubelet-server-current.pem")
        candidates = [
            *(Leaf(str(each), str(each), "") for each in beside if each.is_file()),
            *certificates.leaves(),
        ]
        issuers, found = {each.subject for each in self._certificates()}, {}
        for leaf in (leaf for leaf in candidates if CERTIFICATE.search(leaf.pem())):
            certificate = x509.first(leaf.pem())
            if (
                certificate.issuer in issuers
                and certificate.issuer != certificate.subject
                and not certificate.is_ca
            ):
                found[os.path.realpath(leaf.path)] = leaf
        return list(found.values())

    def _problem(self) -> str:
        own, manager = self._certificates(), Manifest.configured(_MANAGER)
        keys, where = {each.public_key for each in own}, ", ".join(map(str, self.files))
        if len(keys) > 1:
            return f"there is more than one CA in {where}"
        if own[0].issuer != own[0].subject or own[0].forbids_intermediates:
            return f"{where} is an intermediate CA, or may sign none"
        for other in (Authority(kind) for kind in rotation.AUTHORITIES if kind != self.kind):
            if keys & {each.public_key for each in other._certificates()}:
                return f"{where} is the {other.kind} too"
        if self.kind == CLUSTER_CA and manager:
            root = Path(manager.file_of("root-ca-file")).resolve()
            if root not in self.files or (manager.flag(_SIGNER) and not self._is_signer(manager)):
                return f"the controller manager signs with, or publishes, another CA than {where}"
        return ""


@ops.handles(ops.SignUnderNewCa)
def sign(kind: str, requests: Sequence[ops.Request]) -> ops.Result:
    material, new = staging.read(kind), (str(staging.path(kind, "new")), str(staging.path(kind, "key")))
    with memory_file(material.old + material.new) as trusted:
        signed = {
            each["path"]: pki.transfer(each["pem"].encode(), trusted, *new).decode() for each in requests
        }
    return {"changed": False, "signed": signed}
