"""Which etcd cluster is ours, where lost hosts have come back after a restore and formed a second one.

The wanted hosts decide. Size and health say nothing: two that come back outnumber one that was restored.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from ...module_utils._contract import flags as _flags
from ...module_utils._contract.addresses import host_of, is_loopback, port_of
from ...module_utils._contract.markers import BOOTSTRAPPED, RESTORING
from ...module_utils._contract.names import APISERVER
from ...module_utils._contract.observation import Host, Member
from .._input.inventory import Inventory
from .merging import Observation


def observation(hosts: Mapping[str, Host], inventory: Inventory) -> Observation:
    """With the members, the API and the Nodes of our cluster only."""
    foreign = strangers(hosts, inventory)
    if not foreign:
        return Observation.of(hosts)
    ours = cluster_id(hosts, inventory)
    # An API server that still lists the lost members may have been answered by them.
    heeded = {
        name: replace(host, survey=None) if host.survey and host.survey.cluster_id != ours else host
        for name, host in hosts.items()
        if name not in foreign
    }
    return replace(Observation.of(heeded), hosts=dict(hosts))


def cluster_id(hosts: Mapping[str, Host], inventory: Inventory) -> str:
    """That of the wanted hosts' members. Empty if they have none, or disagree."""
    wanted = [hosts[name] for name in {*inventory.control_plane, *inventory.etcd} if name in hosts]
    bootstrapped = [host for host in wanted if BOOTSTRAPPED in host.markers]
    members = bootstrapped or [host for host in wanted if host.etcd or RESTORING in host.markers]
    ids = {host.data.cluster_id for host in members if host.data} - {""}
    return ids.pop() if len(ids) == 1 else ""


def strangers(hosts: Mapping[str, Host], inventory: Inventory) -> list[str]:
    """The hosts in quorate_remove with a member of another cluster, or an API server that uses one."""
    leaving = [hosts[name] for name in inventory.remove if name in hosts]
    ours = cluster_id(hosts, inventory) if leaving else ""
    if not ours or not _is_used(ours, hosts, inventory):
        return []
    members = [host for host in leaving if host.data and host.data.cluster_id not in (ours, "")]
    addresses = {each for host in members for each in _names(host)}

    def uses_them(host: Host) -> bool:
        answered = bool(host.survey and host.survey.cluster_id != ours)
        return not host.data and (answered or not addresses.isdisjoint(_etcd_servers(host)))

    return [host.name for host in leaving if host in members or uses_them(host)]


def rivals(hosts: Mapping[str, Host], inventory: Inventory) -> dict[str, list[str]]:
    """The wanted hosts by etcd cluster, if more than one of those works. Then none is ours."""
    found: dict[str, list[str]] = {}
    for host in (hosts[name] for name in sorted({*inventory.control_plane, *inventory.etcd} & set(hosts))):
        if host.etcd and host.survey and any(voter.healthy for voter in host.survey.voters):
            found.setdefault(host.survey.cluster_id, []).append(host.name)
    return found if len(found) > 1 else {}


def _is_used(ours: str, hosts: Mapping[str, Host], inventory: Inventory) -> bool:
    """A stray etcd on a new host, which no wanted API server asks, does not make the old members foreign."""
    holders = [host for host in hosts.values() if host.data and host.data.cluster_id == ours]
    names = {each for host in holders for each in _names(host)}
    planes = [hosts[name] for name in inventory.control_plane if name in hosts]
    return any(not names.isdisjoint(_etcd_servers(host)) for host in planes)


def _names(host: Host) -> set[str]:
    urls = host.etcd.settings.get("advertise-client-urls", "").split(",") if host.etcd else []
    names = {host.name.lower(), *host.system.addresses, *map(host_of, filter(None, urls))}
    return {each for each in names if not is_loopback(each)}


def _etcd_servers(host: Host) -> set[str]:
    pod = host.pods.get(APISERVER)
    named = map(host_of, _flags.items(pod.flags, "etcd-servers") if pod else [])
    return {host.name.lower() if is_loopback(each) else each for each in named}


def is_in_service(host: Host) -> bool:
    """Whether any of its control plane runs, or would after a boot."""
    return bool(host.etcd) or any(not pod.parked or pod.age is not None for pod in host.pods.values())


def unread_runner(hosts: Iterable[Host], member: Member) -> Host | None:
    """The host with an etcd process at this member's peer URL, whose settings were not found or not read."""
    port = port_of(member.peer_urls[0], 2380)
    for host in hosts:
        is_there = member.address in host.system.addresses or member.address.partition(".")[0] in (
            host.name,
            host.system.hostname,
        )
        if is_there and not host.etcd and any(port in each.ports for each in host.tools.other_etcds):
            return host
    return None
