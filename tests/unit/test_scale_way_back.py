"""No host is taken out that could not come back, and no advice leads in a circle."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

import pytest

from plugins.module_utils._contract import operations as ops
from plugins.module_utils._contract.markers import MAINTAINING
from plugins.module_utils._contract.observation import Host
from plugins.plugin_utils._goals.scale import goal as scale
from tests.model import advice, drive, jobs, promises, remedy_jobs, upgrade_jobs
from tests.model.calls import Failed, Part
from tests.model.explore import Explorer
from tests.model.leaving_stories import ENABLED, EXPIRED, TRIED, half_upgraded, to_rebuild
from tests.model.mending_stories import ETCD, NOW, hung, recorded, remediate
from tests.model.situation import LAYOUTS, Situation, cluster
from tests.model.state import CounterExample
from tests.model.stories import ALL, sets
from tests.model.upgrade_stories import running
from tests.model.world import API

Edit = Callable[[Situation], Situation]


def _named_by_dns(host: Host) -> None:
    for member in host.survey.members[:1] if host.survey else ():
        member.peer_urls = ["https://first.example:2380"]


OF_ANY_MEMBER: dict[str, Edit] = {
    "The clock of": lambda asked: asked.odd([asked.host(3)], sets(time=NOW + 600)),
    "none of its addresses": lambda asked: asked.odd([asked.host(3)], sets(addresses=["10.9.9.9"])),
    "are named by DNS": lambda asked: asked.odd(asked.world.machines, _named_by_dns),
}
OF_A_NODE: dict[str, Edit] = {
    "has no controlPlaneEndpoint": lambda asked: asked.facts(endpoint=""),
    "would shut out the API server": lambda asked: asked.odd(["cp1"], sets(kubelet_admits=["10.0.0.1/32"])),
    "no version of cp3 would suit": lambda asked: running(asked, "cp1", plane="1.31.2"),
}
REBUILDS: dict[str, Edit] = {
    "scale": lambda asked: asked.ask("a3"),
    "remediate": lambda asked: (
        recorded(asked, **{asked.host(3): TRIED})
        .machine(asked.host(3), broken=ETCD)
        .play("remediate", **ENABLED)
    ),
}


def _outcome(asked: Situation) -> str:
    return drive.run(asked)[0].report.outcome


@pytest.mark.parametrize("playbook", REBUILDS)
@pytest.mark.parametrize(
    ("layout", "phrase"), [*itertools.product(LAYOUTS, OF_ANY_MEMBER), *(("stacked", p) for p in OF_A_NODE)]
)
def test_what_would_refuse_the_return_refuses_the_removal(playbook: str, layout: str, phrase: str) -> None:
    asked = (OF_ANY_MEMBER | OF_A_NODE)[phrase](REBUILDS[playbook](cluster(layout, 3).facts(clock=NOW)))
    report = drive.run(asked)[0].report
    assert (report.outcome, report.steps) == ("refused", [])
    assert phrase in " ".join(report.errors)


def test_without_that_rule_the_model_finds_a_late_refusal(monkeypatch) -> None:
    def job() -> Situation:
        return OF_ANY_MEMBER["The clock of"](REBUILDS["scale"](cluster("stacked", 3).facts(clock=NOW)))

    assert promises.check_refusal(job()) == "refused"
    monkeypatch.setattr(scale, "RULES", [rule for rule in scale.RULES if rule is not scale._require_way_back])
    with pytest.raises(CounterExample, match="14: after a stop"):
        promises.check_refusal(job())


def test_a_download_that_fails_leaves_the_host_in_the_cluster() -> None:
    def no_mirror(part: Part) -> None:
        if isinstance(part.call.operation, ops.Fetch | ops.Install):
            raise Failed("the mirror is down")

    asked = half_upgraded(last="pass_upgrade_gate on cp2").play("scale").ask("a2")
    assert "the mirror is down" in drive.run(asked, before=no_mirror)[0].report.errors[0]
    assert (len(asked.world.live_voters), asked.world.serving) == (3, list(ALL))


MID_UPGRADE: dict[str, Edit] = {
    "a rebuild": to_rebuild,
    "a replacement in place": lambda asked: asked.play("scale").ask("a3"),
    "a replacement of a dead host": lambda asked: asked.play("scale").kill(3).remove(3).add(4),
    "a host that was left out": lambda asked: asked.play("scale").add(4),
}


@pytest.mark.parametrize("job", MID_UPGRADE)
def test_a_host_joins_a_half_upgraded_cluster_at_the_old_version_and_the_upgrade_goes_on(job: str) -> None:
    asked = MID_UPGRADE[job](half_upgraded())
    Explorer(replace(asked, world=asked.world.copy())).finish(asked.world)
    assert _outcome(asked) == "converged"
    newest = asked.world.machines[max(asked.wanted)]
    assert {newest.version(API), newest.version("kubelet"), dict(newest.programs)["kubeadm"]} == {"1.32.3"}
    assert _outcome(asked.play("upgrade").ask()) == "converged"
    assert {asked.world.machines[name].version("kubelet") for name in asked.wanted} == {"1.33.4"}


def test_no_host_joins_with_a_kubeadm_that_cannot_read_the_configuration() -> None:
    asked = cluster("stacked", 2).add(3)
    running(running(asked, "cp1", plane="1.31.2"), "cp2", plane="1.30.5")
    assert "Bring the oldest up by hand" in asked.plan().refusals[0]
    assert asked.facts(api_version="v1beta3").plan().steps


STARTS: dict[str, Callable[[str], Situation]] = {
    "healthy": lambda layout: cluster(layout, 3),
    "half upgraded": half_upgraded,
    "before an upgrade's gate": lambda layout: half_upgraded(layout, "upgrade_apiserver on cp1"),
    "no endpoint": lambda layout: cluster(layout, 3).facts(endpoint=""),
    "etcd is full": lambda layout: cluster(layout, 3).facts(alarm="NOSPACE"),
    "an expired certificate": lambda layout: cluster(layout, 3).machine("cp2", certificates=EXPIRED),
}
WISHES: dict[str, Edit] = {
    "a spare": lambda asked: asked.spare(asked.host(9)),
    "add": lambda asked: asked.add(4),
    "remove 2": lambda asked: asked.remove(2),
    "replace 3": lambda asked: asked.add(4).remove(3),
    "replace 3 in place": lambda asked: asked.ask("a3"),
}
ILLNESSES = {"none": lambda asked, n: asked, **remedy_jobs.OF_THE_PLANE, **remedy_jobs.OF_THE_MEMBER}


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("layout", LAYOUTS[:2])
def test_no_advice_leads_in_a_circle(layout: str, start: str) -> None:
    base = STARTS[start](layout).facts(clock=NOW)
    for wish, illness in itertools.product(WISHES, ILLNESSES):
        asked = ILLNESSES[illness](WISHES[wish](_copy(base)), 3)
        assert list(advice.dead_ends(asked)) == [], (wish, illness)


def _copy(asked: Situation) -> Situation:
    groups = {name: list(getattr(asked, name)) for name in ("control_plane", "etcd", "leaving", "spares")}
    return replace(asked, world=asked.world.copy(), **groups)  # type: ignore[arg-type]


def _cut_short() -> Iterator[jobs.Job]:
    kinds = (
        *("replace a dead one", "rebuild a live one in place", "a minor, with etcd"),
        *("stacked 3: remediate a corrupt member", "remediate a reinstalled host", "remediate a dead host"),
    )
    for source, layout in itertools.product((jobs, upgrade_jobs, remedy_jobs), LAYOUTS[:2]):
        yield from (job for job in source.every(layout, 3) if job[0].endswith(kinds))


@pytest.mark.parametrize("asked", [pytest.param(asked, id=name) for name, asked in _cut_short()])
def test_nor_does_any_after_a_run_has_died(asked: Situation) -> None:
    for part, cut in drive.interruptions(asked):
        assert list(advice.dead_ends(cut)) == [], str(part)


def _drained_worker(**facts) -> Situation:
    """Its removal was cut short, and is no longer asked for."""
    asked = replace(cluster("stacked", 3).add_worker("w1").add_worker("w2"), leaving=["w1"])
    return replace(drive.until(asked, "drain on cp1"), leaving=[]).machine("w1", **facts)


def test_a_drained_worker_that_is_to_stay_is_uncordoned_and_no_other_is_visited() -> None:
    asked = _drained_worker().odd(["w2"], lambda host: pytest.fail("w2 was observed"))
    assert asked.world.nodes["w1"].cordoned
    run, _ = drive.run(asked)
    assert [(step["kind"], step["subject"]) for step in run.report.steps] == [("uncordon", "w1")]
    assert not asked.world.nodes["w1"].cordoned


@pytest.mark.parametrize("facts", [{"ssh": False}, {"kubelet": False}, {"marks": frozenset({MAINTAINING})}])
def test_a_drained_worker_that_may_be_unfit_for_pods_stays_cordoned(facts) -> None:
    asked = _drained_worker(**facts)
    run, _ = drive.run(asked)
    assert (run.report.outcome, run.report.steps, asked.world.nodes["w1"].cordoned) == ("converged", [], True)


def test_a_removal_that_an_illness_holds_up_has_a_way_out() -> None:
    asked = hung(remediate()).remove(1)
    assert "Take it out of quorate_remove" in asked.plan().refusals[0]
    assert _outcome(replace(asked, leaving=[])) == _outcome(asked.play("scale")) == "converged"


@pytest.mark.parametrize(
    ("start", "first"), [("etcd is full", "defrag"), ("an expired certificate", "renew_certs")]
)
def test_the_playbook_that_scaling_asks_for_works_with_the_new_inventory(start: str, first: str) -> None:
    asked = STARTS[start]("stacked").add(4).remove(3)
    (reason,) = asked.plan().refusals
    assert reason.endswith(f"Run {first}.yml.")
    assert _outcome(asked.play(first)) == _outcome(asked.play("scale")) == "converged"
