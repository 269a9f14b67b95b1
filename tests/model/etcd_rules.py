"""What etcd itself refuses, in its own words, while it has a leader. An empty answer is an acceptance."""

from __future__ import annotations

from .world import Member, World, numbers

UNHEALTHY = "unhealthy cluster"
# From this version an addition needs the majority of the grown cluster, and no longer every voter.
_ADDS_WITH_A_MAJORITY = (3, 5, 30)


def add_learner(world: World, address: str, version: str) -> str:
    voters = len(world.voters)
    needed = min(voters, (voters + 1) // 2 + 1) if numbers(version) >= _ADDS_WITH_A_MAJORITY else voters
    if len(world.live_voters) < needed:
        return UNHEALTHY
    if world.member_at(address):
        return "Peer URLs already exists"
    return "too many learner members in cluster" if voters < len(world.members) else ""


def promote(member: Member) -> str:
    """It does not look whether a learner that once was in sync is still alive."""
    if not member.learner:
        # A voter that is behind gets the longer answer, which begins alike.
        return "can only promote a learner member"
    return "" if member.name else "can only promote a learner member which is in sync with leader"


def remove(world: World, member: Member) -> str:
    if member.learner or member in world.down:
        return ""
    if len(world.voters) == 1:
        return "not enough started members"
    return UNHEALTHY if len(world.live_voters) - 1 <= (len(world.voters) - 1) // 2 else ""
