"""These leave the cluster ready for the upgrade, with etcd's version left to kubeadm."""

import re

import pytest

from tests import checks
from tests.lab.ansible import play
from tests.lab.node import Node

PATH = "1.34.3,1.35.4,1.36.3,1.37.2"


def test_cgroup_v1_is_refused_until_the_kubelets_accept_it():
    if Node("cp1").run("stat", "-fc%T", "/sys/fs/cgroup").strip() == "cgroup2fs":
        pytest.skip("this machine has cgroup v2")
    outcome = play("upgrade-cluster.yml", "--check", quorate_kube_version=PATH)
    checks.refused(outcome, "cp1, cp2, cp3 and worker1: the kubelet 1.35.4 does not start with cgroup v1")
    checks.edit_configmap(
        "kube-system", "kubelet-config", "kubelet", lambda text: f"{text}failCgroupV1: false\n"
    )


def test_check_mode_shows_the_snapshot_etcds_hops_and_every_node():
    where = ("kube-system", "kubeadm-config", "ClusterConfiguration")
    checks.edit_configmap(*where, lambda text: re.sub(r" +imageTag: 3\..*\n", "", text))
    plan = play("upgrade-cluster.yml", "--check", quorate_kube_version=PATH).report["plan"]
    kinds = [step["kind"] for step in plan]
    assert [kinds.count(each) for each in ("snapshot", "upgrade_control_plane", "upgrade_kubelet")] == [
        1,
        12,
        16,
    ]
    hops = [step["title"].split()[-1] for step in plan if step["kind"] == "upgrade_etcd"]
    assert hops[::3] == ["3.5.33", "3.6.16", "3.7.0"]
