"""Which live host a joining node is copied from."""

import posixpath

from ....module_utils._contract import flags as _flags
from ....module_utils._contract.addresses import LISTENING, host_of, is_loopback
from ....module_utils._contract.markers import UPGRADING
from ....module_utils._contract.names import APISERVER
from ....module_utils._contract.observation import Host
from ..._cluster.cluster import Cluster
from ..._input.versions import Version
from ..._plan.steps import Refusal
from ..._words import listing
from .. import signing


def control_plane(cluster: Cluster, but: str = "") -> str:
    """One with the CAs' keys, if any has them, and with all that there is to copy."""
    able = _with_key(cluster, but)
    whole = [name for name in able if not missing_keys(cluster, name)] or (
        able if cluster.settings.sign_tasks else []
    )
    if not whole:
        raise Refusal(
            f"{able[0]} has the cluster CA's key, but lacks {listing(missing_keys(cluster, able[0]))}, so "
            f"not all certificates can be issued. {signing.WAY_OUT}"
        )

    def demerits(name: str) -> tuple[bool, ...]:
        host = cluster.host(name)
        has_pods = any(each.pod for each in host.tools.address_managers)
        return (
            not has_pods,
            not host.tools.kubespray_kubelet,
            UPGRADING in host.markers,
            bool(_other_hosts(cluster, name, True)),
        )

    return min(whole, key=demerits)


def for_worker(cluster: Cluster) -> str:
    return _with_key(cluster)[0]


def _with_key(cluster: Cluster, but: str = "") -> list[str]:
    """Of the oldest version, since the joining node's kubelet may lead no API server."""
    versions = {name: version_of(cluster.host(name)) for name in cluster.serving() if name != but}
    oldest = min(filter(None, versions.values()), default=None)
    fitting = [name for name in versions if versions[name] == oldest]
    able = [name for name in fitting if cluster.host(name).pki.has_ca_key] or (
        fitting if cluster.settings.sign_tasks else []
    )
    if not able:
        which = f" of version {oldest}" * (len(set(versions.values())) > 1)
        raise Refusal(
            f"No serving control-plane node{which} has the CA's key, so no certificate can be issued. "
            f"{signing.WAY_OUT}"
        )
    return able


def version_of(host: Host) -> Version | None:
    """Of its API server, if the image's tag has one."""
    return Version.of(host.pods[APISERVER].version)


def signer(cluster: Cluster) -> str:
    """A host that can issue certificates for external etcd."""
    return _signers(cluster)[0]


def member(cluster: Cluster) -> str:
    return min(_signers(cluster), key=lambda name: bool(_other_hosts(cluster, name, False)))


def counterparts(cluster: Cluster, source: str, name: str, *, of_pods: bool) -> dict[str, str]:
    """The joining node's further addresses and names, by those in the source node's pods or in its member."""
    others = _other_hosts(cluster, source, of_pods)
    found = {theirs: cluster.counterpart(source, theirs, name) for theirs in others}
    unknown = [f"{theirs} in --{others[theirs]}" for theirs, own in found.items() if not own]
    if unknown:
        raise Refusal(
            f"{source} has a second address or name in its settings ({listing(unknown)}), and what would "
            f"stand for it on {name} cannot be told. Give {name} exactly one address on that network or, "
            "for a peer's name, set quorate_peer_name."
        )
    return found


def _signers(cluster: Cluster) -> list[str]:
    able = [name for name in cluster.voting() if (etcd := cluster.host(name).etcd) and etcd.has_ca_key]
    able = able or (
        [n for n in cluster.voting() if cluster.host(n).etcd] if cluster.settings.sign_tasks else []
    )
    if not able:
        raise Refusal(
            "No healthy etcd host has the key of etcd's CA, so no certificate can be issued. "
            f"{signing.WAY_OUT}"
        )
    return able


def missing_keys(cluster: Cluster, name: str) -> list[str]:
    """Of the other CAs with which kubeadm signs."""
    directory = cluster.api.configuration.get("certificatesDir") or "/etc/kubernetes/pki"
    needed = [posixpath.join(directory, ca) for ca in ("front-proxy-ca", *["etcd/ca"] * cluster.stacked)]
    keyless = {each.path for each in cluster.host(name).pki.certificates if each.is_ca and not each.has_key}
    return [f"{ca}.key" for ca in needed if f"{ca}.crt" in keyless]


def _other_hosts(cluster: Cluster, name: str, of_pods: bool) -> dict[str, str]:
    """Where the host listens or is advertised, beside its own address. Each with a flag that says so."""
    host = cluster.host(name)
    own = _flags.last(host.pods[APISERVER].flags, "advertise-address") if of_pods else cluster.address(name)
    settings = host.etcd.settings.items() if host.etcd else ()
    every = (
        [pod.flags for pod in host.pods.values()]
        if of_pods
        else [{flag: [value] for flag, value in settings}]
    )
    return {
        each: flag
        for flags in every
        for flag in LISTENING
        for each in (host_of(url) for url in _flags.items(flags, flag) if not url.startswith("unix"))
        if each not in (own.lower(), "", "0.0.0.0", "::") and not is_loopback(each)
    }
