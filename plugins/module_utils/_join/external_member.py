"""A new external member in the image of this one, whether that runs under systemd or as a static pod."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Mapping

from .._contract import flags as _flags, operations as ops
from .._contract.addresses import in_flags, substitute
from .._contract.errors import Refused
from .._etcd import definition, local
from .._install import binaries
from .._kube import kubeadm
from .._kubelet import kubelet_settings
from .._kubelet.manifest import PARKED_DIR, Manifest, path_of
from .._kubelet.own_address import in_variable
from .._pki import pki, sealing, x509
from .._system import units
from .._system.command import run
from .._system.entries import Entry
from .._system.files import read_text
from . import source_node

BRIEFING = "/member.json"


@ops.handles(ops.BundleEtcdMember)
def bundle(recipient: str, host: str, name: str, replacements: Mapping[str, str]) -> ops.Result:
    """`replacements` has the joining node's addresses and names, by this member's."""
    etcd = local.require()
    if os.path.realpath(etcd.file("peer-trusted-ca-file") or etcd.tls.ca) != os.path.realpath(etcd.tls.ca):
        raise Refused("etcd has separate CAs for peers and clients, which is not supported.")
    names = list(dict.fromkeys([host, *replacements.values(), "localhost", "127.0.0.1", "::1"]))
    entries = sealing.collect(filter(os.path.exists, (etcd.tls.ca, pki.key_of(etcd.tls.ca))))
    briefing = {
        "user": etcd.unit.user if etcd.unit else "root",
        "runtime": kubelet_settings.runtime_endpoint(),
    }
    if etcd.pod:
        entries += _as_pod(etcd, etcd.pod, host, name, names, replacements)
    elif etcd.unit:
        entries += _as_unit(etcd, etcd.unit, host, name, names, replacements)
    return source_node.sealed(entries, recipient, {BRIEFING: briefing})


@ops.handles(ops.BundleEtcdClient)
def client(recipient: str, host: str, address: str) -> ops.Result:
    """A new API server's own client certificate, as Kubespray names it."""
    ca = local.require().tls.ca
    return source_node.sealed(
        _leaf(ca, f"etcd-node-{host}", [host, address], _beside(ca, "node", host)), recipient
    )


def equip(briefing: Mapping[str, str], entries: list[Entry], timeout: float) -> None:
    """On the joining node. The copied unit may look for its program where the source node has it."""
    program = (
        "kubelet" if any(entry.path == str(path_of("etcd", PARKED_DIR)) for entry in entries) else "etcd"
    )
    installed = binaries.home(program)
    units.ensure_user(briefing["user"])
    if units.files_of("etcd"):
        run("systemctl", "disable", "etcd")
    sealing.place(entries)
    expected = units.program_of(program)
    if installed and expected and not os.path.lexists(expected):
        expected.parent.mkdir(parents=True, exist_ok=True)
        expected.symlink_to(installed)
    if installed:
        units.ensure(program, installed)
    units.reload()
    for pod in filter(None, [Manifest.parked("etcd")]):
        kubeadm.pull_etcd(pod, pod.tag, briefing["runtime"], timeout)


def _as_pod(
    etcd: local.LocalEtcd,
    pod: Manifest,
    host: str,
    name: str,
    names: list[str],
    replacements: Mapping[str, str],
) -> list[Entry]:
    """With the kubelet that runs it, which belongs to no cluster."""
    pairs = {(etcd.file(f"{side}cert-file"), etcd.file(f"{side}key-file")) for side in ("", "peer-")}
    entries = [
        e
        for pair in sorted({*pairs, (etcd.tls.cert, etcd.tls.key)})
        for e in _leaf(etcd.tls.ca, host, names, pair)
    ]
    configuration = _flags.last(kubelet_settings.flags(), "config")
    texts = {
        **units.files_of("kubelet"),
        **({Path(configuration): read_text(Path(configuration))} if configuration else {}),
    }
    entries += [
        Entry.file(path, substitute(text, replacements).encode(), 0o644) for path, text in texts.items()
    ]
    return [
        *entries,
        Entry.file(path_of("etcd", PARKED_DIR), source_node.adapted(pod, name, replacements).text().encode()),
    ]


def _as_unit(
    etcd: local.LocalEtcd,
    unit: definition.Definition,
    host: str,
    name: str,
    names: list[str],
    replacements: Mapping[str, str],
) -> list[Entry]:
    ca, owner = etcd.tls.ca, Path(etcd.file("key-file")).owner() if unit.user == "root" else unit.user
    member, admin = _beside(ca, "member", host), _beside(ca, "admin", host)
    entries = _leaf(ca, f"etcd-member-{host}", names, member, owner)
    own = in_flags({flag: [value] for flag, value in etcd.settings.items()}, replacements)
    settings: dict[str, str | None] = {flag: values[0] for flag, values in own.items()}
    settings.update(
        {f"{side}{part}-file": path for side in ("", "peer-") for part, path in zip(("cert", "key"), member)}
    )
    settings.update({"name": name, "initial-cluster-state": "existing", "force-new-cluster": None})
    variables = {
        key: in_variable(key, value, replacements)
        for key, value in unit.environment.items()
        if not key.startswith("ETCD_")
    }
    if etcd.tls.cert != etcd.file("cert-file") or definition.ENV_FILE in unit.files:
        entries += _leaf(ca, f"etcd-admin-{host}", names, admin, owner)
        variables.update({key: admin["KEY" in key] for key in ("ETCDCTL_CERT", "ETCDCTL_KEY")})
    texts = unit.with_variables(variables).with_settings(settings).files
    # This comes first, so that the host never looks like a member that is in service.
    files = [Entry.file(definition.PARKED_ENV, texts.pop(definition.ENV_FILE, "").encode(), 0o640)]
    for path, text in texts.items():
        files.append(
            Entry.file(
                path,
                text.encode(),
                path.stat().st_mode & 0o777 if path.exists() else 0o644,
                path.owner() if path.exists() else "root",
            )
        )
    return [*entries, *files]


def _beside(ca: str, kind: str, host: str) -> tuple[str, str]:
    stem = os.path.join(os.path.dirname(ca), f"{kind}-{host}")
    return f"{stem}.pem", f"{stem}-key.pem"


def _leaf(
    ca: str, subject: str, names: list[str], paths: tuple[str, str], owner: str = "root"
) -> list[Entry]:
    # As long as the CA lasts: nothing renews these by itself.
    days = max(1, int(x509.first(Path(ca).read_bytes()).not_after - time.time()) // 86400)
    with pki.signer(ca) as authority:
        cert, key = pki.issue(*authority, subject, names, days=days)
    return [Entry.file(paths[0], cert, 0o640, owner), Entry.file(paths[1], key, 0o600, owner)]
