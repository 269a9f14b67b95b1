"""Which hosts are unhealthy, worst first, and the mildest remedy that can work for each."""

from dataclasses import dataclass

from ....module_utils._contract.addresses import host_of
from ....module_utils._contract.names import APISERVER, COMPONENTS
from ....module_utils._contract.observation import Member
from ..._cluster.cluster import Cluster
from ..._conditions import nodes
from ..._conditions.model import ERROR
from ..._plan.steps import Refusal
from .. import rolling
from ..scale import changes, setups
from . import ledger
from .ledger import REBUILD, REJOIN, REPLACE, RESTART, Entry

_SYMPTOMS = (*nodes.POD_CONDITIONS.values(), "EtcdMemberHealthy")
_NOT_JOINED = 4


@dataclass(frozen=True)
class Patient:
    name: str
    symptom: str
    # Lower is worse.
    rank: int

    @property
    def has_yet_to_join(self) -> bool:
        return self.rank == _NOT_JOINED


def patients(cluster: Cluster) -> list[Patient]:
    found = []
    for name in cluster.wanted:
        findings = list(nodes.findings(cluster, name))
        errors = [each.message for each in findings if each.severity == ERROR and each.type in _SYMPTOMS]
        member = cluster.member_of(name)
        if member and not member.is_learner and not member.healthy:
            found.append(Patient(name, errors[0], 0))
        elif member and member.is_learner:
            # It holds the only slot for a learner.
            found.append(Patient(name, f"Its member, {member}, is still a learner.", 1))
        elif errors:
            found.append(Patient(name, errors[0], 2 if not cluster.host(name).serves else 3))
        elif _has_not_joined(cluster, name):
            found.append(Patient(name, "It has not joined.", _NOT_JOINED))
    return sorted(found, key=lambda patient: (patient.rank, patient.name))


def has_recovered(cluster: Cluster, name: str, member_id: str) -> bool:
    """Whether the host is healthy, and still runs that member."""
    member = cluster.member_of(name)
    return (member.id if member else "") == member_id and all(p.name != name for p in patients(cluster))


def down(cluster: Cluster, name: str) -> list[str]:
    """The components to restart. What depends on the first of them recovers by itself."""
    host = cluster.host(name)
    own = [c for c in COMPONENTS if c in host.pods or (c == "etcd" and host.etcd)]
    if host.pods and not host.kubelet.running:
        return ["kubelet"]
    failed = [component for component in own if not rolling.is_up(cluster, name, component)]
    return failed[:1] if {"etcd", APISERVER} & set(failed) else failed


def remedy(cluster: Cluster, name: str, entry: Entry) -> str:
    host, member = cluster.host(name), cluster.member_of(name)
    if not host.seen:
        if (member and cluster.etcd.is_alive(member)) or _still_announces(cluster, name):
            raise Refusal(
                f"{name} cannot be reached over SSH, but is not dead: its peers hear it. Repair the access."
            )
        return _or_refuse(cluster, name, REPLACE)
    if (member and member.is_learner) or (
        name in cluster.etcd_hosts and not member and not _squatter(cluster, name)
    ):
        return REPLACE if entry.remedy in (REBUILD, REJOIN) and entry.retries and spare(cluster) else REJOIN
    failed = down(cluster, name)
    is_new = name in changes.new_control_planes(cluster)
    if is_new and not changes.has_started(cluster, name) and not _squatter(cluster, name):
        return REJOIN
    # The kubelet has restarted a crashing member often enough. A restart brings back a parked manifest,
    # but not a lost one.
    reasons = {each.type: each.reason for each in nodes.findings(cluster, name)}
    lost = any(
        reasons.get(kind) == "PodMissing" and component not in host.pods
        for component, kind in nodes.POD_CONDITIONS.items()
    )
    crashing = lost or ("etcd" in failed and reasons.get("EtcdPodHealthy") == "PodCrashLooping")
    no_data = "etcd" in failed and not (host.data and host.data.member_id)
    needs_more = no_data or is_new or (crashing and _can_rebuild(cluster, name))
    if failed and not entry.remedy and not needs_more:
        return RESTART
    if (entry.remedy == REBUILD or entry.rebuilt) and spare(cluster):
        return REPLACE
    if _can_rebuild(cluster, name) and (lost or no_data or not _was_rebuilt_in_vain(cluster, name, entry)):
        return REBUILD
    if is_new and not (entry.remedy == REJOIN and spare(cluster)):
        return REJOIN
    return REPLACE if spare(cluster) or not failed else RESTART


def member_to_remove(cluster: Cluster, name: str) -> str:
    member = cluster.member_of(name) or _squatter(cluster, name)
    return member.id if member else ""


def spare(cluster: Cluster) -> str:
    used = {*cluster.wanted, *cluster.inventory.remove}
    free = [name for name in cluster.inventory.spares if name not in used and cluster.is_new(name)]
    return next((name for name in free if not cluster.host(name).etcd and not cluster.host(name).data), "")


def _can_rebuild(cluster: Cluster, name: str) -> bool:
    """With external etcd, only a member is rebuilt in place, not a control plane. The only voter never is."""
    if not setups.can_be_rebuilt(cluster, name):
        return False
    return bool(member_to_remove(cluster, name) and len(cluster.etcd.voters) > 1) and (
        cluster.stacked or not rolling.is_up(cluster, name, "etcd")
    )


def _was_rebuilt_in_vain(cluster: Cluster, name: str, entry: Entry) -> bool:
    """A healthy voter is not removed twice for one failure. One that is down again is, but not at once."""
    if not entry.rebuilt or not cluster.member_of(name):
        return False
    is_recent = ledger.now(cluster) - entry.rebuilt < cluster.settings.remediation_min_healthy_period
    return is_recent or rolling.is_up(cluster, name, "etcd")


def _squatter(cluster: Cluster, name: str) -> Member | None:
    """The dead voter that a reinstalled host ran before."""
    voters = (voter for voter in cluster.etcd.voters if voter.address == cluster.peer_host(name))
    return next(
        (voter for voter in voters if not cluster.etcd.is_alive(voter) and not cluster.host_of(voter)), None
    )


def _or_refuse(cluster: Cluster, name: str, chosen: str) -> str:
    if not spare(cluster):
        raise Refusal(
            f"{name} is dead, and no host in the group quorate_spare is free. Add one, or bring it back."
        )
    return chosen


def _still_announces(cluster: Cluster, name: str) -> bool:
    return any(cluster.address(name) == host_of(server) for server in cluster.api.advertised)


def _has_not_joined(cluster: Cluster, name: str) -> bool:
    return name in changes.new_members(cluster) or name in changes.new_control_planes(cluster)
