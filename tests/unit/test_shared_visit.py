"""A patch release of stacked etcd comes with the kubelet's step, where that stops the member anyway."""

import pytest

from tests.model import drive
from tests.model.upgrade_stories import old


def steps(asked):
    run, _turns = drive.run(asked)
    assert run.report.outcome == "converged", run.report.errors
    return [step["kind"] + "+etcd" * ("and etcd to" in step["title"]) for step in run.report.steps]


def versions(asked):
    return {asked.world.machines[name].version("etcd") for name in asked.wanted_members}


def test_each_api_server_leaves_service_twice():
    asked = old(workers=0, etcd_version="3.5.30")
    assert steps(asked)[2:] == [
        "snapshot",
        *["upgrade_control_plane"] * 3,
        *["upgrade_kubelet+etcd"] * 3,
        "pin_etcd",
    ]
    assert versions(asked) == {"3.5.30"}


@pytest.mark.parametrize(
    "job",
    [
        lambda: old("external", etcd_version="3.5.30"),
        lambda: old(etcd="3.5.10", etcd_version="3.5.30"),
        lambda: old(etcd="3.5.33", etcd_version="3.6.16"),
        lambda: old(kube_version="1.32.9", etcd_version="3.5.30"),
        lambda: old(etcd_version="3.5.30").only("cp1", "cp2", "cp3"),
    ],
    ids=["external", "too old for the target", "a new minor", "no pod stops", "a limit"],
)
def test_any_other_upgrade_of_etcd_comes_first(job):
    taken = steps(job())
    first = taken.index("upgrade_control_plane")
    assert taken[:first].count("upgrade_etcd") == 3 and "upgrade_kubelet+etcd" not in taken


def test_the_users_own_pin_is_reached_and_stays():
    asked = old().facts(pin="3.5.30-0")
    assert "pin_etcd" not in steps(asked)
    assert (versions(asked), asked.world.pin) == ({"3.5.30"}, "3.5.30-0")


def test_a_run_that_goes_on_later_takes_a_snapshot_before_a_member_changes():
    asked = old(workers=0, etcd_version="3.5.30").set(max_steps=6)
    assert drive.run(asked)[0].report.steps[-1]["kind"] == "upgrade_control_plane"
    asked.world.wait_an_hour()
    assert steps(asked.set(max_steps=None))[:2] == ["snapshot", "upgrade_kubelet+etcd"]
