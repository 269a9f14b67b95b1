import re

from tests import checks
from tests.lab.ansible import play

PATH = "1.32.3,1.33.4,1.34.3"


def test_kubeadms_own_choice_would_end_at_etcd_3_6():
    where = ("kube-system", "kubeadm-config", "ClusterConfiguration")
    checks.edit_configmap(*where, lambda text: re.sub(r" +imageTag: .*\n", "", text))
    outcome = play("upgrade-cluster.yml", quorate_kube_version=PATH)
    checks.refused(outcome, "This upgrade takes etcd to 3.6", "quorate_keep_etcd=true")


def test_the_outage_is_announced():
    outcome = play("upgrade-cluster.yml", "--check", quorate_kube_version=PATH, quorate_keep_etcd=True)
    assert "the API is away" in outcome.output, outcome
