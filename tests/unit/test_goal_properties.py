"""What holds for every plan of the playbooks other than scale.yml, on the stories of their transcripts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import pytest

from plugins.plugin_utils._cluster.cluster import Cluster
from plugins.plugin_utils._cluster.merging import Observation
from plugins.plugin_utils._goals import rolling, service, snapshot
from plugins.plugin_utils._goals.reconfigure import goal as reconfigure
from plugins.plugin_utils._goals.rotate import phases as rotation, progress
from plugins.plugin_utils._goals.upgrade import goal as upgrade, hand_edits, members, steps
from plugins.plugin_utils._plan.steps import Plan, Refusal, Step
from tests.model import (
    encryption_stories,
    life_stories,
    mending_stories,
    promises,
    rolling_stories,
    upgrade_stories,
)
from tests.model.calls import perform, split
from tests.model.drive import until
from tests.model.explore import Explorer
from tests.model.observe import Blind
from tests.model.progress import judge_of
from tests.model.situation import Situation, cluster
from tests.model.state import CounterExample, Move
from tests.model.world import World

STORIES = upgrade_stories.plans() | rolling_stories.plans() | mending_stories.plans()
STORIES |= encryption_stories.plans() | life_stories.plans()
_MOST_STEPS = 40


def _outline(plan: Plan) -> list[Step]:
    return [replace(step, sequences=(), undo=()) for step in plan.steps]


def _run(asked: Situation, world: World) -> Iterator[None]:
    """One whole run, which pauses after each part of each call."""
    done: list[Step] = []
    plan, judge = asked.plan(world), judge_of(asked)
    while plan.steps:
        leader = world.leader
        assert len(done) < _MOST_STEPS
        for part in split(plan.steps[0].sequences):
            before = world.copy()
            perform(world, part)
            for check in (judge.broken_by, judge.misjudged, promises.unasked_changes):
                assert list(check(asked, Move(before, world, part.host, plan.steps[0]))) == []
            yield
        done.append(plan.steps[0])
        # The order of restarts follows the leader, so a member that was stopped gets its lead back.
        world.leader = leader
        world.elect()
        last, plan = plan, asked.plan(world, done=[step.key for step in done])
        # Remediation plans for one host at a time.
        if not last.partial and done[-1].kind != "end_remedy":
            assert _outline(plan) == _outline(last)[1:], plan.refusals
    assert not plan.refusals
    assert list(judge.shortfalls(asked, world)) == []


@pytest.mark.parametrize("title", STORIES)
def test_the_next_plan_is_the_rest_and_a_second_run_changes_nothing(title: str) -> None:
    asked, world = STORIES[title], STORIES[title].world.copy()
    list(_run(asked, world))
    world.wait_an_hour()
    every_time = asked.playbook in ("restart", "backup", "restore", "health", "maintain", "verify_backup")
    every_time |= title in ("All are renewed on request", "Hooks: the encryption key")
    assert every_time or replace(asked.plan(world), warnings=(), pause="") == Plan([])


@pytest.mark.parametrize(
    "title",
    [
        "A single node",
        "etcd 3.5 is kept",
        "An audit policy",
        "A new key comes first",
        "A flag for stacked etcd",
        "Hooks: restart the API servers",
        "All have expired",
        "Hooks: a hung API server",
        "A corrupt data directory",
        "Restore from the only survivor",
        "Calls: restore from a backup",
        "Restore external etcd with a host lost",
        "Hooks: defragment",
        "Defragment after NOSPACE",
        "Hooks: maintenance",
        "Maintenance of workers, in batches after a soak",
        "The kubelets' configuration",
        "Every key, up to the stop",
        "Every key, confirmed",
        "A CA is near its end",
        "Every control-plane host is lost",
    ],
)
def test_a_run_that_dies_anywhere_is_finished_by_the_next(title: str) -> None:
    asked, world = STORIES[title], STORIES[title].world.copy()
    cuts = {world.key(): world.copy() for _ in _run(asked, world)}
    assert len(cuts) > 3
    for cut in list(cuts.values())[:-1]:
        list(_run(asked, cut))


@pytest.mark.parametrize(
    "title",
    [
        "Hooks: stacked",
        "The new API server on cp1 failed",
        "Hooks: a flag",
        "Hooks: a hung API server",
        "A dead host, and a spare",
        "A dead external member, and a spare",
        "Hooks: maintenance",
        "Maintenance of external etcd",
        "Hooks: the encryption key",
        "The CA of external etcd, confirmed",
    ],
)
def test_no_fault_breaks_an_invariant(title: str) -> None:
    explorer = Explorer(STORIES[title])
    explorer.explore(1)
    assert explorer.states > 100


@pytest.mark.parametrize(
    ("owner", "name", "stand_in", "title", "problem"),
    [
        (snapshot, "ensure", lambda *_: None, "Hooks: stacked", "8: "),
        (service, "withdraw", lambda *_: [], "Hooks: a flag", "3: .* before its hook"),
        (reconfigure, "_record", lambda _: None, "An audit policy", "10: kubeadm would keep them"),
        (rotation, "RULES", rotation.RULES[:2] + rotation.RULES[3:], "Every key, up to the stop", "13: "),
        (
            rotation,
            "RULES",
            rotation.RULES[:6] + rotation.RULES[7:],
            "Hooks: the encryption key",
            "needs the old key",
        ),
        (progress, "unconfirmed", lambda _: [], "Every key, up to the stop", "7: .* with no confirmation"),
        (service, "withdraw", lambda *_: [], "Hooks: maintenance", "3: .* before its hook"),
        (upgrade, "RULES", {members.pin}, "etcd 3.5 is kept", "10: kubeadm would keep etcd"),
        (upgrade, "RULES", {hand_edits.keep}, "A hand edit is kept", "15: .* changes unasked"),
        (upgrade, "RULES", {steps.kubelets}, "A single node", "the kubelets are there"),
    ],
)
def test_a_rule_that_is_switched_off_gives_a_counter_example(
    monkeypatch: pytest.MonkeyPatch, owner: object, name: str, stand_in: object, title: str, problem: str
) -> None:
    if isinstance(stand_in, set):
        stand_in = [rule for rule in upgrade.RULES if rule not in stand_in]
    monkeypatch.setattr(owner, name, stand_in)
    with pytest.raises(CounterExample, match=problem):
        Explorer(STORIES[title]).explore(0)


def test_with_no_margin_only_a_member_that_is_down_may_be_restarted() -> None:
    asked = cluster("external", 3).kill(3)
    hosts = {name: asked.report(asked.world, name) for name in asked.inventory.core}
    seen = Cluster(Observation.of(hosts), asked.inventory, asked.settings)
    assert rolling.outage(seen, "etcd3", member=True, apiserver=False) == ""
    with pytest.raises(Refusal, match="would lose its quorum"):
        rolling.outage(seen, "etcd1", member=True, apiserver=False)


def test_a_restore_stops_no_voter_of_the_new_cluster() -> None:
    asked = until(STORIES["Calls: restore from a backup"], "promote on cp2")
    plan = asked.plan(blind=Blind("member", "cp1"))
    assert [step.kind for step in plan.steps][:2] == ["rejoin", "start_control_planes"]
