"""The reasons for which no playbook changes a cluster."""

from collections.abc import Callable, Collection, Iterator

from ...module_utils._contract import flags as _flags
from ...module_utils._contract.names import APISERVER, GATEWAY_FAILS, MANIFEST_PATH, TURNED_AWAY
from ...module_utils._contract.safety import State
from .._cluster import liveness, ownership
from .._cluster.cluster import Cluster
from .._conditions import overall
from .._conditions.model import ERROR, Condition
from .._words import listing


def not_one_cluster(cluster: Cluster, *, etcd_alone: bool = False) -> Iterator[str]:
    """Whether the inventory names one cluster, in a layout that we know. No goal tolerates these."""
    inventory = cluster.inventory
    if not inventory.control_plane and not etcd_alone:
        yield (
            "The control plane would be empty. List at least one host in the group kube_control_plane "
            "that is not in quorate_remove."
        )
    elif not cluster.etcd_hosts:
        yield "etcd would be empty. List at least one host in the group etcd that is not in quorate_remove."
    elif all(_is_blank(cluster, name) for name in inventory.core):
        yield (
            f"None of {listing(inventory.core)} runs a control plane, and this collection creates no "
            "cluster. List the hosts of a running one, also those that are to leave."
        )
    yield from _twins(cluster)
    authorities = _by_authority(cluster)
    if len(authorities) > 1:
        parts = "; ".join(map(listing, authorities))
        yield (
            f"The inventory names hosts of different clusters, each with its own CA: {parts}. List only one."
        )
    yield from _layout(cluster)
    yield from _closed_to_us(cluster)
    for host in cluster.seen:
        if host.stray_manifests:
            yield (
                f"{host.name}: {MANIFEST_PATH} holds {listing(host.stray_manifests)}, which the kubelet may "
                "run in place of the real manifest. Move it out of that directory."
            )


def _by_authority(cluster: Cluster) -> list[list[str]]:
    """While a CA is rotated, some hosts trust two, and those tie the rest together."""
    groups: list[tuple[set[str], list[str]]] = []
    for host in (host for host in cluster.seen if host.pki.authority):
        keys = {host.pki.authority, *host.pki.trusted}
        same = [group for group in groups if group[0] & keys]
        groups = [group for group in groups if group not in same]
        groups.append(
            (keys.union(*(each[0] for each in same)), [*(n for e in same for n in e[1]), host.name])
        )
    return sorted(sorted(names) for _keys, names in groups)


def _twins(cluster: Cluster) -> Iterator[str]:
    """Workers count too, where the goal has looked at them."""
    core = cluster.inventory.core
    machines: dict[tuple[str, ...], str] = {}
    for host in map(cluster.host, (*core, *cluster.inventory.workers)):
        first = (
            machines.setdefault((host.system.hostname, *host.system.addresses), host.name)
            if host.seen
            else host.name
        )
        if first != host.name and host.name in core:
            yield (
                f"{first} and {host.name} are the same machine. List it once. To remove the member "
                "that it ran before, give that member's ID in quorate_remove_members."
            )
        elif first != host.name:
            yield f"{first} and the worker {host.name} are the same machine. Give it one name in all groups."


def _is_blank(cluster: Cluster, name: str) -> bool:
    host = cluster.host(name)
    return cluster.is_new(name) and not (host.etcd or host.errors or host.system.missing_packages)


def _layout(cluster: Cluster) -> Iterator[str]:
    pods = [host for host in cluster.seen if host.etcd and host.etcd.kind == "static_pod"]
    if pods and not cluster.stacked:
        yield (
            f"{listing(host.name for host in pods)}: etcd runs as a static pod on a node of the cluster, "
            "but is not stacked under the API servers. Run an external member under systemd, or on a host "
            "of its own."
        )
    for member in cluster.etcd.members:
        if host := ownership.unread_runner(cluster.seen, member):
            places = listing(each.place for each in host.tools.other_etcds)
            cause = " ".join(host.errors) or "Run it as etcd.service, or as the static pod etcd.yaml."
            yield (
                f"{host.name} runs the member {member} in {places}, and its settings could not be read. "
                f"{cause}"
            )
    inventory = cluster.inventory
    if cluster.stacked and inventory.lists_etcd and pods:
        odd = sorted(set(inventory.etcd) ^ set(inventory.control_plane))
        if odd:
            yield (
                f"etcd is stacked, so the groups etcd and kube_control_plane must agree, but they differ in "
                f"{listing(odd)}. Make them equal, or leave out the group etcd."
            )
    for host in cluster.seen:
        apart = _flags.overrides(host.pods[APISERVER].flags) if APISERVER in host.pods else {}
        if lasting := [each for each in apart if each.rpartition("/")[2] not in ("events", "leases")]:
            yield (
                f"{host.name}: the API server keeps {listing(lasting)} in another etcd cluster "
                "(--etcd-servers-overrides), which no backup would hold. Move that into the main one."
            )


def _closed_to_us(cluster: Cluster) -> Iterator[str]:
    """Set-ups of etcd that no playbook can work with."""
    if any(voter.healthy for voter in cluster.etcd.voters):
        return
    errors = [(host.name, host.survey_error) for host in cluster.seen]
    errors += [(cluster.host_of(member) or str(member), member.error) for member in cluster.etcd.members]
    closed = {name: error for name, error in errors if any(sign in error for sign in TURNED_AWAY)}
    for cause in list(closed.values())[:1]:
        yield f"etcd runs, but cannot be asked from {listing(closed)} until you change it by hand: {cause}"
    urls = {h.name: h.etcd.settings.get("advertise-client-urls", "") for h in cluster.seen if h.etcd}
    if urls and all(each and "https://" not in each for each in urls.values()):
        yield f"{listing(urls)}: etcd serves its clients without TLS, which is not supported. Turn that on."
    apart = [h.name for h in cluster.seen if h.etcd and h.etcd.settings.get("listen-client-http-urls")]
    if apart:
        yield (
            f"{listing(apart)}: with --listen-client-http-urls, etcd's JSON gateway is not at the URLs that "
            "the members advertise. This is not supported. Remove that setting, one member at a time."
        )


def quorum_not_lost(cluster: Cluster) -> Iterator[str]:
    """Why a restore must not begin. It takes proof that the quorum is lost, or consent (invariant 12).

    It adds to `not_one_cluster`.
    """
    quorum = liveness.quorum(cluster)
    errors = {} if cluster.observed.etcd else {h.name: h.survey_error for h in cluster.seen if h.survey_error}
    closed = {name: error for name, error in errors.items() if quorum is State.UP or GATEWAY_FAILS in error}
    if any(_closed_to_us(cluster)):
        return
    if closed:
        yield (
            f"etcd runs, but cannot be asked from {listing(closed)}, and neither could a restored one: "
            f"{next(iter(closed.values())).rstrip('.')}. Repair that first."
        )
    elif cluster.settings.restore_despite_quorum:
        return
    elif quorum is State.UP:
        yield (
            "etcd still has quorum, so scale.yml or remediate.yml can repair it with no outage. To go back "
            "to a backup all the same, set quorate_restore_despite_quorum=true."
        )
    elif quorum is State.UNKNOWN:
        yield (
            "etcd may still have quorum: a majority of its voters could not be asked, and is not known to "
            "be down. Repair what health.yml names, and put hosts that are lost for good in quorate_remove. "
            "To restore all the same, set quorate_restore_despite_quorum=true."
        )


def health_errors(
    cluster: Cluster, exempt: Collection[str] = (), tolerates: Callable[[Condition], bool] = lambda _: False
) -> list[str]:
    """Every error among the conditions, except those on exempt hosts or members, and those tolerated."""
    reasons = [f"{host.name}: {error}" for host in cluster.seen for error in host.errors]
    for finding in overall.findings(cluster):
        excused = not {finding.host, *finding.about}.isdisjoint(exempt) or tolerates(finding)
        excused = excused or not finding.blocks
        excused = excused and finding.reason != "ClusterIdMismatch"
        if finding.severity == ERROR and finding.type != overall.COMPONENTS_HEALTHY and not excused:
            reasons.append(str(finding))
    return list(dict.fromkeys(reasons))
