"""Adding, promoting and removing members without risking quorum.

Each try starts from a fresh look and checks every precondition again.
"""

from __future__ import annotations

import re
import syslog
from dataclasses import replace
from typing import Any, Callable, Sequence

from .._contract.errors import QuorateError, Refused
from .._system.https import Tls
from .._system.wait import Deadline, NotYet, wait_for
from . import urls
from .catchup import CatchUp
from .client import EtcdError, Member
from .cluster import Cluster, serving_voter, troubles
from .survey import View

_RETRY = 0.4


def add_learner(
    endpoints: Sequence[str],
    tls: Tls,
    peer_urls: Sequence[str],
    deadline: Deadline,
    *,
    name: str | None = None,
    check_mode: bool = False,
) -> dict[str, Any]:
    wanted = urls.checked("peer_urls", peer_urls)
    if name and re.search(r"[\s,=]", name):
        raise Refused(f"The name {name!r} cannot stand in --initial-cluster. Leave out spaces, commas and =.")
    cluster = Cluster(endpoints, tls, deadline)

    def attempt(view: View) -> dict[str, Any]:
        member = _by_peer_urls(view, wanted)
        others = [each for each in view.members if each != member]
        for other in others:
            if name and other.name == name:
                raise Refused(f"The name {name} is taken by {other}. Remove that member, or choose another.")
        if not member:
            _check_addition(view, wanted)
            member = (
                Member("", "", wanted, [], is_learner=True) if check_mode else _add(cluster, view, wanted)
            )
        named = [*others, replace(member, name=member.name or name or "")]
        return {
            **_outcome(others if cluster.changed or not member.id else view.members, [*others, member]),
            "member_id": member.id,
            "is_learner": member.is_learner,
            "initial_cluster": ",".join(
                f"{each.name or each.id or 'new'}={url}" for each in named for url in each.peer_urls
            ),
        }

    return _keep_trying(cluster, "etcd to accept the learner", attempt)


def promote(
    endpoints: Sequence[str],
    tls: Tls,
    peer_urls: Sequence[str],
    deadline: Deadline,
    *,
    follow_progress: bool = False,
    check_mode: bool = False,
) -> dict[str, Any]:
    wanted = urls.checked("peer_urls", peer_urls)
    cluster = Cluster(endpoints, tls, deadline)
    catch_up = CatchUp(cluster, follow_progress)

    def find(view: View) -> Member:
        member = _by_peer_urls(view, wanted)
        if not member:
            raise Refused(
                f"No member has the peer URL {', '.join(wanted)}. Add it with etcd_learner_add first."
            )
        return member

    def attempt() -> None:
        view = cluster.look()
        down, leader = _down(view), view.leader
        if down or not leader:
            raise NotYet(f"not every voter is healthy: {troubles(view, down) or 'there is no leader'}")
        learner = find(view)
        if learner.is_learner:
            with cluster.client(view, leader) as client:
                try:
                    catch_up.prove(view, learner, leader, client)
                except EtcdError as error:
                    raise NotYet(str(error)) from None
                cluster.send(
                    lambda timeout: client.promote(learner.id, timeout), lambda now: not find(now).is_learner
                )

    first = cluster.look_with_quorum()
    member = find(first)
    if member.is_learner:
        _require_all_voters(first, "promoted")
        if not check_mode:
            wait_for(f"the learner {member} to be fit to vote", attempt, deadline, _RETRY)
    after = [replace(each, is_learner=False) if each == member else each for each in first.members]
    return {**_outcome(first.members, after), "member_id": member.id}


def remove(
    endpoints: Sequence[str],
    tls: Tls,
    deadline: Deadline,
    *,
    peer_urls: Sequence[str] | None = None,
    name: str | None = None,
    member_id: str | None = None,
    prefer_leaders: Sequence[str] = (),
    only_learner: bool = False,
    check_mode: bool = False,
) -> dict[str, Any]:
    find = _finder(peer_urls, name, member_id)
    cluster = Cluster(endpoints, tls, deadline)
    first = cluster.look_with_quorum()
    target = find(first)
    if not target:
        return {**_outcome(first.members, first.members), "member_id": "", "leader_moved": False}
    leader_moved = False

    # From here on only the ID counts: a new member may take the name or the address meanwhile.
    def attempt(view: View) -> dict[str, Any]:
        nonlocal leader_moved
        member = _by_id(view, target.id)
        if member:
            _check_removal(view, member, only_learner)
            leader_moved |= member == view.leader
            if not check_mode:
                _remove(cluster, view, member, prefer_leaders)
        after = [each for each in first.members if each != target]
        return {**_outcome(first.members, after), "member_id": target.id, "leader_moved": leader_moved}

    return _keep_trying(cluster, f"etcd to remove {target}", attempt, first)


def move_leader_away(
    endpoints: Sequence[str], tls: Tls, member_id: str, deadline: Deadline, prefer: Sequence[str] = ()
) -> bool:
    """See that another member leads. False if this one was not the leader, or is the only voter."""
    cluster = Cluster(endpoints, tls, deadline)

    def attempt(view: View) -> dict[str, Any]:
        leader = view.leader
        if leader and leader.id == member_id and len(view.voters) > 1:
            _hand_over(cluster, view, leader, prefer)
        return {"changed": cluster.changed}

    return bool(_keep_trying(cluster, f"leadership to move away from {member_id}", attempt)["changed"])


def _keep_trying(
    cluster: Cluster, what: str, attempt: Callable[[View], dict[str, Any]], first: View | None = None
) -> dict[str, Any]:
    # Endpoints that are wrong from the start fail at once, not at the deadline.
    unused = [first or cluster.look_with_quorum()]
    try:
        return wait_for(
            what,
            lambda: attempt(unused.pop() if unused else cluster.look_with_quorum()),
            cluster.deadline,
            _RETRY,
        )
    except QuorateError as error:
        error.details["changed"] = cluster.changed
        raise


def _add(cluster: Cluster, view: View, peer_urls: list[str]) -> Member:
    added: list[Member] = []

    def listed(now: View) -> bool:
        added.extend(filter(None, [_by_peer_urls(now, peer_urls)]))
        return bool(added)

    with cluster.client(view, serving_voter(view)) as client:
        cluster.send(lambda timeout: added.append(client.add_learner(peer_urls, timeout)), listed)
    return added[0]


def _remove(cluster: Cluster, view: View, member: Member, prefer: Sequence[str]) -> None:
    if member == view.leader:
        _hand_over(cluster, view, member, prefer)
        view = cluster.look_with_quorum()
        _check_removal(view, member, only_learner=False)
    if view.leader in (None, member):
        raise NotYet(f"no member other than {member} leads")
    staying = replace(view, members=[each for each in view.members if each != member])
    with cluster.client(view, serving_voter(staying)) as client:
        cluster.send(
            lambda timeout: client.remove(member.id, timeout), lambda now: not _by_id(now, member.id)
        )


def _hand_over(cluster: Cluster, view: View, leader: Member, prefer: Sequence[str]) -> None:
    """etcd drops writes from the request until the successor leads, so choose one that need not catch up."""
    candidates = [voter for voter in view.healthy_voters if voter != leader]
    if not view.probes[leader.id].status or not candidates:
        raise Refused(
            f"Leadership cannot be moved away from {leader}: {troubles(view, _down(view))}. "
            "This host must reach the client ports of the leader and of another healthy voter."
        )

    def merit(voter: Member) -> tuple[bool, int]:
        status = view.probes[voter.id].status
        return voter.id in prefer or voter.name in prefer, status.raft_index if status else 0

    successor = max(candidates, key=merit)
    with cluster.client(view, leader) as client:
        # etcd fails the requests that it is working on in that instant, so leave a trace of when it was.
        syslog.syslog(f"quorate: moving etcd's leadership from {leader} to {successor}")
        cluster.send(
            lambda timeout: client.transfer_leadership(successor.id, timeout),
            lambda now: now.leader is not None and now.leader.id != leader.id,
        )


def _check_addition(view: View, peer_urls: Sequence[str]) -> None:
    if view.alarms:
        alarms = ", ".join(
            f"{alarm.type} on {_by_id(view, alarm.member) or alarm.member}" for alarm in view.alarms
        )
        raise Refused(
            f"etcd has an alarm: {alarms}. Clear its cause and disarm it (for NOSPACE: defrag.yml)."
        )
    _require_all_voters(view, "added")
    for member in view.members:
        if member.is_learner:
            raise Refused(
                f"Another learner holds the slot: {member}, at {', '.join(member.peer_urls)}. "
                "Members join one at a time, so promote or remove it first."
            )
    for url in filter(urls.is_wildcard, peer_urls):
        raise Refused(
            f"{url} is an address to listen on. Give the one at which the members reach the new member."
        )
    is_local = all(map(urls.is_loopback, peer_urls))
    for member in view.members:
        member_is_local = all(map(urls.is_loopback, member.peer_urls))
        if member_is_local and not is_local:
            raise Refused(
                f"The peer URL of {member} is loopback ({', '.join(member.peer_urls)}), so the new member "
                "cannot reach it. Make it listen on a real address, and announce that with "
                f"`etcdctl member update {member.id} --peer-urls=URL`."
            )
        if is_local and not member_is_local:
            raise Refused(
                f"The new member's peer URL is loopback ({', '.join(peer_urls)}), so {member} cannot reach "
                "it. Give its real address."
            )


def _require_all_voters(view: View, verb: str) -> None:
    if _down(view):
        raise Refused(
            f"No member is {verb} while a voter is down: {troubles(view, _down(view))}. "
            "Bring it back, or remove it first."
        )


def _check_removal(view: View, member: Member, only_learner: bool) -> None:
    if member.is_learner:
        return
    if only_learner:
        raise Refused(f"{member} is a voter, and only_learner is set. Unset it to remove a voter.")
    staying = [voter for voter in view.voters if voter != member]
    if not staying:
        raise Refused(f"{member} is the last voter, and the data would go with it. Add another member first.")
    down = [voter for voter in _down(view) if voter != member]
    if not view.observed.facts().keeps_majority_without(member.id):
        raise Refused(
            f"Without {member}, only {len(staying) - len(down)} of {len(staying)} voters would be healthy, "
            f"which is no majority. First bring back or remove what is down: {troubles(view, down)}."
        )
    if view.observed.facts().is_removed_out_of_turn(member.id):
        raise Refused(
            f"{member} is alive, or not known to be dead, and no live voter is removed while another "
            f"is down: {troubles(view, down)}. Bring that one back, or remove it first."
        )


def _down(view: View) -> list[Member]:
    return [voter for voter in view.voters if not view.probes[voter.id].healthy]


def _finder(
    peer_urls: Sequence[str] | None, name: str | None, member_id: str | None
) -> Callable[[View], Member | None]:
    if sum(each is not None for each in (peer_urls, name, member_id)) == 1:
        if peer_urls is not None:
            wanted_urls = urls.checked("peer_urls", peer_urls)
            return lambda view: _by_peer_urls(view, wanted_urls)
        if member_id is not None:
            wanted_id = urls.member_id(member_id)
            return lambda view: _by_id(view, wanted_id)
        if name:
            return lambda view: _only(
                [each for each in view.members if each.name == name], f"The name {name}"
            )
    raise Refused("Name the member by exactly one of peer_urls, name and member_id, and not by an empty one.")


def _by_id(view: View, member_id: str) -> Member | None:
    return next((member for member in view.members if member.id == member_id), None)


def _by_peer_urls(view: View, peer_urls: Sequence[str]) -> Member | None:
    wanted = urls.comparable(peer_urls)
    member = _only([each for each in view.members if wanted & urls.comparable(each.peer_urls)], "peer_urls")
    if member and not wanted <= urls.comparable(member.peer_urls):
        raise Refused(
            f"peer_urls fits {member} only in part: it has {', '.join(member.peer_urls)}. Give those URLs."
        )
    return member


def _only(matches: list[Member], what: str) -> Member | None:
    if len(matches) > 1:
        raise Refused(f"{what} fits several members: {', '.join(map(str, matches))}. Name only one of them.")
    return matches[0] if matches else None


def _outcome(before: Sequence[Member], after: Sequence[Member]) -> dict[str, Any]:
    def listing(members: Sequence[Member]) -> str:
        return "".join(
            f"{'learner' if each.is_learner else 'voter'} {each.id or '(new)'} {each.name or '(unstarted)'} "
            f"{','.join(each.peer_urls)}\n"
            for each in sorted(members, key=lambda member: member.peer_urls)
        )

    diff = {"before": listing(before), "after": listing(after)}
    return {"changed": diff["before"] != diff["after"], "diff": diff}
