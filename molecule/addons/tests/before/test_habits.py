"""These give the cluster what years would have, for the upgrade and the replacement to respect."""

import json
import time

from tests import checks
from tests.lab import ageing, cluster
from tests.lab.ansible import play
from tests.lab.node import Node
from tests.lab.shell import wait_until, write

NODES = ("cp1", "cp2", "cp3")


def upgrade(*options, **variables):
    return play("upgrade-cluster.yml", *options, quorate_kube_version="1.33.4", **variables)


def system(*argv):
    return cluster.kubectl("-n", "kube-system", *argv)


def test_an_untouched_cluster_has_no_hand_edits():
    outcome = upgrade("--check")
    assert outcome.report["outcome"] == "planned", outcome
    assert [step["kind"] for step in outcome.report["plan"]].count("upgrade_addon") == 2


def test_probes_that_follow_from_a_new_bind_address_are_no_hand_edits():
    everywhere = {"bind-address": "0.0.0.0"}
    checks.converged(
        play("reconfigure.yml", quorate_scheduler_args=everywhere, quorate_controller_manager_args=everywhere)
    )
    outcome = upgrade("--check")
    assert outcome.report["outcome"] == "planned", outcome


def test_a_kubelets_own_settings_stop_the_upgrade():
    edits = {"cp2": "$ a maxPods: 200", "worker1": "$ a maxPods: 200", "cp3": "s/10248/10348/"}
    for name, edit in edits.items():
        Node(name).run("sed", "-i", edit, "/var/lib/kubelet/config.yaml")
    for name in NODES:
        Node(name).run("sed", "-i", 's/="/="--node-labels=pool=plane /', "/var/lib/kubelet/kubeadm-flags.env")
    for name in (*NODES, "worker1"):
        Node(name).run("systemctl", "restart", "kubelet")
    checks.refused(upgrade(), "kubelet: maxPods: 200 (on cp2 and worker1)", "healthzPort: 10348 (on cp3)")


def test_kubeadms_preflight_stops_it_before_anything_restarts():
    for name in (*NODES, "cp4"):
        Node(name).run("ln", "-s", "/run/containerd/containerd.sock", "/run/cri-dockerd.sock")
    gate = "featureGates: {EtcdLearnerMode: true}\n"
    checks.edit_configmap("kube-system", "kubeadm-config", "ClusterConfiguration", lambda text: text + gate)
    system("create", "quota", "no-jobs", "--hard=count/jobs.batch=0")
    before = [checks.pid(name) for name in NODES]
    outcome = upgrade(quorate_hand_edits="keep")
    checks.failed(outcome, "[CreateJob]", "quorate_ignore_preflight_errors")
    assert [step["kind"] for step in outcome.report["steps"]] == ["fetch", "preflight"]
    assert [checks.pid(name) for name in NODES] == before


def test_the_rest_of_the_habits_are_no_illness():
    system("set", "env", "daemonset/kube-proxy", "GOGC=150")
    system("set", "env", "deployment/coredns", "GOGC=150")
    checks.edit_configmap("kube-system", "kube-proxy", "kubeconfig.conf", lambda text: f"# Ours.\n{text}")
    cluster.kubectl("-n", "kube-public", "delete", "rolebinding", "kubeadm:bootstrap-signer-clusterinfo")
    for name in NODES:
        write(
            Node(name).path("/etc/kubernetes/patches/kubeletconfiguration.yaml"), "containerLogMaxFiles: 7\n"
        )
        for leaf in ("server", "peer", "healthcheck-client"):
            ageing.reissue(Node(name), f"/etc/kubernetes/pki/etcd/{leaf}.crt", time.time() + 100 * 86400)
    write(Node("cp3").path("/etc/kubernetes/manifests/kube-reader.yaml"), json.dumps(checks.READER))
    wait_until("the static pod", lambda: checks.reader_sees("cp3"))
    for workload in ("daemonset/kube-proxy", "deployment/coredns"):
        wait_until(workload, lambda workload=workload: system("rollout", "status", workload, "--timeout=20s"))
    assert play("health.yml").report["outcome"] == "healthy"
