"""What the planner makes of Kubespray's conventions and of unusual set-ups, beyond the transcripts' words."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import pytest

from plugins.module_utils._contract import operations as ops
from plugins.module_utils._contract.observation import Host, Kubelet
from plugins.plugin_utils._input import settings as _settings
from plugins.plugin_utils._plan import flows
from plugins.plugin_utils._plan.steps import Plan
from tests.model import drive, setup_stories, upgrade_stories
from tests.model.explore import Explorer
from tests.model.setup_stories import flag, keyless, kubespray, setting, three
from tests.model.situation import Situation
from tests.model.stories import ALL, sets

PLANS = setup_stories.plans()


def call_of(plan: Plan, kind: type) -> Any:
    assert not plan.refusals, plan.refusals
    return next(
        c.operation
        for step in plan.steps
        for each in step.sequences
        for c in each
        if type(c.operation) is kind
    )


def donors(asked: Situation) -> dict[str, str]:
    return {type(bundle.operation): bundle.host for bundle in call_of(asked.plan(), flows.HandOver).bundles}


def peers(*urls: str) -> setup_stories.Edit:
    def edit(host: Host) -> None:
        for member, at in zip(host.survey.members if host.survey else (), urls, strict=True):
            member.peer_urls = [at]

    return edit


@pytest.mark.parametrize("title", PLANS)
def test_a_story_among_the_plans_is_not_refused(title: str) -> None:
    plan = PLANS[title].plan()
    assert plan.steps and not plan.refusals


@pytest.mark.parametrize("title", [title for title, asked in PLANS.items() if asked.playbook == "scale"])
def test_no_refusal_turns_up_halfway(title: str) -> None:
    Explorer(PLANS[title]).finish(PLANS[title].world)


@pytest.mark.parametrize(
    "title", [title for title, asked in PLANS.items() if asked.playbook == "move_endpoint"]
)
def test_a_move_of_the_endpoint_is_finished_from_wherever_it_was_cut(title: str) -> None:
    for _part, cut in list(drive.interruptions(PLANS[title])):
        assert drive.run(cut)[0].report.outcome == "converged"
        new, worker = f"https://{cut.settings.endpoint}", cut.world.machines["w1"]
        assert {f"https://{cut.world.endpoint}", cut.world.published, worker.server} == {new}
        assert not worker.marks and not cut.plan().steps


def _moving(asked: Situation) -> Plan:
    plan = asked.facts(endpoint="10.0.0.1:6443").play("move_endpoint", endpoint=setup_stories.VIP).plan()
    assert not plan.refusals, plan.refusals
    return plan


def test_the_move_takes_no_host_that_cannot_tell_for_a_newcomer() -> None:
    asked = three().machine("cp2", missing_packages=("python3-yaml",)).set(install_python_packages=True)
    assert [step.key for step in _moving(asked).steps] == [("packages", "cp2")]


def test_the_move_repoints_a_worker_that_is_to_be_promoted() -> None:
    asked = three().add_worker("w1", "https://10.0.0.1:6443")
    plan = _moving(replace(asked, workers=[], control_plane=[*asked.control_plane, "w1"]))
    assert ("repoint_kubeconfigs", "w1") in [step.key for step in plan.steps]


def test_the_move_waits_for_no_host_that_is_to_gain_a_second_role() -> None:
    asked = three("external")
    assert (
        _moving(replace(asked, control_plane=[*asked.control_plane, "etcd1"])).steps[-1].kind
        == "move_endpoint"
    )


def test_the_move_passes_over_a_leaver_whose_api_server_is_down() -> None:
    asked = three().remove(3).machine("cp3", broken=frozenset({"kube-apiserver"}))
    assert _moving(replace(asked, etcd=list(ALL))).steps[-1].kind == "move_endpoint"


def test_behind_a_balancer_kubesprays_workers_need_no_packages() -> None:
    asked = kubespray(three()).add_worker("w1").add(4).machine("w1", missing_packages=("python3-yaml",))
    assert call_of(asked.plan(), flows.AddLearner)


@pytest.mark.parametrize("theirs", [True, False])
def test_workers_are_visited_for_their_proxies_only_on_kubespray(theirs: bool) -> None:
    asked = (three().as_kubespray() if theirs else three().add_worker("w1")).add(4)
    assert ("Observe the workers" in drive.run(asked)[1]) == theirs
    assert ("10.0.0.4" in asked.world.machines["w1"].proxy) == theirs


@pytest.mark.parametrize(
    ("given", "read"),
    [
        ("API.example.org", "api.example.org:6443"),
        ("https://10.0.0.9:443/", "10.0.0.9:443"),
        ("FD00:0::9", "[fd00::9]:6443"),
        ("[fd00::9]:8443", "[fd00::9]:8443"),
        *(
            (wrong, "")
            for wrong in ("a:0", "a:70000", "a b", "*.example.org", "http://a", "a/b", "[x]:1", 6443)
        ),
    ],
)
def test_an_endpoint_is_read_as_people_write_it(given: object, read: str) -> None:
    settings, problems = _settings.read({"quorate_endpoint": given})
    assert (settings.endpoint, bool(problems)) == (read, not read)


def test_a_kubespray_node_takes_its_inventory_name_as_its_peers_did() -> None:
    def joins_as(asked: Situation) -> str:
        asked.add(4).machine("cp4", hostname="ubuntu")
        return str(call_of(asked.plan(), flows.HandOver).use.name)

    assert joins_as(three("beside")) == "ubuntu"
    assert joins_as(kubespray(three("beside"))) == "cp4"
    assert joins_as(kubespray(three("beside")).variables("cp4", node_name="Given")) == "given"
    # This inventory is not the one from which Kubespray named the Nodes.
    assert joins_as(kubespray(three("beside")).variables("cp1", node_name="other")) == "ubuntu"


@pytest.mark.parametrize(
    ("theirs", "given", "used"),
    [
        (True, "/opt/bin/", "/opt/bin"),
        (True, "/srv/bin", "/usr/local/bin"),
        (False, "/opt/bin", "/usr/local/bin"),
    ],
)
def test_bin_dir_counts_on_kubespray_where_programs_are_found_again(
    theirs: bool, given: str, used: str
) -> None:
    asked = (kubespray(three()) if theirs else three()).add(4).variables("cp4", bin_dir=given)
    assert call_of(asked.plan(), ops.Install).bin_dir == used


def test_a_dead_host_is_known_by_its_access_ip() -> None:
    def plan(**variables: str) -> Plan:
        asked = kubespray(three("external")).kill(1).remove(1)
        asked.listed.pop("etcd1")
        asked.world.machines["etcd9"] = asked.world.machines.pop("etcd1")
        asked.etcd[0] = asked.leaving[0] = "etcd9"
        return asked.variables("etcd9", address="192.168.0.1", **variables).plan()

    assert "is run by no host of the inventory" in " ".join(plan().refusals)
    assert call_of(plan(access_ip="10.0.1.1"), flows.RemoveMember).member_id == "a1"


def test_a_member_name_by_position_does_not_identify_a_dead_host() -> None:
    """The host etcd1 has the member etcd3, and the other way round."""
    asked = three("external").kill(1).remove(1)
    asked.machine("etcd3", member_name="etcd1")
    first, second, third = asked.world.members
    asked.facts(members=(first._replace(name="etcd3"), second, third._replace(name="etcd1")))
    assert call_of(asked.plan(), flows.RemoveMember).member_id == first.id


def test_ip6_is_the_address_only_in_an_ipv6_cluster() -> None:
    def address(asked: Situation) -> str:
        asked.add(4).variables("cp4", address="10.0.0.4", ip6="FD00::4")
        asked.odd(["cp4"], lambda host: host.system.addresses.append("fd00::4"))
        return str(call_of(asked.plan(), flows.AddLearner).peer_urls[0])

    assert address(three()) == "https://10.0.0.4:2380"
    assert (
        address(three().odd(ALL, peers(*(f"https://[fd00::{n}]:2380" for n in "123"))))
        == "https://[fd00::4]:2380"
    )


@pytest.mark.parametrize(
    ("donor", "own", "ip6", "node_ips"),
    [
        (["10.0.0.1"], ["fd00::4"], "", ["10.0.0.4"]),
        (["10.0.0.1", "fd00::1"], ["fd00::4"], "", ["10.0.0.4", "fd00::4"]),
        (["10.0.0.1", "fd00::1"], ["fd00::4", "fd00::a"], "FD00::A", ["10.0.0.4", "fd00::a"]),
    ],
)
def test_a_new_kubelet_has_as_many_families_as_its_source_nodes(
    donor: list[str], own: list[str], ip6: str, node_ips: list[str]
) -> None:
    asked = three().add(4).variables("cp4", ip6=ip6).odd(ALL, sets(kubelet=Kubelet(True, {"node-ip": donor})))
    asked.odd(["cp4"], lambda host: host.system.addresses.extend(own))
    assert call_of(asked.plan(), flows.HandOver).use.node_ips == node_ips


def test_the_plan_shows_the_members_own_ports() -> None:
    def ports(host: Host) -> None:
        for member in host.survey.members if host.survey else ():
            member.peer_urls = [f"https://{member.address}:12380"]
            member.client_urls = ["https://127.0.0.1:12379"]

    plan = three("beside").add(4).odd(ALL, ports).plan()
    assert call_of(plan, flows.AddLearner).peer_urls == ["https://10.0.0.4:12380"]
    assert "https://10.0.0.4:12379" in call_of(plan, flows.RestartApiServer).flags["etcd-servers"][0]


def test_a_host_that_cannot_be_copied_is_passed_over_for_one_that_can() -> None:
    asked = three("beside").add(4)
    assert donors(asked) == {ops.BundleControlPlane: "cp1", ops.BundleEtcdMember: "cp1"}
    asked.odd(ALL, setting("listen-client-urls", "https://0.0.0.0:2379,https://[::]:2379,unix://etcd.sock:0"))
    asked.odd(["cp1"], setting("listen-metrics-urls", "http://192.168.0.1:2381"))
    asked.odd(["cp1"], flag("kube-scheduler", "bind-address", "192.168.0.1"))
    asked.odd(["cp2"], keyless("/etc/kubernetes/pki/front-proxy-ca.crt"))
    asked.odd(ALL, keyless("/etc/kubernetes/pki/etcd/ca.crt"))
    assert donors(asked) == {ops.BundleControlPlane: "cp3", ops.BundleEtcdMember: "cp2"}


def test_a_joining_kubelet_gets_the_flags_that_its_peers_share() -> None:
    def flags(host: Host) -> None:
        given = {
            "cloud-provider": "external",
            "address": host.system.addresses[0],
            "provider-id": "cloud://one",
            "node-labels": f"pool=plane,topology.kubernetes.io/zone={host.name}",
            "v": "4" if host.name == "cp1" else "2",
        }
        host.kubelet.flags = {name: [value] for name, value in given.items()}

    (bundle,) = call_of(three().add(4).odd(ALL, flags).plan(), flows.HandOver).bundles
    shared = {"cloud-provider": "external", "address": "10.0.0.4", "node-labels": "pool=plane"}
    assert bundle.operation.kubelet_flags == shared


def test_kubesprays_waivers_count_only_on_its_clusters() -> None:
    for asked, theirs in ((kubespray(three()), ["Mem", "NumCPU"]), (three(), [])):
        asked.add(4).set(ignore_preflight_errors=("Swap",))
        asked.variables("cp4", kubeadm_ignore_preflight_errors="['Mem', 'NumCPU']")
        assert call_of(asked.plan(), flows.HandOver).use.ignored == ["Swap", *theirs]


def test_an_upgrade_that_the_first_release_has_fetched_for_learns_of_the_addons() -> None:
    asked = upgrade_stories.with_addons(upgrade_stories.old(workers=0)).machine("cp1", foreseen=frozenset())
    first_release = {"kubernetes-1.33.4": {"etcd_tag": "3.5.16-0", "etcd_minimum": ""}}
    steps = (
        upgrade_stories.asked_anew(asked.odd(ALL, lambda host: host.upgrade.targets.update(first_release)))
        .plan()
        .steps
    )
    assert [step.kind for step in steps].count("upgrade_addon") == 2
