"""What can be proved of an API server that does not serve us. A 401 or a time-out proves nothing."""

from __future__ import annotations

import ipaddress
import posixpath
from dataclasses import dataclass, field

from .._contract import flags as _flags
from .._contract.addresses import host_of, is_address, is_loopback
from .._contract.errors import QuorateError, Unreachable
from .._contract.names import APISERVER
from .._contract.safety import State, apiserver_state
from .._etcd import local, stored, survey
from .._etcd.client import Client
from .._kube.client import ApiError, Kube
from .._kubelet.manifest import Manifest
from .._kubelet.running import processes
from .._system import process

# Without etcd, /readyz waits out two checks of 2 s each before it says so.
_READYZ_SECONDS = 6
_ETCD_SECONDS = 4


@dataclass(frozen=True)
class Standing:
    state: State
    # The addresses of the other API servers that hold a lease in etcd.
    others: list[str] = field(default_factory=list)


def of(manifest: Manifest, kube: Kube) -> Standing:
    """Of this node's API server, which has just failed to serve `kube`."""
    servers = process.find(APISERVER)
    # The manifest may be the one that is about to be written.
    flags = _flags.parse(servers[0].argv) if servers else {}
    leases = _leases(manifest, flags) if servers else None
    own = _flags.last(flags, "advertise-address")
    own = str(ipaddress.ip_address(own)) if is_address(own) else ""
    announced = own in leases if own and leases is not None else None
    not_ready = bool(servers) and announced is not False and _says_not_ready(kube)
    state = apiserver_state(serves=False, runs=bool(servers), not_ready=not_ready, announced=announced)
    return Standing(state, [address for address in leases or () if address != own] if own else [])


def _says_not_ready(kube: Kube) -> bool:
    try:
        kube.using(kube.tls, _READYZ_SECONDS).text("/readyz")
    except ApiError as error:
        return error.status == 500
    except Unreachable:
        pass
    return False


def _leases(manifest: Manifest, flags: _flags.Flags) -> list[str] | None:
    """The addresses that API servers announce, or None if that cannot be told.

    Each renews a key in etcd that lasts 15 s, from which the Service `kubernetes` gets its endpoints.
    Reading them there takes neither an API server nor the administrator's certificate.
    """
    endpoints, tls = _flags.items(flags, "etcd-servers"), local.apiserver_tls(manifest)
    if endpoints and all(is_loopback(host_of(each)) for each in endpoints) and not processes("etcd"):
        return []
    prefix = posixpath.join("/", _flags.last(flags, "etcd-prefix", "/registry"), "masterleases/")
    try:
        etcd = local.find()
        peers = [url for each in stored.members(etcd.data_dir) for url in each.client_urls] if etcd else []
        seen = survey.look([*endpoints, *peers], tls, _ETCD_SECONDS).observed
        if seen.facts().quorum() is State.DOWN:
            return []
        if _flags.last(flags, "endpoint-reconciler-type", "lease") != "lease":
            return None
        for member in (each for each in seen.voters if each.healthy):
            with Client(member.client_urls[0], tls) as client:
                return [key[len(prefix) :] for key in client.keys(prefix, survey.PATIENCE)]
    except QuorateError:
        pass
    return None
