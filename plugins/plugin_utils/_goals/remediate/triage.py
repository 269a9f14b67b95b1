"""Which unhealthy hosts are considered, in which order, and whether retry control lets each be treated."""

from dataclasses import dataclass

from ....module_utils._contract.names import APISERVER
from ..._cluster.cluster import Cluster
from ..scale import changes
from . import diagnosis, ledger
from .diagnosis import Patient
from .ledger import REBUILD, Entry


@dataclass(frozen=True)
class Case:
    patient: Patient
    entry: Entry
    is_exhausted: bool
    must_wait: bool
    may_still_join: bool

    @property
    def is_due(self) -> bool:
        return not (self.is_exhausted or self.must_wait)


def cases(cluster: Cluster, entries: dict[str, Entry], unhealthy: list[Patient]) -> list[Case]:
    """Worst first, with two exceptions. None follows a host that may still join, while it waits."""
    every = [_case(cluster, each, entries[each.name]) for each in unhealthy if not entries[each.name].is_open]
    queue = []
    for case in sorted(every, key=lambda case: (not case.may_still_join, not _is_in_the_way(cluster, case))):
        queue.append(case)
        if case.may_still_join and case.must_wait:
            break
    return queue


def _is_in_the_way(cluster: Cluster, case: Case) -> bool:
    """A change of external members restarts each API server, so one that is down gets its own try first."""
    host, member = cluster.host(case.patient.name), cluster.member_of(case.patient.name)
    only_api = APISERVER in host.pods and not host.serves and (not member or member.healthy)
    return only_api and not (cluster.stacked or case.entry.remedy)


def _is_held_up(cluster: Cluster, patient: Patient, entry: Entry) -> bool:
    """A retry failed before it removed the member, as when a disruption budget blocks the drain.

    Each further one costs a snapshot and a drain. While the member is down, etcd's margin is worth that.
    """
    member = cluster.member_of(patient.name)
    untouched = entry.remedy == REBUILD and member and member.healthy and member.id == entry.member
    return bool(untouched and entry.retries > 1 and not diagnosis.spare(cluster))


def _case(cluster: Cluster, patient: Patient, recorded: Entry) -> Case:
    entry = ledger.with_outcome(cluster, patient.name, ledger.current(cluster, recorded))
    exhausted = ledger.is_exhausted(cluster, entry)
    early = bool(ledger.seconds_to_wait(cluster, entry, backing_off=_is_held_up(cluster, patient, entry)))
    return Case(
        patient,
        entry,
        is_exhausted=exhausted,
        # A run that only shows its plan does so as if all waiting were over.
        must_wait=early and not exhausted and cluster.settings.remediation_enabled,
        may_still_join=early and changes.is_joining(cluster, patient.name),
    )
