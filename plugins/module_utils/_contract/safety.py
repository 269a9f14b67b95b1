"""May this member, or this API server, stop? The planner, the node and the model all ask here (invariant 12).

Something is *up* or *down* only on proof. Otherwise it is *unknown*: it counts toward no majority, and
stopping it is taken to cost a vote, or a server. Pure.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, IntEnum
from typing import Collection, Sequence


class State(IntEnum):
    """In the order of what a stop costs."""

    DOWN = 0
    UNKNOWN = 1
    UP = 2


class Stop(Enum):
    SAFE = "safe"
    # There is nothing to take over, so the outage is announced.
    OUTAGE = "outage"
    # One of two voters, without quorate_allow_outage.
    NEEDS_CONSENT = "needs consent"
    UNSAFE = "unsafe"


@dataclass(frozen=True)
class MemberFacts:
    id: str
    is_learner: bool = False
    # It served a linearizable read.
    healthy: bool = False
    # It gave its status, which takes no quorum.
    answers: bool = False
    # The members that it has a raft link with. None if it did not say.
    hears: Collection[str] | None = None
    # Whether its host has an etcd process. None if nobody looked.
    runs: bool | None = None


@dataclass(frozen=True)
class EtcdFacts:
    """Without members, not even the member list is known."""

    members: Sequence[MemberFacts] = ()
    # Whom the voters that answer name. None if none of them has a leader.
    leader: str | None = None

    @property
    def voters(self) -> list[MemberFacts]:
        return [member for member in self.members if not member.is_learner]

    def state(self, member_id: str) -> State:
        member = next((each for each in self.members if each.id == member_id), None)
        if member and member.healthy:
            return State.UP
        is_down = member and (member.runs is False or self._is_unheard(member))
        return State.DOWN if is_down else State.UNKNOWN

    def quorum(self) -> State:
        """Down only if no majority is left that could be at work unseen."""
        if any(voter.healthy for voter in self.voters):
            return State.UP
        # Links to a dead host linger for minutes, but a leader's heartbeats would have come over them.
        left = [voter for voter in self._possibly_working() if voter.runs or not self._leaderless()]
        return State.DOWN if self.voters and not self._is_majority(left) else State.UNKNOWN

    def may_stop(self, member_id: str, *, allow_outage: bool) -> Stop:
        """For a while, as in a restart."""
        is_learner = any(each.id == member_id and each.is_learner for each in self.members)
        if is_learner or self.state(member_id) is State.DOWN:
            return Stop.SAFE
        if not self.voters:
            return Stop.UNSAFE
        if self._is_majority(self._healthy_besides(member_id)) or self._has_no_quorum_to_lose():
            return Stop.SAFE
        if len(self.voters) == 2:
            return Stop.OUTAGE if allow_outage else Stop.NEEDS_CONSENT
        return Stop.OUTAGE if len(self.voters) == 1 else Stop.UNSAFE

    def keeps_majority_without(self, member_id: str) -> bool:
        """After the member's removal, which makes the cluster smaller."""
        staying = [voter for voter in self.voters if voter.id != member_id]
        return len(self._healthy_besides(member_id)) > len(staying) // 2

    def is_removed_out_of_turn(self, member_id: str) -> bool:
        """Whether a voter that may be alive would go while another is not healthy."""
        ailing = any(not voter.healthy for voter in self.voters if voter.id != member_id)
        return ailing and self.state(member_id) is not State.DOWN

    def _healthy_besides(self, member_id: str) -> list[MemberFacts]:
        return [voter for voter in self.voters if voter.healthy and voter.id != member_id]

    def _is_majority(self, voters: Collection[MemberFacts]) -> bool:
        return len(voters) > len(self.voters) // 2

    def _leaderless(self) -> list[MemberFacts]:
        return [] if self.leader else [each for each in self.voters if each.answers and not each.healthy]

    def _possibly_working(self) -> list[MemberFacts]:
        leaderless = self._leaderless()
        return [v for v in self.voters if v not in leaderless and self.state(v.id) is not State.DOWN]

    def _has_no_quorum_to_lose(self) -> bool:
        """A majority that has no leader may be in the middle of an election."""
        if any(voter.healthy for voter in self.voters) and self.leader:
            return False
        return not (self._is_majority(self._possibly_working()) or self._is_majority(self._leaderless()))

    def _is_unheard(self, member: MemberFacts) -> bool:
        if self.leader:
            witnesses = [voter for voter in self.voters if voter.healthy and voter.hears is not None]
            # A follower needs no link but that to the leader.
            heeded = any(each.id == self.leader for each in witnesses) or self._is_majority(witnesses)
            heeded = heeded and member.id != self.leader
        else:
            # It may be these that are cut off, so they speak only of a member that shows no sign of life.
            witnesses = [voter for voter in self.voters if voter.hears is not None]
            heeded = bool(witnesses) and not (member.answers or member.runs)
        return heeded and not any(member.id in (each.hears or ()) for each in witnesses)


def apiserver_state(*, serves: bool, runs: bool, not_ready: bool, announced: bool | None) -> State:
    """`not_ready` is its own word, in /readyz. `announced` is whether it holds its lease in etcd."""
    if serves:
        return State.UP
    return State.DOWN if not runs or not_ready or announced is False else State.UNKNOWN


def may_stop_apiserver(own: State, others: Collection[State] | None) -> Stop:
    """`others` is None where it could not be learnt which other API servers there are."""
    if own is State.DOWN or State.UP in (others or ()):
        return Stop.SAFE
    return Stop.UNSAFE if others is None or others else Stop.OUTAGE
