import json

from tests import checks
from tests.lab import cluster, inventory, network, probe, programs, witness
from tests.lab.ansible import play
from tests.lab.node import Node
from tests.lab.shell import wait_until, write

PLANE, MEMBERS = ("cp1", "cp2", "cp3"), ("etcd1", "etcd2", "etcd3")
SERVERS = {f"https://{network.address_of(name)}:2379" for name in MEMBERS}


def upgrade(*options, **variables):
    wanted = {
        "quorate_kube_version": "1.34.3",
        "quorate_etcd_version": "3.5.30",
        "quorate_allow_removed_apis": "true",
    }
    return play("upgrade-cluster.yml", *options, **{**wanted, **variables})


def kubelets():
    return {name: node["status"]["nodeInfo"]["kubeletVersion"] for name, node in checks.nodes().items()}


def test_etcd_went_from_3_4_to_3_5():
    checks.assert_unnoticed(probe.stop("etcd-3.4-to-3.5"))
    assert [witness.ask(name).version for name in MEMBERS] == ["3.5.16"] * 3
    checks.assert_voters(*MEMBERS)


def test_an_inventory_of_etcd_alone_is_enough_for_etcd():
    inventory.edit({"kube_control_plane": []})
    outcome = upgrade("--check", quorate_kube_version="")
    inventory.edit({"kube_control_plane": PLANE})
    steps = [step["subject"] for step in outcome.report["plan"] if step["kind"] == "upgrade_etcd"]
    assert len(steps) == 3 and steps[-1] == f"etcd on {witness.ask('etcd1').leader}", outcome


def test_a_removed_api_that_is_in_use():
    cluster.kubectl("get", "--raw=/apis/admissionregistration.k8s.io/v1beta1/validatingadmissionpolicies")
    outcome = upgrade(quorate_allow_removed_apis="false")
    checks.refused(
        outcome, "validatingadmissionpolicies in admissionregistration.k8s.io/v1beta1 (removed in 1.34)"
    )


def test_the_new_kubeadm_wants_a_newer_etcd():
    outcome = upgrade(quorate_etcd_version="")
    checks.failed(outcome, "kubeadm 1.34.3 needs etcd 3.5.24 or later", how="refused")
    assert [step["kind"] for step in outcome.report["steps"]] == ["fetch"]


def test_a_failure_stops_at_that_node_and_says_what_runs():
    """The patch lets kubeadm see "Running", while the scheduler is never ready."""
    patch = [{"op": "add", "path": "/spec/containers/0/command/-", "value": "--secure-port=10999"}]
    for name in PLANE:
        write(Node(name).path("/etc/kubernetes/patches/kube-scheduler+json.json"), json.dumps(patch))
    with checks.load("upgrade-external-etcd"):
        assert checks.converged(upgrade(quorate_kube_version="")).count("upgrade_etcd") == 3
    with checks.load("upgrade-external-failure"):
        outcome = upgrade(quorate_timeout=45, quorate_hand_edits="drop")
    checks.failed(
        outcome, "Timed out", "healthy new kube-scheduler", "This node now runs kube-apiserver 1.34.3"
    )
    assert [checks.running_version(name) for name in PLANE] == ["1.34.3", "1.33.4", "1.33.4"]
    for name in PLANE:
        Node(name).run("mv", "/etc/kubernetes/patches", "/root")


def test_it_finishes_what_was_half_done_also_by_hand_and_mends_drift():
    Node("cp2").install(programs.kubernetes("1.34.3"), "kubeadm")
    drifted = f"--etcd-servers={min(SERVERS)}"
    checks.edit_manifest("cp3", "kube-apiserver", lambda pod: checks.replace_flag(pod, drifted))
    wait_until("the drift", lambda: checks.flags("cp3").get("etcd-servers") == min(SERVERS))
    Node("cp2").run("kubeadm", "upgrade", "node")
    checks.await_serving("cp2", "cp3")
    with checks.load("upgrade-external"):
        outcome = upgrade("--limit", "all:!worker1:!worker2", quorate_hand_edits="drop")
    subjects = [
        step["subject"] for step in outcome.report["steps"] if step["kind"] == "upgrade_control_plane"
    ]
    assert "repoint_apiserver" not in checks.converged(outcome)
    assert subjects == ["cp1 to 1.34.3", "cp3 to 1.34.3"]
    assert set(checks.flags("cp3")["etcd-servers"].split(",")) == SERVERS
    assert kubelets() == {**dict.fromkeys(PLANE, "v1.34.3"), "worker1": "v1.33.4", "worker2": "v1.33.4"}


def test_a_disruption_budget_is_named_and_our_cordon_undone():
    overrides = json.dumps({"spec": {"nodeName": "worker1"}})
    cluster.kubectl("run", "precious", "--image=registry.k8s.io/pause:3.10", f"--overrides={overrides}")
    cluster.kubectl("wait", "--for=condition=Ready", "pod/precious", "--timeout=60s")
    cluster.kubectl("create", "pdb", "never", "--selector=run=precious", "--min-available=1")
    checks.refused(upgrade("--limit", "worker1"), "default/precious on worker1", "quorate_drain_force=true")
    outcome = upgrade("--limit", "worker1", quorate_drain_timeout="5s", quorate_drain_force=True)
    checks.failed(outcome, "pod default/precious", "never")
    assert not checks.nodes()["worker1"]["spec"].get("unschedulable")
    assert kubelets()["worker1"] == "v1.33.4"
    cluster.kubectl("delete", "pdb", "never")


def test_the_workers_follow_in_one_batch():
    with checks.load("upgrade-workers"):
        outcome = upgrade(quorate_worker_batch="100%", quorate_drain_force=True)
    assert checks.converged(outcome).count("upgrade_kubelet") == 1
    assert set(kubelets().values()) == {"v1.34.3"}
    assert not checks.get("pods")["items"]
    assert [witness.ask(name).version for name in MEMBERS] == ["3.5.30"] * 3
    checks.assert_control_plane(*PLANE)
    checks.assert_nothing_left_behind(*PLANE, *MEMBERS)
    assert checks.converged(upgrade()) == []


def test_a_fatal_flag_of_a_systemd_member_is_rolled_back():
    with checks.load("etcd-unit-fatal"):
        outcome = play("reconfigure.yml", quorate_etcd_args={"snapshot-count": "many"})
    checks.failed(outcome, "etcd keeps exiting", "ETCD_SNAPSHOT_COUNT", "rolled back")
    assert not [
        name for name in MEMBERS if checks.host(name).file("/etc/etcd.env").contains("SNAPSHOT_COUNT")
    ]
    checks.assert_voters(*MEMBERS)


def test_etcd_goes_to_3_7_in_one_run_with_its_variables():
    wish = {"quorate_kube_version": "", "quorate_etcd_version": "3.7.0"}
    reviewed = upgrade("--check", **wish).report["digest"]
    with checks.load("etcd-3.5-to-3.7"):
        kinds = checks.converged(upgrade(quorate_expect_plan=reviewed, **wish))
    assert kinds[-10:] == [*["upgrade_etcd"] * 3, "check_v2_store", *["upgrade_etcd"] * 6]
    for name in MEMBERS:
        assert witness.ask(name).version == "3.7.0"
        settings = Node(name).path("/etc/etcd.env").read_text()
        assert "ETCD_FEATURE_GATES=InitialCorruptCheck=true" in settings and "EXPERIMENTAL" not in settings
    checks.assert_voters(*MEMBERS)
    checks.assert_control_plane(*PLANE)
    assert checks.converged(upgrade(**wish)) == []
