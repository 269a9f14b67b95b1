"""Rules that make joining nodes ready. None of them touches the cluster."""

import copy
from dataclasses import replace

from ....module_utils._contract import flags as _flags, operations as ops
from ....module_utils._contract.addresses import endpoint_url, in_flags, port_of, url
from ....module_utils._contract.markers import JOINING, MEMBER_PREFIX
from ....module_utils._contract.names import APISERVER, VERSION, has_own_client_certificate
from ....module_utils._contract.observation import Member
from ..._cluster.cluster import Cluster
from ..._input.versions import Version
from ..._plan import flows
from ..._plan.flows import Call
from ..._plan.steps import Reach, Step, on_hosts
from ..._words import listing
from .. import binaries
from . import changes, kubelet_flags, setups, source_nodes

# What an interrupted run prepared serves the next run for this long.
_FRESH_SECONDS = 600


def peer_url(cluster: Cluster, name: str) -> str:
    return url(cluster.address(name), port_of(cluster.etcd.voters[0].peer_urls[0], 2380))


def install(cluster: Cluster) -> Step | None:
    needs: dict[str, dict[str, str]] = {}
    for name in changes.new_control_planes(cluster):
        needs[name] = _kubernetes_binaries(cluster)
    for name in () if cluster.stacked else changes.new_members(cluster):
        needs.setdefault(name, {})["etcd"] = _etcd_version(cluster)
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
        wanted = _kubernetes_binaries(cluster, but=name)
    else:
        wanted = {"etcd": _etcd_version(cluster, but=cluster.member_of(name))}
    lack = binaries.lacking(cluster, name, wanted)
    return binaries.fetch(cluster, name, lack) if lack else []


def _kubernetes_binaries(cluster: Cluster, but: str = "") -> dict[str, str]:
    source = cluster.host(source_nodes.control_plane(cluster, but))
    wanted = ["kubeadm", "kubelet", *(["kubectl"] if source.system.binaries.get("kubectl") else [])]
    # A vendor's image has a suffix, as in v1.33.4_vendor.1, that no release of the binaries has.
    release = VERSION.match(source.pods[APISERVER].version)
    return dict.fromkeys(wanted, release[0] if release else source.pods[APISERVER].version)


def _etcd_version(cluster: Cluster, but: Member | None = None) -> str:
    return min((v.version for v in cluster.etcd.voters if v.healthy and v is not but), key=Version.parse)


def equip(cluster: Cluster) -> Step | None:
    work = {name: flow for name in cluster.wanted if (flow := _equip(cluster, name))}
    title = "Give {} certificates and configuration"
    return on_hosts("equip", title, "nothing starts yet", work, reach=Reach.PREPARING)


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
        *(Call(each["name"], ops.Listen(each["url"], each["greeting"])) for each in stand_ins),
        *(Call(name, ops.ReachPeers(stand_ins)) for name in cluster.voting()),
        *(Call(name, ops.ReachPeers(peers[name], cluster.address(name))) for name in joining),
        *(Call(name, ops.NotePeers(proofs[name])) for name in joining),
    ]
    for name in joining:
        cluster.host(name).markers.update(dict.fromkeys(proofs[name], 0))
    title = f"Prove that {listing(joining)} and the members reach each other"
    reason, undo = "on the peer port, in both directions", [Call(n, ops.StopListening()) for n in joining]
    return Step("check_peers", listing(joining), title, reason, [calls], undo, reach=Reach.PREPARING)


def _equip(cluster: Cluster, name: str) -> flows.HandOver | None:
    host, address, node_name = cluster.host(name), cluster.address(name), cluster.node_name(name)
    member_proof = f"{MEMBER_PREFIX} equipped {cluster.member_name(name)} {address}"
    plane_proof = f"control plane equipped {node_name} {address} {host.system.binaries.get('kubeadm')}"
    as_member = name in changes.new_members(cluster) and not _is_fresh(cluster, name, member_proof)
    as_plane = name in cluster.control_plane and not changes.has_started(cluster, name)
    as_plane = as_plane and (as_member if cluster.stacked else not _is_fresh(cluster, name, plane_proof))
    if not (as_member or as_plane):
        return None
    bundles, tainted, node_ips, member_name = [], False, [address], cluster.member_name(name)
    if as_plane:
        source = source_nodes.control_plane(cluster)
        patches, flags = cluster.settings.kubeadm_patches, kubelet_flags.for_joining(cluster, name, source)
        bundles.append(Call(source, ops.BundleControlPlane("", member_name, address, patches, flags)))
        if has_own_client_certificate(
            _flags.last(cluster.host(source).pods[APISERVER].flags, "etcd-certfile")
        ):
            bundles.append(Call(source_nodes.signer(cluster), ops.BundleEtcdClient("", name, address)))
        node = cluster.node_of(source)
        tainted = bool(node and node.tainted)
        node_ips = setups.node_ips(cluster, name, source)
        _show_equipped(cluster, name, source)
    if as_member and not cluster.stacked:
        bundles.append(
            Call(source_nodes.member(cluster), ops.BundleEtcdMember("", name, member_name, address))
        )
    proofs = [proof for proof, made in ((member_proof, as_member), (plane_proof, as_plane)) if made]
    host.markers.update(dict.fromkeys(proofs, 0))
    waived, timeout = cluster.waived_checks(name), cluster.settings.timeout
    use = ops.Equip((), name, node_name, node_ips, tainted, waived, timeout, proofs)
    return flows.HandOver(bundles, use)


def _show_equipped(cluster: Cluster, name: str, source: str) -> None:
    host, addresses = cluster.host(name), (cluster.address(source), cluster.address(name))
    host.markers[JOINING] = 0
    host.pki.has_ca_key, host.pki.node_name = True, cluster.node_name(name)
    given, server = cluster.host(source), endpoint_url(cluster.api.endpoint)
    host.pki.kubeconfigs = {file: named for file, named in given.pki.kubeconfigs.items() if named == server}
    if given.tools.kubespray_kubelet and given.tools.recorded_members:
        host.tools.recorded_members = list(
            cluster.api.configuration["etcd"].get("external", {}).get("endpoints", ())
        )
    host.pods = {
        component: replace(
            copy.deepcopy(pod), flags=in_flags(pod.flags, *addresses), parked=True, healthy=False
        )
        for component, pod in cluster.host(source).pods.items()
    }


def _is_fresh(cluster: Cluster, name: str, proof: str) -> bool:
    return cluster.host(name).markers.get(proof, _FRESH_SECONDS) < _FRESH_SECONDS
