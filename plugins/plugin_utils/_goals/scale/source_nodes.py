"""Which live host a joining node is copied from."""

import posixpath
from collections.abc import Mapping

from ....module_utils._contract import flags as _flags
from ....module_utils._contract.addresses import LISTENING, host_of, is_loopback
from ....module_utils._contract.markers import UPGRADING
from ....module_utils._contract.names import APISERVER
from ....module_utils._contract.observation import Host
from ..._cluster.cluster import Cluster
from ..._input.versions import Version
from ..._plan.steps import Refusal
from ..._words import listing


def control_plane(cluster: Cluster, but: str = "") -> str:
    """One of the oldest version, since the joining node's kubelet may lead no API server."""
    versions = {name: version_of(cluster.host(name)) for name in cluster.serving() if name != but}
    oldest = min(filter(None, versions.values()), default=None)
    able = [name for name in versions if versions[name] == oldest and cluster.host(name).pki.has_ca_key]
    if not able:
        which = f" of version {oldest}" * (len(set(versions.values())) > 1)
        raise Refusal(
            f"No serving control-plane node{which} has the CA's key, so no certificate can be issued. An "
            "external CA is not supported: put ca.key on one node for this run."
        )
    whole = [name for name in able if not _missing_keys(cluster, name)]
    if not whole:
        raise Refusal(
            f"{able[0]} has the cluster CA's key, but lacks {listing(_missing_keys(cluster, able[0]))}, so "
            "not all certificates can be issued. Put that there too for this run."
        )

    def foreign(name: str) -> list[str]:
        pods = cluster.host(name).pods
        own = _flags.last(pods[APISERVER].flags, "advertise-address")
        return [each for pod in pods.values() for each in _other_addresses(pod.flags, own)]

    whole.sort(
        key=lambda n: (not cluster.host(n).tools.kubespray_kubelet, UPGRADING in cluster.host(n).markers)
    )
    return _copyable({name: foreign(name) for name in whole})


def version_of(host: Host) -> Version | None:
    """Of its API server, if the image's tag has one."""
    return Version.of(host.pods[APISERVER].version)


def signer(cluster: Cluster) -> str:
    """A host that can issue certificates for external etcd."""
    return _signers(cluster)[0]


def member(cluster: Cluster) -> str:
    def foreign(name: str) -> list[str]:
        etcd = cluster.host(name).etcd
        flags = {flag: [value] for flag, value in etcd.settings.items()} if etcd else {}
        return _other_addresses(flags, cluster.address(name))

    return _copyable({name: foreign(name) for name in _signers(cluster)})


def _signers(cluster: Cluster) -> list[str]:
    able = [name for name in cluster.voting() if (etcd := cluster.host(name).etcd) and etcd.has_ca_key]
    if not able:
        raise Refusal(
            "No healthy etcd host has the key of etcd's CA, so no certificate can be issued. "
            "Put it beside the CA's certificate on one of them for this run."
        )
    return able


def _missing_keys(cluster: Cluster, name: str) -> list[str]:
    """Of the other CAs with which kubeadm signs."""
    directory = cluster.api.configuration.get("certificatesDir") or "/etc/kubernetes/pki"
    needed = [posixpath.join(directory, ca) for ca in ("front-proxy-ca", *["etcd/ca"] * cluster.stacked)]
    keyless = {each.path for each in cluster.host(name).pki.certificates if each.is_ca and not each.has_key}
    return [f"{ca}.key" for ca in needed if f"{ca}.crt" in keyless]


def _other_addresses(flags: _flags.Flags, own: str) -> list[str]:
    """A copy gets the joining node's address in place of `own`, and would keep these as they are."""
    return [
        f"{host} in --{flag}"
        for flag in LISTENING
        for host in (host_of(each) for each in _flags.items(flags, flag) if not each.startswith("unix"))
        if host not in (own.lower(), "", "0.0.0.0", "::") and not is_loopback(host)
    ]


def _copyable(foreign: Mapping[str, list[str]]) -> str:
    name = min(foreign, key=lambda each: bool(foreign[each]))
    if foreign[name]:
        raise Refusal(
            f"{name} has a second address or name in its settings ({listing(foreign[name])}), as with "
            "access_ip or dual stack, and a joining node's copy of them would keep it. Give one such host a "
            "single address there, beside loopback or 0.0.0.0, or add the joining node by other means."
        )
    return name
