"""Rules that make newcomers ready. None of them touches the cluster."""

from __future__ import annotations

import copy
from dataclasses import replace

from ....module_utils import _flags
from ....module_utils._addresses import endpoint_url, port_of, url
from ....module_utils._host.donor import has_own_client_certificate
from ....module_utils._host.installers.programs import VERSION
from ....module_utils._host.marks import JOINING, MEMBER_PREFIX
from ....module_utils._pods.manifest import APISERVER
from ....module_utils._pods.own_address import in_flags
from ..._cluster import Cluster
from ..._picture import Member
from ..._steps import Call, Step, listing
from ..._versions import Version
from .. import programs
from . import changes, donors, kubelet_flags, setups

# What an interrupted run prepared serves the next run for this long.
_FRESH_SECONDS = 600


def peer_url(cluster: Cluster, name: str) -> str:
    return url(cluster.address(name), port_of(cluster.etcd.voters[0].peer_urls[0], 2380))


def install(cluster: Cluster) -> Step | None:
    needs: dict[str, dict[str, str]] = {}
    for name in changes.new_control_planes(cluster):
        needs[name] = _kubernetes_programs(cluster)
    for name in () if cluster.stacked else changes.new_members(cluster):
        needs.setdefault(name, {})["etcd"] = _etcd_version(cluster)
    needs = {
        name: lack for name, wanted in needs.items() if (lack := programs.lacking(cluster, name, wanted))
    }
    if not needs:
        return None
    threads = [programs.install(cluster, name, lack) for name, lack in needs.items()]
    for name, lack in needs.items():
        cluster.host(name).programs.update(lack)
        cluster.host(name).install_interrupted = False
    what = programs.describe(
        {program: version for lack in needs.values() for program, version in lack.items()}
    )
    hosts = listing(sorted(needs))
    return Step("install", hosts, f"Install {what} on {hosts}", "the cluster runs that version", threads)


def fetch_for_return(cluster: Cluster, name: str | None) -> list[Call]:
    """For a host that is rebuilt in place, so that no download can fail once it is out."""
    if not name or name not in cluster.etcd_hosts or not cluster.host(name).seen:
        return []
    if cluster.stacked:
        wanted = _kubernetes_programs(cluster, but=name)
    else:
        wanted = {"etcd": _etcd_version(cluster, but=cluster.member_of(name))}
    lack = programs.lacking(cluster, name, wanted)
    return programs.fetch(cluster, name, lack) if lack else []


def _kubernetes_programs(cluster: Cluster, but: str = "") -> dict[str, str]:
    donor = cluster.host(donors.control_plane(cluster, but))
    wanted = ["kubeadm", "kubelet", *(["kubectl"] if donor.programs.get("kubectl") else [])]
    # A vendor's image has a suffix, as in v1.33.4_vendor.1, that no release of the programs has.
    release = VERSION.match(donor.pods[APISERVER].version)
    return dict.fromkeys(wanted, release[0] if release else donor.pods[APISERVER].version)


def _etcd_version(cluster: Cluster, but: Member | None = None) -> str:
    return min((v.version for v in cluster.etcd.voters if v.healthy and v is not but), key=Version.parse)


def equip(cluster: Cluster) -> Step | None:
    calls = {name: call for name in cluster.wanted if (call := _equip(cluster, name))}
    if not calls:
        return None
    return Step(
        "equip",
        listing(calls),
        f"Give {listing(calls)} certificates and configuration",
        "nothing starts yet",
        [[call] for call in calls.values()],
    )


def check_peers(cluster: Cluster) -> Step | None:
    """Every newcomer against every live member and every other newcomer, before the first one joins."""
    newcomers = {name: peer_url(cluster, name) for name in changes.new_members(cluster)}
    stand_ins = [{"name": name, "url": at, "greeting": f"quorate {name}"} for name, at in newcomers.items()]
    members = [{"name": str(v), "url": v.peer_urls[0]} for v in cluster.etcd.voters if v.healthy]
    peers = {name: [p for p in (*members, *stand_ins) if p["url"] != at] for name, at in newcomers.items()}
    proofs = {name: [f"{MEMBER_PREFIX} reaches {peer['url']}" for peer in peers[name]] for name in newcomers}
    if all(_is_fresh(cluster, name, proof) for name in newcomers for proof in proofs[name]):
        return None

    def join(name: str, action: str, **params: object) -> Call:
        return Call.private("node/join", name, action, **params)

    calls = [
        *(
            join(each["name"], "listen", peer_url=each["url"], greeting=each["greeting"])
            for each in stand_ins
        ),
        *(join(name, "reach_peers", peers=stand_ins) for name in cluster.voting()),
        *(
            join(name, "reach_peers", peers=peers[name], own_address=cluster.address(name))
            for name in newcomers
        ),
        *(join(name, "note_peers", proofs=proofs[name]) for name in newcomers),
    ]
    for name in newcomers:
        cluster.host(name).marks.update(dict.fromkeys(proofs[name], 0))
    return Step(
        "check_peers",
        listing(newcomers),
        f"Prove that {listing(newcomers)} and the members reach each other",
        "on the peer port, in both directions",
        [calls],
        undo=[join(name, "stop_listening") for name in newcomers],
    )


def _equip(cluster: Cluster, name: str) -> Call | None:
    host, address, node_name = cluster.host(name), cluster.address(name), cluster.node_name(name)
    member_proof = f"{MEMBER_PREFIX} equipped {cluster.member_name(name)} {address}"
    plane_proof = f"control plane equipped {node_name} {address} {host.programs.get('kubeadm')}"
    as_member = name in changes.new_members(cluster) and not _is_fresh(cluster, name, member_proof)
    as_plane = name in cluster.control_plane and not changes.has_started(cluster, name)
    as_plane = as_plane and (as_member if cluster.stacked else not _is_fresh(cluster, name, plane_proof))
    if not (as_member or as_plane):
        return None
    gifts, tainted, node_ips = [], False, [address]
    if as_plane:
        donor = donors.control_plane(cluster)
        params: dict[str, object] = {
            "name": cluster.member_name(name),
            "address": address,
            "patches": cluster.settings.kubeadm_patches,
            "kubelet_flags": kubelet_flags.for_joining(cluster, name, donor),
        }
        gifts.append({"host": donor, "action": "control_plane", "params": params})
        if has_own_client_certificate(
            _flags.last(cluster.host(donor).pods[APISERVER].flags, "etcd-certfile")
        ):
            params = {"host": name, "address": address}
            gifts.append({"host": donors.signer(cluster), "action": "etcd_client", "params": params})
        node = cluster.node_of(donor)
        tainted = bool(node and node.tainted)
        node_ips = setups.node_ips(cluster, name, donor)
        _show_equipped(cluster, name, donor)
    if as_member and not cluster.stacked:
        params = {"host": name, "name": cluster.member_name(name), "address": address}
        gifts.append({"host": donors.member(cluster), "action": "etcd_member", "params": params})
    proofs = [proof for proof, made in ((member_proof, as_member), (plane_proof, as_plane)) if made]
    host.marks.update(dict.fromkeys(proofs, 0))
    own = {"host": name, "name": node_name, "node_ips": node_ips, "tainted": tainted, "proofs": proofs}
    own |= {"ignored": cluster.waived_checks(name), "timeout": cluster.settings.timeout}
    return Call("node/equip", name, {"gifts": gifts, "params": own})


def _show_equipped(cluster: Cluster, name: str, donor: str) -> None:
    host, addresses = cluster.host(name), (cluster.address(donor), cluster.address(name))
    host.marks[JOINING] = 0
    host.has_ca_key, host.node_name = True, cluster.node_name(name)
    given, server = cluster.host(donor), endpoint_url(cluster.api.endpoint)
    host.kubeconfigs = {file: named for file, named in given.kubeconfigs.items() if named == server}
    if given.kubespray_kubelet and given.recorded_members:
        host.recorded_members = list(
            cluster.api.configuration["etcd"].get("external", {}).get("endpoints", ())
        )
    host.pods = {
        component: replace(
            copy.deepcopy(pod), flags=in_flags(pod.flags, *addresses), parked=True, healthy=False
        )
        for component, pod in cluster.host(donor).pods.items()
    }


def _is_fresh(cluster: Cluster, name: str, proof: str) -> bool:
    return cluster.host(name).marks.get(proof, _FRESH_SECONDS) < _FRESH_SECONDS
