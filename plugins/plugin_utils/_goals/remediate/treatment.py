"""The steps of a remedy that has been chosen. Rebuilding and replacing use scale.yml's plan."""

from collections.abc import Collection
from dataclasses import replace

from ....module_utils._contract.names import APISERVER
from ..._cluster.cluster import Cluster
from ..._conditions.model import Condition
from ..._plan.steps import Plan, Step, unroll
from .. import rolling, unfinished
from ..scale import changes, clients, goal as scale
from ..scale.refusals import of_losses
from . import diagnosis, ledger
from .ledger import REBUILD, RESTART, Entry


def carry_out(cluster: Cluster, entries: dict[str, Entry], name: str) -> Plan:
    """The remedy's steps. If one fails the attempt is over, and counts; if the run dies, it is resumed."""
    entry, title = entries[name], f"Note that the attempt on {name} is over"
    if entry.remedy == REBUILD and entry.member and diagnosis.has_recovered(cluster, name, entry.member):
        # With no member to remove, the rest only takes back what has been done, such as a drain.
        entry, title = replace(entry, remedy="", member=""), f"Drop the rebuild of {name}, which is healthy"
    if not cluster.host(name).seen:
        # It was lost during the attempt, and needs another remedy.
        result = Plan()
    elif entry.remedy == RESTART:
        result = restart(cluster, name)
    else:
        postponed = {spare: each.replaces for spare, each in entries.items() if spare != name}
        stopped = _awaiting_own_remedy(cluster, entries)
        result = rejoin(_keeping_live(cluster, postponed), name, entry, stopped)
        result = _second_outage(cluster, entries, name, result) or result
    over = {**entries, name: replace(entry, active=False, paused=False)}
    failed = ledger.write(cluster, over, but=name)
    steps = [replace(step, undo=[failed, *step.undo]) for step in result.steps]
    # The time since which it is unhealthy stays, until a later look finds it healthy.
    end = Step("end_remedy", name, title, "for the next run", [[failed]])
    return result if result.refusals else replace(result, steps=steps if result.partial else [*steps, end])


def restart(cluster: Cluster, name: str) -> Plan:
    def rule(draft: Cluster) -> Step | None:
        for component in diagnosis.down(draft, name):
            if ("restart", f"{component} on {name}") not in draft.done:
                return rolling.plain_restart(draft, name, component, "it is down")
        return None

    result = unroll(cluster, [rule])
    if result.steps or result.refusals:
        return result
    # An interrupted restart may still owe its gate, or the load balancer's hook.
    return unfinished.first_things(cluster, exempt=set(cluster.wanted) - {name}) or result


def _keeping_live(cluster: Cluster, replaced_by: dict[str, str]) -> Cluster:
    """A live host stays through another's remedy, if the spare that is to replace it has not joined yet."""
    inventory = cluster.inventory
    for spare, old in replaced_by.items():
        waiting = spare in cluster.wanted and not (cluster.member_of(spare) or cluster.node_of(spare))
        if waiting and old in inventory.remove:
            member = cluster.member_of(old)
            if cluster.etcd.is_alive(member) if member else cluster.host(old).serves:
                leaving = tuple(each for each in inventory.remove if each != old)
                later = (*inventory.leaving_later, old)
                inventory = replace(inventory.substituting(spare, old), remove=leaving, leaving_later=later)
    return replace(cluster, inventory=inventory)


def _awaiting_own_remedy(cluster: Cluster, entries: dict[str, Entry]) -> set[str]:
    """Hosts whose rebuild did not get as far as removing their member, or whose restart left it down.

    Starting their control plane again would only fail another host's remedy, at the gate of what ails them.
    """
    voters = {voter.id for voter in cluster.etcd.voters if cluster.stacked}
    return {
        name
        for name, entry in entries.items()
        if entry.member in voters or (entry.remedy == RESTART and _is_left_down(cluster, name))
    }


def _is_left_down(cluster: Cluster, name: str) -> bool:
    """An API server is tried all the same with external etcd, since a change of members restarts it."""
    if any(cluster.host_of(voter) == name and not voter.healthy for voter in cluster.etcd.voters):
        return True
    ungated = {component for component, pod in cluster.host(name).pods.items() if pod.parked or pod.pending}
    is_needed = APISERVER in ungated and not cluster.stacked
    return not is_needed and not ungated.isdisjoint(diagnosis.down(cluster, name))


def _second_outage(cluster: Cluster, entries: dict[str, Entry], name: str, plan: Plan) -> Plan | None:
    """Invariant 3: a control plane that serves is not stopped while another's rebuild has that one out."""
    stopping = [step.subject for step in plan.steps if step.kind == "stop_control_plane"]
    serving = [host for host in stopping if cluster.host(host).serves]
    for other, entry in entries.items() if serving and cluster.stacked else ():
        host, node = cluster.host(other), cluster.node_of(other)
        is_out = host.seen and (not host.serves or (node and node.our_cordon))
        if other not in (name, *serving) and entry.is_open and entry.remedy == REBUILD and is_out:
            reason = (
                f"{serving[0]} still serves, and is not stopped while {other} is out of service for its "
                f"rebuild. Repair {serving[0]} by hand, and run again."
            )
            return Plan(refusals=[reason])
    return None


def rejoin(cluster: Cluster, name: str, entry: Entry, stopped: Collection[str] = ()) -> Plan:
    others = {patient.name for patient in diagnosis.patients(cluster)} - {name}
    unjoined = {*changes.new_members(cluster), *changes.new_control_planes(cluster)} & others
    # One that still has its Node stays in, or that Node would pass for a stranger's.
    waiting = {other for other in unjoined if not (cluster.member_of(other) or cluster.node_of(other))}
    # A host that was reinstalled before its replacement got that far no longer shows which member it ran.
    blank = entry.replaces and not cluster.member_of(entry.replaces)
    orphan = diagnosis.member_to_remove(cluster, entry.replaces) if blank else ""
    narrowed = replace(
        cluster,
        inventory=cluster.inventory.without(waiting),
        settings=replace(
            cluster.settings, remove_members=tuple(filter(None, (entry.member, orphan))), join_workers=False
        ),
    )

    def tolerates(finding: Condition) -> bool:
        """Another node's turn comes later, unless it is its member that is down.

        So does that of a control plane beside the external member that is being rebuilt.
        """
        return (
            (finding.host in others or (finding.host == name and not cluster.stacked))
            and finding.type.endswith("PodHealthy")
            and finding.type != "EtcdPodHealthy"
        )

    result = scale.converge(narrowed, tolerates, others.intersection(stopped))
    return replace(result, warnings=[*clients.warnings(narrowed), *of_losses(narrowed)])
