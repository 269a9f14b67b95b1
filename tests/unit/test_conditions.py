"""What health.yml says of each fault."""

from __future__ import annotations

from collections.abc import Callable

import pytest

from plugins.module_utils._contract.observation import AddressManager, Certificate, Data, Host
from plugins.plugin_utils._conditions import output
from tests.model import drive
from tests.model.situation import LAYOUTS, Situation, cluster
from tests.model.stories import ALL, sets
from tests.model.world import API, DAY, PLANE

SCHEDULER = frozenset({"kube-scheduler"})
ETCD, SYNC = "EtcdClusterHealthy", "ConfigurationInSync"


def three(layout: str = "stacked") -> Situation:
    return cluster(layout, 3).play("health")


def _third_member(**facts: object) -> Situation:
    def edit(host: Host) -> None:
        assert host.survey
        vars(host.survey.members[2]).update(facts)

    return three().odd(ALL, edit)


def _certificate(starts: int, expires: int, is_ca: bool = False) -> Callable[[Host], None]:
    return sets(certificates=[Certificate("/a.crt", starts * DAY, expires * DAY, is_ca=is_ca)])


def _not_ready(host: Host) -> None:
    assert host.api
    host.api.nodes["cp2"].ready = False


def _servers(**additions: list[dict[str, object]]) -> Situation:
    asked = three()
    for field, values in additions.items():
        for name, value in zip(ALL, values, strict=True):
            asked.odd([name], lambda host, f=field, v=value: getattr(host.pods[API], f).update(v))
    return asked


# By host, type, status, reason and severity.
FAULTS = {
    "cp3 APIServerPodHealthy Unknown PodInspectionFailed Error": three().kill(3),
    "cp3 SchedulerPodHealthy False PodFailed Error": three().machine("cp3", broken=SCHEDULER),
    "cp3 SchedulerPodHealthy False PodCrashLooping Error": three().machine(
        "cp3", broken=SCHEDULER, crashing=SCHEDULER
    ),
    "cp2 SchedulerPodHealthy False PodMissing Error": three("external").machine(
        "cp2", pods=PLANE - SCHEDULER
    ),
    "cp4 APIServerPodHealthy False PodProvisioning Warning": three().add(4),
    "cp4 Joined False NotJoined Warning": three().add(4),
    "cp4 Promoted False Learner Warning": drive.until(cluster("stacked", 3).add(4), "start_member on cp4"),
    "cp3 EtcdMemberHealthy False MemberDown Error": three().kill(3),
    "cp3 EtcdMemberHealthy Unknown MemberInspectionFailed Error": _third_member(healthy=False),
    "cp1 CertificatesValid False Expired Error": three().odd(["cp1"], _certificate(-9, -1)),
    "cp1 CertificatesValid False CaExpired Error": three().odd(["cp1"], _certificate(-9, -1, is_ca=True)),
    "cp1 CertificatesValid False ExpiringSoon Warning": three().odd(["cp1"], _certificate(-9, 29)),
    "cp1 CertificatesValid False NotYetValid Error": three().odd(["cp1"], _certificate(1, 99)),
    "cp2 Joined False NodeNotReady Error": three().odd(ALL, _not_ready),
    "cp2 PortsOpen False PortBlocked Error": three().odd(["cp2"], sets(blocked_ports=[6443])),
    f"{SYNC} False FilesDiffer Warning": _servers(files=[{"audit-policy-file": each} for each in "aab"]),
    f"{SYNC} False EncryptionKeysDiffer Error": _servers(
        keys=[{}, {}, {"secrets": ["a:v1:a#0", "identity"]}]
    ),
    f"{SYNC} False TokensDiffer Error": _servers(
        flags=[{"service-account-issuer": [each]} for each in "aab"]
    ),
    f"{ETCD} Unknown NoMemberReachable Error": three().kill(1, 2, 3),
    f"{ETCD} False NoLeader Error": three().kill(2, 3),
    f"{ETCD} False AlarmNospace Error": three().facts(alarm="NOSPACE"),
    f"{ETCD} False AlarmCorrupt Error": three().facts(alarm="CORRUPT"),
    f"{ETCD} False ClusterIdMismatch Error": three().odd(["cp3"], sets(data=Data("/d", "c9", "a3"))),
    f"{ETCD} False MemberListMismatch Error": _third_member(member_ids=["a3"]),
    f"{ETCD} False UnknownMember Error": three().unlist("cp3"),
    f"{ETCD} False NodeWithoutMember Warning": three().add(4),
    f"{ETCD} False StuckLearner Error": drive.until(cluster("stacked", 3).add(4), "start_member on cp4"),
    f"{ETCD} False MemberLagging Error": _third_member(raft_index=9000, applied_index=1),
    f"{ETCD} False NearQuota Warning": _third_member(quota=110 << 20),
    "ControlPlaneComponentsHealthy False ComponentsUnhealthy Error": three().machine("cp3", broken=SCHEDULER),
    "EndpointHealthy Unknown InspectionFailed Error": three().each(ALL, broken=frozenset({API})),
    f"{SYNC} False EtcdServersDrifted Warning": three("external").machine(
        "cp1", etcd_servers=("https://10.0.1.1:2379",)
    ),
    f"{SYNC} False FlagsDiffer Warning": three().machine("cp1", flags=frozenset()),
    f"{SYNC} False VersionsDiffer Warning": three().machine("cp1", versions=frozenset({(API, "1.33.5")})),
    f"{SYNC} False DiffersFromKubeadmConfig Warning": three().facts(flags=frozenset({((API, "v"), "4")})),
}


@pytest.mark.parametrize("expected", FAULTS)
def test_a_fault_shows_as_its_condition(expected: str) -> None:
    report = drive.run(FAULTS[expected].play("health"))[0].report
    keys = ("host", "type", "status", "reason", "severity")
    assert expected in [" ".join(each[key] for key in keys if key in each) for each in report.conditions]
    assert report.failed == expected.endswith("Error") or "Learner" in expected


def test_a_key_or_an_issuer_that_some_servers_only_accept_is_no_error() -> None:
    issuers = [{"service-account-issuer": list(each)} for each in ("ab", "ab", "ba")]
    asked = _servers(keys=[{}, {}, {"secrets": ["identity", "a:v1:a#0"]}], flags=issuers)
    assert not drive.run(asked)[0].report.failed


@pytest.mark.parametrize(
    ("state", "address", "said"),
    [
        ("released", "10.9.9.9", "A run has left keepalived stopped"),
        ("stopped", "10.9.9.9", "keepalived does not run"),
        ("stopped", "10.9.9.1", ""),
        ("running", "10.9.9.9", ""),
    ],
)
def test_a_node_to_which_the_endpoint_cannot_move(state: str, address: str, said: str) -> None:
    managers = sets(address_managers=[AddressManager("keepalived", [address], state)])
    conditions = three().facts(endpoint="10.9.9.9:6443").odd(["cp2"], managers).plan().conditions
    found = [(c.host, c.severity, c.message.partition(",")[0]) for c in conditions if c.status != "True"]
    assert found == [("cp2", "Warning", said)] * bool(said)


def test_a_node_that_is_not_ready_keeps_no_other_playbook_from_running() -> None:
    assert cluster("stacked", 3).odd(ALL, _not_ready).play("restart").plan().steps


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_healthy_cluster_has_only_true_conditions_and_names_its_margin(layout: str) -> None:
    conditions = three(layout).plan().conditions
    assert {each.status for each in conditions} == {"True"}
    assert "it can take 1 more failure." in output.table(conditions)


@pytest.mark.parametrize(("ours", "reported"), [("3.5.21-0", True), ("", False)])
def test_only_our_own_etcd_pin_is_reported(ours: str, reported: bool) -> None:
    conditions = three().facts(pin="3.5.21-0", our_pin=ours).plan().conditions
    assert ("pinned etcd to 3.5.21-0" in output.table(conditions)) == reported


def test_a_condition_quotes_the_cause_of_an_exit_whatever_follows_it() -> None:
    def exits(host: Host) -> None:
        host.pods["kube-scheduler"].last_lines = ["Error: no such file", *"abcde"]

    broken = three().machine("cp3", broken=SCHEDULER).odd(["cp3"], exits)
    assert "Its last lines: Error: no such file | c | d | e" in "".join(
        each.message for each in broken.plan().conditions
    )
