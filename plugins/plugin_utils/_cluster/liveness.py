"""Whether a member, an API server and etcd's quorum are up, down or unknown, by all that the hosts said."""

from dataclasses import replace

from ...module_utils._contract.names import APISERVER
from ...module_utils._contract.observation import Etcd, Host, Member
from ...module_utils._contract.safety import EtcdFacts, MemberFacts, State
from . import ownership
from .cluster import Cluster


def etcd(cluster: Cluster) -> EtcdFacts:
    """Where no member answers, the member list is that of a host's database."""
    seen, known = _ours(cluster), cluster.observed.etcd
    if not known:
        # That of a member which is down may be out of date.
        source = max(seen, key=lambda host: (bool(_runs(host)), len(host.stored_members)), default=None)
        known = Etcd("", source.stored_members if source else [])
    facts = known.facts()
    members = [
        replace(each, runs=_is_run(member, seen))
        for each, member in zip(facts.members, known.members, strict=True)
    ]
    surveys = [host.survey for host in seen if host.survey and host.survey.cluster_id == known.cluster_id]
    return EtcdFacts(members, next(filter(None, (each.leader for each in (known, *surveys))), None))


def member_id(cluster: Cluster, name: str) -> str:
    member, data = cluster.member_of(name), cluster.host(name).data
    return member.id if member else data.member_id if data else ""


def member(cluster: Cluster, name: str) -> State:
    state = etcd(cluster).state(member_id(cluster, name))
    return State.DOWN if state is State.UNKNOWN and _runs(cluster.host(name)) is False else state


def apiserver(cluster: Cluster, name: str) -> State:
    host = cluster.host(name)
    pod = host.pods.get(APISERVER)
    if not pod:
        return State.DOWN if _is_read(host) else State.UNKNOWN
    return State.UP if pod.healthy else State.DOWN if pod.parked or pod.down else State.UNKNOWN


def quorum(cluster: Cluster) -> State:
    seen, facts = _ours(cluster), etcd(cluster)
    # An API server serves only by a linearizable read.
    if any(host.serves for host in seen):
        return State.UP
    if not facts.members:
        hosts = [*map(cluster.host, cluster.etcd_hosts), *seen]
        # Blank hosts say nothing of a cluster that runs on those that they are to replace.
        had_one = any(host.etcd or host.data or host.identity for host in seen)
        return State.DOWN if had_one and all(_runs(host) is False for host in hosts) else State.UNKNOWN
    # A member that restarts without quorum answers nobody, so it cannot bear witness to the loss of its
    # peers. The operator does, by giving up hosts that cannot be reached.
    lost = sum(not cluster.host(name).seen for name in cluster.inventory.remove)
    gone = [voter for voter in facts.voters if voter.runs is None and not voter.answers][:lost]
    members = [MemberFacts(each.id, runs=False) if each in gone else each for each in facts.members]
    return (facts if facts.leader else replace(facts, members=members)).quorum()


def _ours(cluster: Cluster) -> list[Host]:
    foreign = ownership.strangers(cluster.observed.hosts, cluster.inventory)
    return [host for host in cluster.seen if host.name not in foreign]


def _is_run(member: Member, seen: list[Host]) -> bool | None:
    holders = [host for host in seen if host.data and host.data.member_id == member.id]
    hosts = holders or [host for host in seen if member.address in host.system.addresses]
    return _runs(hosts[0]) if hosts else None


def _runs(host: Host) -> bool | None:
    return host.etcd.running if host.etcd else False if _is_read(host) else None


def _is_read(host: Host) -> bool:
    return host.seen and not (host.errors or host.system.missing_packages)
