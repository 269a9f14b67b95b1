"""The goal of remediate.yml: no host stays unhealthy."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....module_utils._contract import operations as ops
from ....module_utils._contract.safety import State
from ..._cluster import liveness
from ..._cluster.cluster import Cluster
from ..._conditions import etcd
from ..._input.settings import Settings
from ..._plan.steps import Plan, Refusal, Step
from ..._words import listing
from .. import second_cluster, unfinished
from ..preflight import health_errors, not_one_cluster
from ..scale import advice, changes, goal as scale, proxies
from . import diagnosis, first_node, ledger, treatment, triage
from .diagnosis import Patient
from .ledger import REJOIN, REPLACE, RESTART, Entry
from .triage import Case


def questions(settings: Settings) -> ops.Questions:
    return {"ledger": True, **scale.questions(settings)}


def workers(cluster: Cluster) -> Sequence[str]:
    """A run that finds all well does not visit them."""
    names = proxies.workers(cluster)
    busy = names and any(entry.is_open or entry.replaces for entry in ledger.read(cluster).values())
    return names if busy or (names and diagnosis.patients(cluster)) else ()


def plan(cluster: Cluster) -> Plan:
    try:
        result = first_node.plan(cluster) or advice.checked(cluster, _plan(cluster))
    except Refusal as refusal:
        return Plan(refusals=[str(refusal)])
    if cluster.settings.remediation_enabled or not result.steps:
        return result
    return replace(result, withheld="Nothing was changed. To act, set quorate_remediation_enabled=true.")


def _plan(listed: Cluster) -> Plan:
    recorded = ledger.read(listed)
    entries = {name: _as_it_stands(listed, name, recorded) for name in recorded}
    cluster = _with_replacements(listed, entries)
    reasons = [*not_one_cluster(cluster), *unfinished.restore_under_way(cluster)]
    if not reasons and (stop := second_cluster.stop(listed)):
        return stop
    # A host that lacks its Python packages shows nothing of etcd, which is no sign of lost quorum.
    if not reasons and not cluster.observed.etcd and (packages := unfinished.python_packages(cluster)):
        return packages
    if not reasons and (not cluster.etcd.leader or cluster.etcd.margin < 0):
        reasons = list(_no_majority(cluster))
    # etcd takes no writes under an alarm. Components exit because of that, and no attempt could be counted.
    reasons = reasons or list(map(str, etcd.alarms(cluster.etcd)))
    if not reasons and not cluster.observed.api:
        reasons = ["No API server serves, so no attempt could be counted. Run health.yml, then restart.yml."]
    if not reasons and all(host.answers.ledger is None for host in cluster.seen):
        reasons = [f"{name}: {error}" for name in cluster.serving() for error in cluster.host(name).errors]
    reasons = reasons or list(_removal_comes_first(listed))
    if reasons:
        return Plan(refusals=reasons)
    warnings = [
        f"{name} has taken the place of {entry.replaces}. Make that change in the inventory too."
        for name, entry in entries.items()
        if entry.replaces in listed.inventory.core
    ]
    unhealthy = diagnosis.patients(cluster)
    if dropped := _drop_replacement(listed, entries):
        return dropped
    result = _resume(cluster, entries, unhealthy) or _choose(cluster, entries, unhealthy)
    return replace(result, warnings=[*warnings, *result.warnings])


def _no_majority(cluster: Cluster) -> Iterator[str]:
    if liveness.quorum(cluster) is State.DOWN:
        yield f"etcd has lost its quorum, which no remedy may risk. {etcd.quorum_advice(cluster)}"
    else:
        yield f"No healthy majority of etcd is seen, and a remedy needs one. {etcd.quorum_advice(cluster)}"


def _removal_comes_first(listed: Cluster) -> Iterator[str]:
    going = [each for each in changes.departures(listed) if each.member or each.node]
    if not going:
        return
    obstacles = scale.converge(
        replace(listed, settings=replace(listed.settings, join_workers=False))
    ).refusals
    if not obstacles:
        yield f"{listing(going)} is to leave, and nothing is remediated meanwhile. Run scale.yml."
        return
    hosts = {each.host for each in going}
    unhealthy = [p.name for p in diagnosis.patients(listed) if p.name not in hosts and not p.has_yet_to_join]
    if unhealthy:
        yield (
            f"{listing(going)} is to leave, but cannot while {listing(unhealthy)} is unhealthy. Take it out "
            "of quorate_remove or quorate_remove_members until that is repaired, and run this again."
        )
    else:
        yield from obstacles


def _drop_replacement(listed: Cluster, entries: dict[str, Entry]) -> Plan | None:
    """One that was only noted, of a host that is healthy again. Equipping the spare is the first change."""
    for name, entry in entries.items():
        spare, old = listed.host(name), entry.replaces
        untouched = spare.seen and not (spare.markers or spare.pods or spare.etcd or spare.data)
        if not (entry.is_open and old and untouched):
            continue
        without = {**entries, name: Entry()}
        cluster = _with_replacements(listed, without)
        node = cluster.node_of(old)
        is_whole = old in cluster.wanted and (
            old not in cluster.control_plane or (node and node.control_plane)
        )
        if is_whole and diagnosis.has_recovered(cluster, old, diagnosis.member_to_remove(cluster, old)):
            without[old] = replace(entries.get(old, Entry()), remedy="")
            title, calls = (
                f"Drop the replacement of {old}, which is healthy",
                [ledger.write(cluster, without)],
            )
            return Plan([Step("end_remedy", name, title, "for the next run", [calls])], partial=True)
    return None


def _resume(cluster: Cluster, entries: dict[str, Entry], unhealthy: list[Patient]) -> Plan | None:
    """A remedy that is under way. If another host's failure blocks it, it waits for that one's repair."""
    begun = [name for name, entry in entries.items() if entry.is_open and name in cluster.wanted]
    if not begun:
        return None
    refused = []
    for name in sorted(begun, key=lambda name: not entries[name].active):
        result = treatment.carry_out(cluster, entries, name)
        if not result.refusals:
            return result
        refused.append(result)
    if all(patient.name in begun for patient in unhealthy):
        return refused[0]
    instead = _choose(cluster, entries, unhealthy)
    return instead if instead.steps else refused[0]


def _as_it_stands(listed: Cluster, name: str, entries: dict[str, Entry]) -> Entry:
    """A replacement is forgotten once the inventory has it, or the old host is in and the spare is not.

    Otherwise a host that has been repaired and listed again would be removed unasked.
    """

    def is_in(host: str) -> bool:
        return bool(listed.member_of(host)) or listed.host(host).serves

    def has_heir() -> bool:
        """Then the spare must stay among those that leave, to be cleaned if it comes back."""
        return any(e.replaces == name and (e.is_open or is_in(heir)) for heir, e in entries.items())

    entry = entries[name]
    # A spare that has died since its API server started still has its Node, and would serve again.
    stands_in = is_in(name) or listed.node_of(name) or has_heir()
    over = name in listed.wanted or (is_in(entry.replaces) and not stands_in)
    return replace(entry, replaces="") if entry.replaces and over and not entry.is_open else entry


def _with_replacements(cluster: Cluster, entries: dict[str, Entry]) -> Cluster:
    """The inventory as it should be by now: a spare that was used stands in its host's groups."""
    inventory = cluster.inventory
    for _each in entries:
        for name, entry in entries.items():
            if {entry.replaces, name} <= set(inventory.core) and entry.replaces not in inventory.remove:
                inventory = inventory.substituting(entry.replaces, name)
    return replace(cluster, inventory=inventory)


def _choose(cluster: Cluster, entries: dict[str, Entry], unhealthy: list[Patient]) -> Plan:
    noted = ledger.noting(cluster, entries, [patient.name for patient in unhealthy])
    if not unhealthy:
        reasons = health_errors(cluster, exempt=cluster.inventory.remove)
        if reasons:
            return Plan(refusals=reasons)
        return _loose_ends(cluster, entries) or Plan(_note(cluster, entries, noted))
    for tried in unhealthy:
        if ("begin_remedy", tried.name) in cluster.done:
            return Plan(
                refusals=[f"{tried.name} is still unhealthy: {tried.symptom} The next run tries more."]
            )
    cases = triage.cases(cluster, noted, unhealthy)
    return _first_remedy(cluster, noted, cases) or _leave_alone(cases, _note(cluster, entries, noted))


def _first_remedy(cluster: Cluster, entries: dict[str, Entry], cases: list[Case]) -> Plan | None:
    """Or else the first refusal. The search goes on past one: the next host's failure may be its cause."""
    refused = None
    for case in (case for case in cases if case.is_due):
        try:
            result = _begin(cluster, entries, case.patient, case.entry)
        except Refusal as refusal:
            result = Plan(refusals=[str(refusal)])
        if not result.refusals:
            return result
        refused = refused or result
    if refused and len(cases) > 1:
        return _restart_again(cluster, entries, cases, refused.refusals) or refused
    return refused


def _restart_again(
    cluster: Cluster, entries: dict[str, Entry], cases: list[Case], obstacles: Sequence[str]
) -> Plan | None:
    """Two unhealthy hosts may block each other's stronger remedies, and a restart may fail by mishap."""
    for case in cases:
        afresh = replace(case.entry, remedy="")
        tried = case.is_due and case.entry.remedy == RESTART and cluster.host(case.patient.name).seen
        if tried and diagnosis.remedy(cluster, case.patient.name, afresh) == RESTART:
            result = _begin(cluster, entries, case.patient, afresh)
            if not result.refusals:
                return replace(result, warnings=[f"No stronger remedy is possible. {obstacles[0]}"])
    return None


def _leave_alone(cases: list[Case], steps: list[Step]) -> Plan:
    reasons = [
        f"{case.patient.name} is unhealthy after attempt {case.entry.retries + 1}, which is all that "
        f"quorate_remediation_max_retry allows: {case.patient.symptom} Repair it by hand, or raise the limit."
        for case in cases
        if case.is_exhausted
    ]
    warnings = [
        f"{case.patient.name} is unhealthy, and is left alone for now: {case.patient.symptom}"
        for case in cases
        if case.must_wait
    ]
    return Plan(refusals=reasons) if reasons and not steps else Plan(steps, warnings=warnings)


def _loose_ends(cluster: Cluster, entries: dict[str, Entry]) -> Plan | None:
    """After an attempt that failed, all may be healthy while a gate, a hook or a record is still owed."""
    tried = {name: entry for name, entry in entries.items() if entry.remedy and name in cluster.wanted}
    for name, entry in tried.items():
        # Another host's remedy may have come between, and found this one healthy.
        if entry.unhealthy_since or entry.replaces:
            rest = (
                treatment.restart(cluster, name)
                if entry.remedy == RESTART
                else treatment.rejoin(cluster, name, Entry())
            )
            if rest.steps:
                return replace(rest, partial=True)
    return unfinished.first_things(cluster) if tried else None


def _note(cluster: Cluster, before: dict[str, Entry], after: dict[str, Entry]) -> list[Step]:
    if before == after:
        return []
    title, calls = "Note since when each host is unhealthy", [[ledger.write(cluster, after)]]
    return [Step("note_health", "", title, "for the next run", calls, is_quiet=True)]


def _begin(cluster: Cluster, entries: dict[str, Entry], patient: Patient, entry: Entry) -> Plan:
    remedy, name = diagnosis.remedy(cluster, patient.name, entry), patient.name
    member = diagnosis.member_to_remove(cluster, name) if remedy == ledger.REBUILD else ""
    attempt = replace(entry, attempted=ledger.now(cluster), retries=ledger.next_retries(entry))
    attempt = replace(attempt, remedy=remedy, active=True, member=member, paused=False)
    entries = {host: replace(each, active=False, paused=each.is_open) for host, each in entries.items()}
    title = f"Begin to {remedy} {name}"
    if remedy == REPLACE:
        name = diagnosis.spare(cluster)
        if not name:
            raise Refusal(
                f"{patient.name} needs replacing, but no host in the group quorate_spare is free. Add one."
            )
        # If the spare never takes its place, the attempt still counts for this host.
        entries[patient.name] = replace(attempt, active=False)
        attempt, title = replace(attempt, replaces=patient.name, rebuilt=None), f"{title} with {name}"
    entries[name] = attempt
    call = ledger.write(cluster, entries, but=patient.name)
    begin = Step(
        "begin_remedy", patient.name, f"{title} (attempt {attempt.retries + 1})", patient.symptom, [[call]]
    )
    rest = treatment.carry_out(_with_replacements(cluster, entries), entries, name)
    if rest.refusals:
        return rest
    warnings = list(rest.warnings)
    if entry.rebuilt and remedy in (RESTART, REJOIN):
        warnings.append(
            f"A rebuild has not repaired {name}, so a milder remedy is tried. Repair the host by hand, or "
            "add a blank one to the group quorate_spare."
        )
    return replace(rest, steps=[begin, *rest.steps], warnings=warnings)
