"""What could not be asked is neither up nor down (invariant 12), and a failure leaves no server withdrawn."""

from __future__ import annotations

from collections.abc import Callable

import pytest

from plugins.module_utils._contract.safety import EtcdFacts, MemberFacts, State, Stop
from tests.model import drive
from tests.model.calls import Failed, Part
from tests.model.mending_stories import ETCD, hung, restore
from tests.model.observe import EVERY_HOST, Blind
from tests.model.situation import LAYOUTS, Situation, cluster
from tests.model.upgrade_stories import old


def well(name: str, *hears: str) -> MemberFacts:
    return MemberFacts(name, healthy=True, answers=True, hears=hears)


def leaderless(name: str, *hears: str) -> MemberFacts:
    return MemberFacts(name, answers=True, hears=hears)


A, B, C = map(MemberFacts, "abc")
# The facts, the state of b and of the quorum, and whether b may stop.
CASES = {
    "silent, and heard": (EtcdFacts([well("a", "b"), B, C], "a"), State.UNKNOWN, State.UP, Stop.UNSAFE),
    "silent, with a margin": (
        EtcdFacts([well("a", "b", "c"), B, well("c", "a")], "a"),
        State.UNKNOWN,
        State.UP,
        Stop.SAFE,
    ),
    "not heard by the leader": (EtcdFacts([well("a", "c"), B, C], "a"), State.DOWN, State.UP, Stop.SAFE),
    "not heard by one follower": (
        EtcdFacts([well("a", "c"), B, C], "c"),
        State.UNKNOWN,
        State.UP,
        Stop.UNSAFE,
    ),
    "nobody answers": (EtcdFacts([A, B, C]), State.UNKNOWN, State.UNKNOWN, Stop.UNSAFE),
    "no member list": (EtcdFacts(), State.UNKNOWN, State.UNKNOWN, Stop.UNSAFE),
    "the last one left": (EtcdFacts([A, leaderless("b"), C]), State.UNKNOWN, State.DOWN, Stop.SAFE),
    "an election": (
        EtcdFacts([leaderless("a", "b"), leaderless("b", "a"), C]),
        State.UNKNOWN,
        State.DOWN,
        Stop.UNSAFE,
    ),
    "one is cut off from two that run": (
        EtcdFacts([leaderless("a"), MemberFacts("b", runs=True), MemberFacts("c", runs=True)]),
        State.UNKNOWN,
        State.UNKNOWN,
        Stop.UNSAFE,
    ),
    "one of two": (EtcdFacts([well("a", "b"), B], "a"), State.UNKNOWN, State.UP, Stop.NEEDS_CONSENT),
}


@pytest.mark.parametrize("case", CASES)
def test_up_and_down_take_proof(case: str) -> None:
    facts, *expected = CASES[case]
    assert [facts.state("b"), facts.quorum(), facts.may_stop("b", allow_outage=False)] == expected


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("playbook", ["restart", "reconfigure"])
def test_the_dead_member_is_restarted_before_the_silent_one(layout: str, playbook: str) -> None:
    asked = cluster(layout, 3).play(playbook, components="etcd", etcd_args={"snapshot-count": 5000})
    plan = hung(asked, asked.host(3), ETCD).plan(blind=Blind("member", asked.host(2)))
    assert [step.subject for step in plan.steps[:2]] == [f"etcd on {asked.host(n)}" for n in (3, 2)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_members_that_cannot_be_asked_lead_to_no_restore(layout: str) -> None:
    blind = Blind("member", EVERY_HOST)
    assert restore(layout).plan(blind=blind).refusals
    conditions = cluster(layout, 3).play("health").plan(blind=blind).conditions
    assert "NoMemberReachable" in [each.reason for each in conditions]
    assert not [each for each in conditions if "restore.yml" in each.advice]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_quorum_that_is_proved_lost_still_does(layout: str) -> None:
    assert restore(layout).kill(2, 3).remove(2, 3).plan().steps
    conditions = cluster(layout, 3).kill(2, 3).play("health").plan().conditions
    assert [each for each in conditions if "restore.yml" in each.advice]


def _bloated() -> Situation:
    return cluster("stacked", 3).play("defrag").machine("cp2", unused=80)


def _upgrade() -> Situation:
    return old("stacked", 3, 0)


@pytest.mark.parametrize(
    ("job", "failing"),
    [
        (_bloated, "defragment"),
        (lambda: old("stacked", 3, 0, kube_version="1.32.3", etcd_version="3.5.30"), "change"),
        (_upgrade, "upgrade_apiserver"),
        (_upgrade, "step_aside"),
    ],
)
@pytest.mark.parametrize("serves", [True, False])
def test_after_a_failure_the_balancer_has_the_server_only_if_it_serves(
    job: Callable[[], Situation], failing: str, serves: bool
) -> None:
    asked, struck = job().hooks(), []

    def fail(part: Part) -> None:
        if part.handler.__name__ == failing:
            machine = asked.world.machines[part.host]
            machine.broken = frozenset() if serves else machine.pods
            struck.append(machine.address)
            raise Failed("it timed out")

    report = drive.run(asked, before=fail)[0].report
    assert report.outcome == "failed"
    assert [address in asked.world.backends for address in struck] == [serves]
    assert ("is back in the load balancer" in report.errors[-1]) == serves
