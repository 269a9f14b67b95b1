"""Resuming work that leaves no trace, a soak, a change window, and the way back from a reconfiguration."""

import json
import shlex
from dataclasses import replace

import pytest

from tests.model import life_stories
from tests.model.drive import interruptions, run, until
from tests.model.situation import cluster


def subjects(asked, kind):
    return [step["subject"] for step in run(asked)[0].report.steps if step["kind"] == kind]


@pytest.mark.parametrize(
    ("kind", "asked", "work"),
    [
        ("restart", cluster("stacked", 3).play("restart"), "write_manifest"),
        ("maintain", life_stories.maintain(cluster("stacked", 3).add_worker("w1")), "run_tasks"),
    ],
)
def test_a_run_that_dies_anywhere_repeats_at_most_the_host_that_it_was_on(kind, asked, work):
    begun, everyone = [], [*asked.control_plane, *asked.workers]
    for part, cut in list(interruptions(asked))[:-1]:
        begun += [part.host] * str(part).startswith(work)
        again = [subject.split()[-1] for subject in subjects(cut, kind)]
        assert {*begun, *again} == set(everyone)
        assert not set(again) & set(begun[:-1]), part
        assert not any(machine.marks for machine in cut.world.machines.values())


def test_an_old_or_another_round_is_not_gone_on_with():
    def cut():
        return until(cluster("stacked", 3).play("restart"), "mark on cp1")

    assert len(subjects(cut(), "restart")) == 2
    assert len(subjects(cut().set(resume_within=0), "restart")) == 3
    assert len(subjects(cut().set(components=("kube-scheduler",)), "restart")) == 3
    late = cut().set(resume_within=1800)
    late.world.wait_an_hour()
    assert len(subjects(late, "restart")) == 3


def test_a_soak_that_was_cut_short_comes_before_the_next_host():
    asked = cluster("stacked", 3).play("reconfigure", scheduler_args={"v": 4}, soak=60)
    cut = until(asked, "pass_gate on cp1")
    assert [step.title for step in cut.plan().steps][:2] == [
        "Watch cp1 for 60 s",
        "Restart kube-scheduler on cp2 with a new configuration",
    ]
    assert len(subjects(cut, "soak")) == 1


@pytest.mark.parametrize("deadline", range(10, 200, 10))
def test_after_the_deadline_a_run_stops_only_at_a_safe_point(deadline):
    asked = cluster("stacked", 3).remove(1).add(4).set(deadline=deadline)
    report = run(asked)[0].report
    late = [step["kind"] for step in report.steps if step["started"] >= deadline]
    assert late in ([], ["remove_member"])
    assert report.outcome == ("converged" if len(report.steps) == len(report.plan) else "stopped")
    assert not asked.world.machines["cp1"].parked or asked.world.member_at("10.0.0.1") is None


def test_the_printed_variables_undo_a_reconfiguration():
    asked = cluster("stacked", 3).add_worker("w1")
    before = asked.world.copy()
    wish = {"apiserver_args": {"authorization-mode": "RBAC", "v": 4}, "kubelet_config": {"maxPods": 9}}
    wish |= {
        "apiserver_mounts": {"audit": {"hostPath": "/etc/audit"}},
        "files": {"/etc/audit/policy": "secret"},
    }
    (notice,) = run(asked.play("reconfigure", **wish))[0].report.notices
    assert "secret" not in notice
    undo = {
        name.removeprefix("quorate_"): value for name, value in json.loads(shlex.split(notice)[-1]).items()
    }
    assert run(replace(asked).play("reconfigure", **undo))[0].report.outcome == "converged"
    for name, machine in asked.world.machines.items():
        assert machine == before.machines[name]


def test_an_old_value_that_may_be_secret_is_not_printed():
    flags = frozenset({(("kube-apiserver", "oidc-issuer-url"), "https://user:hunter2@idp")})
    asked = (
        cluster("stacked", 1)
        .machine("cp1", flags=flags)
        .play("reconfigure", apiserver_args={"oidc-issuer-url": "x"})
    )
    assert "oidc-issuer-url" in asked.plan().afterword and "hunter2" not in asked.plan().afterword


def test_the_stop_of_a_rotation_names_those_who_hold_the_old_keys():
    asked = life_stories.rotate(cluster("stacked", 3), "cluster_ca", "service_account_key")
    report = run(asked)[0].report
    assert (report.outcome, report.failed) == ("stopped", False)
    assert "Restart the pods of kube-system/daemonset/kube-proxy." in report.notices[-1]
    assert report.notices[-1].endswith("quorate_rotate_confirm=service_account_key-g1,cluster_ca-g1")
    half = run(asked.set(rotate_confirm=("cluster_ca-g1", "service_account_key-other")))[0].report
    assert (half.outcome, half.steps) == ("stopped", [])
