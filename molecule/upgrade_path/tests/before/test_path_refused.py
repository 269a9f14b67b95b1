import re

from tests import checks
from tests.lab.ansible import play

PATH = "1.32.3,1.33.4,1.34.3"


def test_kubeadms_own_choice_would_end_at_etcd_3_6():
    where = ("kube-system", "kubeadm-config", "ClusterConfiguration")
    checks.edit_configmap(*where, lambda text: re.sub(r" +imageTag: .*\n", "", text))
    plan = play("upgrade-cluster.yml", "--check", quorate_kube_version=PATH).report["plan"]
    assert checks.etcd_hops(plan) == ["3.5.33", "3.6.5"]


def test_a_version_that_the_directory_lacks():
    outcome = play("upgrade-cluster.yml", "--check", quorate_kube_version="1.32.99")
    checks.refused(outcome, "has no kubernetes-1.32.99/kubeadm")


def test_the_outage_is_announced():
    outcome = play("upgrade-cluster.yml", "--check", quorate_kube_version=PATH, quorate_keep_etcd=True)
    assert "the API is away" in outcome.output, outcome
