"""After a restore the wanted hosts decide which cluster is ours, and the other one is stopped first."""

from __future__ import annotations

from dataclasses import replace

import pytest

from plugins.module_utils._contract.observation import Etcd, Host, Member
from tests.model import drive
from tests.model.situation import LAYOUTS, cluster
from tests.model.unknown_stories import returned
from tests.model.world import peer_url


@pytest.mark.parametrize("layout", LAYOUTS)
def test_health_names_the_lost_hosts_and_not_the_restored_one(layout: str) -> None:
    asked = returned(layout, "health")
    found = {each.reason: each for each in asked.plan().conditions}
    assert "ClusterIdMismatch" not in found
    assert f"run on {asked.host(2)} and {asked.host(3)}" in found["SecondCluster"].message
    assert "Run scale.yml" in found["SecondCluster"].advice


@pytest.mark.parametrize(
    "playbook",
    ["scale", "restart", "reconfigure", "upgrade", "defrag", "renew_certs", "restore", "remediate"],
)
def test_a_playbook_that_changes_the_cluster_stops_them_first(playbook: str) -> None:
    asked = returned().play(
        playbook, remediation_enabled=True, kube_version="1.34.1", apiserver_args={"v": 4}
    )
    assert [step.key for step in asked.plan().steps] == [("stop_second_cluster", "cp2 and cp3")]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_scale_withdraws_stops_and_cleans_them(layout: str) -> None:
    asked = returned(layout)
    restored = {asked.host(1): asked.world.machines[asked.host(1)].data}
    report, world = drive.run(asked)[0].report, asked.world
    assert (report.outcome, report.errors) == ("converged", [])
    assert report.steps[0]["kind"] == "stop_second_cluster"
    assert {name: m.data for name, m in world.machines.items() if m.data} == restored
    assert world.backends == {world.machines[name].address for name in asked.wanted_planes}


def test_nothing_is_stopped_while_the_wanted_cluster_does_not_work() -> None:
    plan = returned().machine("cp1", broken=frozenset({"etcd"})).plan()
    assert not plan.steps
    assert any("power those hosts off" in each for each in plan.refusals)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_data_is_to_be_moved_while_the_inventory_wants_both(layout: str) -> None:
    conditions = replace(returned(layout, "health"), leaving=[]).plan().conditions
    (advice,) = (each.advice for each in conditions if each.type == "EtcdClusterHealthy")
    assert advice.startswith("Move no data") and "quorate_remove" in advice


def test_a_stray_etcd_on_a_new_host_does_not_get_the_real_cluster_stopped() -> None:
    def its_own(host: Host) -> None:
        host.survey = Etcd("c9", [Member("b1", "stray", [peer_url("10.0.1.4")], healthy=True)], "b1")

    asked = cluster("external", 3).add(4).remove(1, 2, 3).odd(["etcd4"], its_own)
    plan = asked.machine("etcd4", unit="active", data="b1", cluster_id="c9").plan()
    assert not plan.steps
    assert any("etcd4 has etcd cluster c9" in each for each in plan.refusals)
