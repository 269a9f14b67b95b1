"""A slice of `python -m tests.model`, and proof that it finds a planner with a safety rule switched off."""

from __future__ import annotations

from collections.abc import Callable

import pytest

from plugins.module_utils._contract.observation import Etcd
from plugins.plugin_utils._goals import service, snapshot, unfinished
from plugins.plugin_utils._goals.scale import changes, goal, joins, leavings, references, refusals
from tests.model import jobs
from tests.model.explore import Explorer
from tests.model.situation import LAYOUTS, cluster
from tests.model.state import CounterExample

JOBS = dict(job for layout in LAYOUTS for size in (1, 2, 3) for job in jobs.every(layout, size))
JOBS["external 3: a dependent API server"] = (
    cluster("external", 3).ask("a1").machine("cp1", etcd_servers=("https://10.0.1.1:2379",))
)
SLICE = [
    "stacked 1: add two",
    "stacked 1: replace a live one",
    "stacked 3: replace a live one",
    "stacked 3: replace a dead one",
    "stacked 3: rebuild a live one in place",
    "stacked 3: remove by ID, with no host",
    "external 1: replace a live one",
    "external 1: replace an API server",
    "external 3: replace a dead one",
    "external 3: a dependent API server",
    "beside 3: remove two",
    "beside 3: replace a reinstalled one",
    "stacked 3: keepalived, replace the holder",
    "stacked 3: replace a worker with two",
]
Sabotage = Callable[[pytest.MonkeyPatch], None]


@pytest.mark.parametrize(("name", "faults"), [*((name, 1) for name in SLICE), ("external 3: add one", 2)])
def test_no_fault_breaks_an_invariant(name: str, faults: int) -> None:
    calm, faulty = Explorer(JOBS[name]), Explorer(JOBS[name])
    calm.explore(0)
    faulty.explore(faults)
    assert faulty.states > 5 * calm.states


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("stacked 1: replace a live one", 20),
        ("beside 1: replace a live one", 20),
        ("external 3: an external CA, replace one", 20),
        ("stacked 3: replace a worker with two", 10),
    ],
)
def test_a_change_of_mind_at_any_point_is_carried_out(name: str, least: int) -> None:
    regrets = [asked for _, asked in jobs.regrets(JOBS[name])]
    assert len(regrets) > least
    for asked in regrets:
        Explorer(asked).finish(asked.world)


def stub(owner: object, name: str, result: object = None) -> Sabotage:
    return lambda patch: patch.setattr(owner, name, lambda *args, **kwargs: result)


def without(rule: object) -> Sabotage:
    return lambda patch: patch.setattr(goal, "RULES", [each for each in goal.RULES if each is not rule])


def first(rule: object) -> Sabotage:
    return lambda patch: patch.setattr(goal, "RULES", [leavings.clean, rule, *goal.RULES])


def silence_is_death(patch: pytest.MonkeyPatch) -> None:
    patch.setattr(Etcd, "is_alive", lambda etcd, member: member.healthy)


def departures_keep_no_member(patch: pytest.MonkeyPatch) -> None:
    real = changes.departures
    patch.setattr(
        changes, "departures", lambda c: [changes.Departure(d.host, None, d.node, True) for d in real(c)]
    )
    stub(goal, "refusals", [])(patch)


@pytest.mark.parametrize(
    ("sabotage", "job", "problem"),
    [
        (stub(snapshot, "ensure"), "stacked 3: remove one", "8: .* no fresh snapshot"),
        (lambda patch: patch.setattr(snapshot, "_FRESH_SECONDS", 10**6), "stacked 2: remove one", "8: "),
        (departures_keep_no_member, "external 3: remove one", "2: .* stopped before it is removed"),
        (first(leavings.remove_live), "stacked 3: replace a live one", "2: .* before its replacement"),
        (silence_is_death, "external 3: replace a live one", "2: .* before its replacement"),
        (without(leavings.remove_dead), "external 3: replace a dead one", "had to refuse: unhealthy cluster"),
        (without(joins.drop_dead_learner), "stacked 1: add one", "had to refuse: the learner does not"),
        (without(joins.promote), "external 1: add one", "11: .* live voter"),
        (stub(leavings, "_must_stop", False), "stacked 3: remove one", "6: .* loses its last member"),
        (stub(references, "free_from"), "external 3: a dependent API server", "6: .* loses its last member"),
        (stub(refusals, "_departure", ()), "stacked 3: remove by ID, with no host", "7: .* while it serves"),
        (stub(service, "withdraw", []), "stacked 2: remove one", "3: .* before its hook"),
        (stub(unfinished, "_resume"), "external 1: add one", "3: .* restart together"),
        (without(references.repoint_apiserver), "external 1: add one", "11: .*--etcd-servers"),
        (without(references.record_endpoints), "external 1: add one", "11: .* kubeadm-config"),
        (without(references.forget_departed), "stacked 2: remove one", "11: .* departed"),
        (stub(refusals, "_out_of_reach", ()), "external 1: replace a live one", "the planner crashes"),
        (stub(goal, "refusals", ["No."]), "stacked 1: add one", "unjustified refusal"),
    ],
)
def test_a_rule_that_is_switched_off_gives_a_counter_example(
    monkeypatch: pytest.MonkeyPatch, sabotage: Sabotage, job: str, problem: str
) -> None:
    sabotage(monkeypatch)
    with pytest.raises(CounterExample, match=problem):
        Explorer(JOBS[job]).explore(1)
