"""These leave a hand edit, a patch on one node and a cordon of the user's, for the upgrade to respect."""

import pytest

from tests import checks
from tests.lab import cluster
from tests.lab.ansible import play
from tests.lab.node import Node
from tests.lab.shell import write

PATCH = "metadata:\n  labels:\n    patched: 'yes'\n"


def upgrade(*options, **variables):
    return play("upgrade-cluster.yml", *options, **{"quorate_kube_version": "1.33.4", **variables})


@pytest.mark.parametrize(
    ("variables", "phrases"),
    [
        ({"quorate_kube_version": "1.31.4"}, ["would be a downgrade of cp1 (1.32.3)"]),
        ({"quorate_kube_version": "1.34.3"}, ["quorate_kube_version=1.33.X,1.34.3"]),
        ({"quorate_kube_version": 1.33}, ["YAML read it as a number"]),
        ({"quorate_etcd_version": "3.8.0"}, ["etcd 3.8.0 is untested", "quorate_allow_untested=true"]),
        ({"quorate_kube_version": "1.33.99"}, ["apt offers no kubeadm 1.33.99"]),
        ({"quorate_etcd_version": "3.5.11"}, ["etcd 3.5.11 would be a downgrade"]),
        ({"quorate_install_method": "none"}, ["quorate_install_method is none"]),
    ],
)
def test_a_wrong_version(variables, phrases):
    checks.refused(upgrade(**variables), *phrases)


def test_check_mode_finds_a_removed_feature_gate_and_leaves_nothing():
    where = ("kube-system", "kubelet-config", "kubelet")
    before = checks.edit_configmap(*where, lambda text: f"{text}featureGates: {{AppArmor: true}}\n")
    outcome = upgrade("--check")
    checks.edit_configmap(*where, lambda _: before)
    checks.refused(outcome, "worker1: kubelet 1.33.4 would not start, because the feature gate AppArmor=true")
    assert not Node("cp1").path("/var/lib/quorate").exists()


def test_a_worker_may_not_lead_the_api_servers():
    checks.refused(upgrade("--limit", "worker1"), "The kubelet of worker1 would be newer than the API server")


def test_too_little_disk():
    Node("cp3").run(
        "sh", "-c", "mkdir -p /var/lib/quorate; mount -t tmpfs -o size=100m none /var/lib/quorate"
    )
    checks.refused(upgrade(), "cp3: the upgrade needs 1.5 GiB free under /var/lib/quorate")
    Node("cp3").run("umount", "/var/lib/quorate")


def test_an_image_that_cannot_be_had_stops_it_before_any_restart():
    before = checks.pid("cp1", "etcd")
    checks.failed(upgrade(quorate_etcd_version="3.5.21"), "images are not all here", "etcd:3.5.21-0")
    assert checks.pid("cp1", "etcd") == before


def test_hand_edits_are_listed():
    def edit(pod):
        container = pod["spec"]["containers"][0]
        container["command"].append("--kube-api-qps=77")
        container["env"] = [{"name": "GOGC", "value": "150"}]
        container["volumeMounts"].append({"name": "extra", "mountPath": "/extra", "readOnly": True})
        pod["spec"]["volumes"].append({"name": "extra", "hostPath": {"path": "/srv", "type": "Directory"}})

    for name in ("cp1", "cp2", "cp3"):
        checks.edit_manifest(name, "kube-scheduler", edit)
    checks.await_health()
    phrases = (
        "kube-scheduler: --kube-api-qps=77 (on cp1, cp2 and cp3)",
        "the mount extra",
        "the variable GOGC",
    )
    checks.refused(upgrade(), *phrases, "quorate_hand_edits=keep")
    dropping = upgrade("--check", quorate_hand_edits="drop")
    assert "This hand edit is dropped: kube-scheduler: the mount extra" in dropping.output, dropping
    write(Node("cp1").path("/etc/kubernetes/patches/kube-controller-manager+strategic.yaml"), PATCH)
    cluster.kubectl("cordon", "cp3")
