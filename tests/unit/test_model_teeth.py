"""Each invariant of docs/safety.md has a rule that, when it is switched off, gives a counter-example.

The rules of scale.yml's own planner are in test_scale_exhaustive.py.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pytest

from plugins.module_utils._contract import operations as ops, safety
from plugins.module_utils._contract.observation import Etcd
from plugins.plugin_utils._cluster import liveness
from plugins.plugin_utils._cluster.cluster import Cluster
from plugins.plugin_utils._engine.run import Run, Turn
from plugins.plugin_utils._goals import floating, rolling, service, snapshot, unfinished
from plugins.plugin_utils._goals.remediate import diagnosis
from plugins.plugin_utils._goals.scale import balancers, changes, goal as scale, joins, proxies
from plugins.plugin_utils._goals.upgrade import goal as upgrade, steps, versions
from plugins.plugin_utils._plan.flows import Call
from plugins.plugin_utils._plan.steps import Step
from tests.model import blind_spots, loop, upgrade_stories
from tests.model.calls import rolling as modules
from tests.model.drive import until
from tests.model.explore import Explorer
from tests.model.mending_stories import ETCD, SCHEDULER, hung, remediate
from tests.model.situation import Situation, cluster
from tests.model.state import CounterExample
from tests.model.world import API

Sabotage = Callable[[pytest.MonkeyPatch], None]
old = upgrade_stories.old


def swap(owner: object, name: str, stand_in: object) -> Sabotage:
    return lambda patch: patch.setattr(owner, name, stand_in)


def stub(owner: object, name: str, result: object = None) -> Sabotage:
    return swap(owner, name, lambda *args, **kwargs: result)


def before(name: str, **fields: object) -> Sabotage:
    """The loop's fields are overwritten whenever that method of it is called."""
    real = getattr(Run, name)
    return swap(Run, name, lambda run, *args: vars(run).update(fields) or real(run, *args))


def both(*sabotages: Sabotage) -> Sabotage:
    def apply(patch: pytest.MonkeyPatch) -> None:
        for sabotage in sabotages:
            sabotage(patch)

    return apply


def _etcd_alone(size: int, **wish: Any) -> Situation:
    return old("external", size, 0, kube_version=None, etcd_version="3.5.30", **wish)


def _two_joins() -> Situation:
    return until(cluster("external", 1).add(2, 3), "start_member on etcd2")


def _hook_first(seen: Cluster, name: str, calls: list[Call]) -> list[Call]:
    return [
        *service.withdraw(seen, name, service.RESTART),
        *service.readmit(seen, name, service.RESTART),
        *calls,
    ]


def _kubelets_first(patch: pytest.MonkeyPatch) -> None:
    def step(seen: Cluster) -> list[Step]:
        with pytest.MonkeyPatch.context() as inner:
            inner.setattr(versions, "control_plane_lags", lambda *_: False)
            return steps.kubelets(seen)

    patch.setattr(upgrade, "RULES", [upgrade.RULES[0], step, *upgrade.RULES])


def _always_snapshot(seen: Cluster) -> Step | None:
    return None if ("snapshot", "cp1") in seen.done else snapshot.take(seen, "cp1", "upgrade")


# What switches the rule off, a job, its budget of faults, and the counter-example.
PLANNERS: dict[str, tuple[Sabotage, Callable[[], Situation], int, str]] = {
    "one learner at a time": (
        swap(scale, "RULES", [joins.join_member, *scale.RULES]),
        _two_joins,
        0,
        "had to refuse: too many learner",
    ),
    "a failed join is undone": (
        swap(joins, "_undo_join", lambda seen, name, urls: [Call(name, ops.SetMarkers())]),
        lambda: cluster("external", 1).add(2),
        1,
        "1: a join that failed",
    ),
    "two voters need consent": (
        both(stub(rolling, "_quorum_notice", "Away."), stub(modules, "stop_member")),
        lambda: _etcd_alone(2),
        0,
        "2: quorum is lost while",
    ),
    "the printed margin": (
        swap(Etcd, "margin", property(lambda etcd: len(etcd.voters) // 2)),
        lambda: cluster("external", 1).add(2),
        0,
        "2: the plan promised",
    ),
    "the margin while a member restarts": (
        swap(rolling, "replace", lambda step, **_: step),
        lambda: _etcd_alone(3),
        0,
        "2: the plan promised margin 1 meanwhile",
    ),
    "no SSH is not death": (
        both(swap(Etcd, "is_alive", lambda *_: False), stub(diagnosis, "_still_announces", False)),
        lambda: remediate("external").spare("etcd4").machine("etcd1", ssh=False),
        0,
        "2: a remedy begins on etcd1, which is well",
    ),
    "an outage of etcd is announced": (
        stub(rolling, "_quorum_notice", ""),
        lambda: _etcd_alone(1),
        0,
        "3: etcd",
    ),
    "an outage of the API is announced": (
        stub(service, "outage_notice", ""),
        lambda: old(size=1, workers=0, keep_etcd=True),
        0,
        "3: the only API server stops unannounced",
    ),
    "an upgrade runs the hook": (
        stub(service, "withdraw", []),
        lambda: old("external", 1, 0).hooks(),
        0,
        "3: .* before its hook",
    ),
    "a remedy runs the hook": (
        stub(service, "withdraw", []),
        lambda: remediate().hooks().machine("cp1", broken=SCHEDULER),
        0,
        "3: .* before its hook",
    ),
    "the gate comes before the requests": (
        swap(service, "out_of_service", _hook_first),
        lambda: hung(remediate().hooks(), components=frozenset({API})),
        0,
        "4: cp3 gets requests",
    ),
    "an open gate is passed by the next run": (
        stub(unfinished, "_resume"),
        lambda: until(_etcd_alone(5), "change on etcd2"),
        0,
        "5: .* while etcd2 has not passed its gate",
    ),
    "a half-upgraded node comes first": (
        both(swap(steps, "UPGRADING", "no such mark"), swap(versions, "UPGRADING", "no such mark")),
        lambda: old("external", 1, 0).machine("cp2", marks=frozenset({"upgrading"})),
        0,
        "3: the last API server, on cp1",
    ),
    "a proxy learns of the joining node before the departing node stops": (
        swap(scale, "RULES", [rule for rule in scale.RULES if rule not in (proxies.add, proxies.drop)]),
        lambda: cluster("stacked", 1).as_kubespray().add(2).remove(1),
        0,
        "3: the proxy",
    ),
    "the floating address leaves first": (
        stub(floating, "release", []),
        lambda: cluster("stacked", 2).with_keepalived().remove(1),
        0,
        "3: .* while it holds the floating address",
    ),
    "keepalived's peers know it before it starts": (
        swap(scale, "RULES", [balancers.offer, *scale.RULES]),
        lambda: cluster("stacked", 2).with_keepalived().add(3),
        0,
        "3: .* so both may hold the address",
    ),
    "workers go in batches": (
        swap(Cluster, "worker_batch", 2),
        lambda: old(size=1, workers=2),
        0,
        "5: .* one batch",
    ),
    "no minor version is skipped": (
        both(
            stub(upgrade, "refusals", []),
            swap(versions, "remaining", lambda seen: seen.settings.kube_version[-1:]),
        ),
        lambda: old("external", 1, 0, at="1.31.2", kube_version="1.32.3,1.33.4"),
        0,
        "5: .* goes from",
    ),
    "no kubelet leads an API server": (
        _kubelets_first,
        lambda: old("external", 1, 0),
        0,
        "newer than an API",
    ),
    "only what is asked for is removed": (
        swap(changes, "is_asked_by_id", lambda seen, member: member.id == "a2"),
        lambda: cluster("external", 3).ask("a1"),
        0,
        "7: etcd2 is removed unasked",
    ),
    "a remedy takes a snapshot": (
        stub(snapshot, "ensure"),
        lambda: remediate().machine("cp3", broken=ETCD, crashing=ETCD),
        0,
        "8: cp3 is removed with no fresh snapshot",
    ),
    "a voter's data stays": (
        swap(changes, "is_stale", lambda seen, name: name == "etcd3" and not seen.done),
        lambda: remediate("external").machine("etcd3", broken=ETCD, crashing=ETCD),
        0,
        "8: the data of the voter etcd3",
    ),
    "an upgrade's snapshot is fresh": (
        swap(snapshot, "_FRESH_SECONDS", 10**6),
        lambda: _etcd_alone(1),
        1,
        "8: etcd is upgraded with no fresh snapshot",
    ),
    "no patient is overlooked": (
        stub(diagnosis, "patients", []),
        lambda: hung(remediate()),
        0,
        "unjustified refusal",
    ),
}


@pytest.mark.parametrize("rule", PLANNERS)
def test_a_rule_of_a_planner(monkeypatch: pytest.MonkeyPatch, rule: str) -> None:
    sabotage, job, faults, problem = PLANNERS[rule]
    asked = job()
    Explorer(asked).explore(0)
    sabotage(monkeypatch)
    with pytest.raises(CounterExample, match=problem):
        Explorer(asked).explore(faults)


def _silent_is_down(facts: safety.EtcdFacts, member_id: str) -> safety.State:
    healthy = any(each.id == member_id and each.healthy for each in facts.members)
    return safety.State.UP if healthy else safety.State.DOWN


UNKNOWN = {
    "a silent member may vote": (
        swap(safety.EtcdFacts, "state", _silent_is_down),
        "restart etcd, with etcd down on cp3",
        "2: quorum is lost while the member on cp[12]",
    ),
    "a silent API server may serve": (
        swap(safety, "apiserver_state", lambda serves, **_: safety.State.UP if serves else safety.State.DOWN),
        "restart the API servers, with kube-apiserver down on cp2",
        "3: the last API server, on cp1",
    ),
    "silence is no lost quorum": (
        stub(liveness, "quorum", safety.State.DOWN),
        "health",
        "12: a restore is advised",
    ),
    "a restore takes proof": (
        stub(liveness, "quorum", safety.State.DOWN),
        "restore",
        "12: a restore begins",
    ),
}


@pytest.mark.parametrize("rule", UNKNOWN)
def test_a_rule_about_the_unknown(monkeypatch: pytest.MonkeyPatch, rule: str) -> None:
    sabotage, job, problem = UNKNOWN[rule]
    size = 2 if job.endswith("cp2") else 3
    asked = dict(blind_spots.every("stacked", size))[f"stacked {size}, {blind_spots.TITLE}: {job}"]
    blind_spots.explore(asked)
    sabotage(monkeypatch)
    with pytest.raises(CounterExample, match=problem):
        blind_spots.explore(asked)


def _goes_on(run: Run, step: Step | None, failures: list[str]) -> Turn | None:
    """Only after a restart, which is a step with a gate."""
    return (
        run._decide(0) if step and step.kind == "upgrade_etcd" else run._end("failed" if step else "refused")
    )


LOOP = {
    "a failed gate ends the run": (swap(Run, "_fail", _goes_on), "5: .* after a gate"),
    "the lock is taken": (
        swap(Run, "question", lambda *_: ops.Observe("", None, {}, False)),
        "9: .* not locked",
    ),
    "the lock is one run's own": (before("begin", id="same"), "9: a second run"),
    "the lock is given back": (before("_wind_up", _locked=False), "9: .* left locked"),
    "a failure is no success": (
        swap(Run, "_fail", lambda run, *_: run._end("converged")),
        "11: .* as converged",
    ),
    "a second run is idle": (swap(upgrade, "RULES", [_always_snapshot, *upgrade.RULES]), "11: a second run"),
}


@pytest.mark.parametrize("rule", LOOP)
def test_a_rule_of_the_loop(monkeypatch: pytest.MonkeyPatch, rule: str) -> None:
    sabotage, problem = LOOP[rule]
    assert loop.check(_etcd_alone(3)) == 5
    sabotage(monkeypatch)
    with pytest.raises(CounterExample, match=problem):
        loop.check(_etcd_alone(3))
