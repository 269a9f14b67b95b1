"""Rules that make joining nodes ready. None of them touches the cluster."""

import copy
from collections.abc import Mapping
from dataclasses import replace

from ....module_utils._contract import flags as _flags, operations as ops
from ....module_utils._contract.addresses import endpoint_url, in_flags, is_address, port_of, url
from ....module_utils._contract.markers import JOINING, MEMBER_PREFIX
from ....module_utils._contract.names import APISERVER, VERSION, has_own_client_certificate
from ....module_utils._contract.observation import Member
from ..._cluster.cluster import Cluster
from ..._input.versions import Version
from ..._plan import flows
from ..._plan.flows import Call
from ..._plan.steps import Reach, Step
from ..._words import listing
from .. import binaries, etcd_runtime, signing
from . import balancers, changes, kubelet_flags, setups, source_nodes

# What an interrupted run prepared serves the next run for this long.
_FRESH_SECONDS = 600


def peer_url(cluster: Cluster, name: str) -> str:
    return url(cluster.peer_host(name), port_of(cluster.etcd.voters[0].peer_urls[0], 2380))


def install(cluster: Cluster) -> Step | None:
    needs: dict[str, dict[str, str]] = {}
    for name in changes.new_control_planes(cluster):
        needs[name] = kubernetes_binaries(cluster, source_nodes.control_plane(cluster))
    for name in () if cluster.stacked else changes.new_members(cluster):
        needs.setdefault(name, {}).update(etcd_runtime.of(cluster).for_joining(_etcd_version(cluster)))
    needs = {
        name: lack for name, wanted in needs.items() if (lack := binaries.lacking(cluster, name, wanted))
    }
    if not needs:
        return None
    sequences = [binaries.install(cluster, name, lack) for name, lack in needs.items()]
    for name, lack in needs.items():
        cluster.host(name).system.binaries.update(lack)
        cluster.host(name).system.install_interrupted = False
    what = binaries.describe({program: at for lack in needs.values() for program, at in lack.items()})
    hosts, reason = listing(sorted(needs)), "the cluster runs that version"
    return Step("install", hosts, f"Install {what} on {hosts}", reason, sequences, reach=Reach.PREPARING)


def fetch_for_return(cluster: Cluster, name: str | None) -> list[Call]:
    """For a host that is rebuilt in place, so that no download can fail once it is out."""
    if not name or name not in cluster.etcd_hosts or not cluster.host(name).seen:
        return []
    if cluster.stacked:
        wanted = kubernetes_binaries(cluster, source_nodes.control_plane(cluster, but=name))
    else:
        wanted = etcd_runtime.of(cluster).for_joining(_etcd_version(cluster, but=cluster.member_of(name)))
    lack = binaries.lacking(cluster, name, wanted)
    return binaries.fetch(cluster, name, lack) if lack else []


def kubernetes_binaries(cluster: Cluster, source_node: str) -> dict[str, str]:
    source = cluster.host(source_node)
    wanted = ["kubeadm", "kubelet", *(["kubectl"] if source.system.binaries.get("kubectl") else [])]
    # A vendor's image has a suffix, as in v1.33.4_vendor.1, that no release of the binaries has.
    release = VERSION.match(source.pods[APISERVER].version)
    return dict.fromkeys(wanted, release[0] if release else source.pods[APISERVER].version)


def _etcd_version(cluster: Cluster, but: Member | None = None) -> str:
    return min((v.version for v in cluster.etcd.voters if v.healthy and v is not but), key=Version.parse)


def equip(cluster: Cluster) -> Step | None:
    work = {name: calls for name in cluster.wanted if (calls := _equip(cluster, name))}
    title, sequences = f"Give {listing(work)} certificates and configuration", list(work.values())
    return (
        Step("equip", listing(work), title, "nothing starts yet", sequences, reach=Reach.PREPARING)
        if work
        else None
    )


def check_peers(cluster: Cluster) -> Step | None:
    """Every joining node against every live member and each other, before the first one joins."""
    joining = {name: peer_url(cluster, name) for name in changes.new_members(cluster)}
    stand_ins = [ops.Peer(name=name, url=at, greeting=f"quorate {name}") for name, at in joining.items()]
    members = [
        ops.Peer(name=str(v), url=v.peer_urls[0], greeting="") for v in cluster.etcd.voters if v.healthy
    ]
    peers = {name: [p for p in (*members, *stand_ins) if p["url"] != at] for name, at in joining.items()}
    proofs = {name: [f"{MEMBER_PREFIX} reaches {peer['url']}" for peer in peers[name]] for name in joining}
    if all(_is_fresh(cluster, name, proof) for name in joining for proof in proofs[name]):
        return None

    calls = [
        *(Call(each["name"], ops.Listen(_bound(cluster, each), each["greeting"])) for each in stand_ins),
        *(Call(name, ops.ReachPeers(stand_ins)) for name in cluster.voting()),
        *(Call(name, ops.ReachPeers(peers[name], _source_address(cluster, name))) for name in joining),
        *(Call(name, ops.NotePeers(proofs[name])) for name in joining),
    ]
    for name in joining:
        cluster.host(name).markers.update(dict.fromkeys(proofs[name], 0))
    title = f"Prove that {listing(joining)} and the members reach each other"
    reason, undo = "on the peer port, in both directions", [Call(n, ops.StopListening()) for n in joining]
    return Step("check_peers", listing(joining), title, reason, [calls], undo, reach=Reach.PREPARING)


def _source_address(cluster: Cluster, name: str) -> str:
    """Members check it against the certificate. A name is taken to lead to the host's address."""
    return cluster.peer_host(name) if is_address(cluster.peer_host(name)) else cluster.address(name)


def _bound(cluster: Cluster, peer: ops.Peer) -> str:
    """On its own host, a name often stands for loopback."""
    return url(_source_address(cluster, peer["name"]), port_of(peer["url"], 2380))


def _equip(cluster: Cluster, name: str) -> list[Call]:
    host, address, node_name = cluster.host(name), cluster.address(name), cluster.node_name(name)
    member_proof = f"{MEMBER_PREFIX} equipped {cluster.member_name(name)} {address}"
    plane_proof = f"control plane equipped {node_name} {address} {host.system.binaries.get('kubeadm')}"
    as_member = name in changes.new_members(cluster) and not _is_fresh(cluster, name, member_proof)
    as_plane = name in cluster.control_plane and not changes.has_started(cluster, name)
    as_plane = as_plane and (as_member if cluster.stacked else not _is_fresh(cluster, name, plane_proof))
    if not (as_member or as_plane):
        return []
    bundles, tainted, node_ips, member_name = [], False, [address], cluster.member_name(name)
    is_external = False
    if as_plane:
        source = source_nodes.control_plane(cluster)
        patches, flags = cluster.settings.kubeadm_patches, kubelet_flags.for_joining(cluster, name, source)
        others = source_nodes.counterparts(cluster, source, name, of_pods=True)
        bundles.append(Call(source, ops.BundleControlPlane("", member_name, address, patches, flags, others)))
        is_external = not cluster.host(source).pki.has_ca_key or bool(
            source_nodes.missing_keys(cluster, source)
        )
        if has_own_client_certificate(
            _flags.last(cluster.host(source).pods[APISERVER].flags, "etcd-certfile")
        ):
            bundles.append(Call(source_nodes.signer(cluster), ops.BundleEtcdClient("", name, address)))
        node = cluster.node_of(source)
        tainted = bool(node and node.tainted)
        node_ips = setups.node_ips(cluster, name, source)
        _show_equipped(cluster, name, source, others)
        balancers.show_copied(cluster, name, source)
    if as_member and not cluster.stacked:
        source = source_nodes.member(cluster)
        own = {
            cluster.address(source): address,
            **source_nodes.counterparts(cluster, source, name, of_pods=False),
        }
        bundles.append(Call(source, ops.BundleEtcdMember("", name, member_name, own)))
        host.etcd_tag = cluster.host(source).etcd_tag
    for each in bundles:
        etcd = cluster.host(each.host).etcd
        is_external |= not isinstance(each.operation, ops.BundleControlPlane) and not (
            etcd and etcd.has_ca_key
        )
    proofs = [proof for proof, made in ((member_proof, as_member), (plane_proof, as_plane)) if made]
    host.markers.update(dict.fromkeys(proofs, 0))
    waived, timeout = cluster.waived_checks(name), cluster.settings.timeout
    use = ops.Equip((), name, node_name, node_ips, tainted, waived, timeout, [] if is_external else proofs)
    signed = (
        [*signing.calls(cluster, name, {}), Call(name, ops.SetMarkers(put=proofs))] if is_external else []
    )
    return [Call(name, flows.HandOver(bundles, use)), *signed]


def _show_equipped(cluster: Cluster, name: str, source: str, others: Mapping[str, str]) -> None:
    host, addresses = cluster.host(name), {cluster.address(source): cluster.address(name), **others}
    host.markers[JOINING] = 0
    host.pki.has_ca_key, host.pki.node_name = cluster.host(source).pki.has_ca_key, cluster.node_name(name)
    given, server = cluster.host(source), endpoint_url(cluster.api.endpoint)
    host.pki.kubeconfigs = {file: named for file, named in given.pki.kubeconfigs.items() if named == server}
    if given.tools.kubespray_kubelet and given.tools.recorded_members:
        host.tools.recorded_members = list(
            cluster.api.configuration["etcd"].get("external", {}).get("endpoints", ())
        )
    host.pods = {
        component: replace(
            copy.deepcopy(pod), flags=in_flags(pod.flags, addresses), parked=True, healthy=False
        )
        for component, pod in cluster.host(source).pods.items()
    }


def _is_fresh(cluster: Cluster, name: str, proof: str) -> bool:
    return cluster.host(name).markers.get(proof, _FRESH_SECONDS) < _FRESH_SECONDS
