import base64

import pytest

from tests import checks
from tests.lab import client, cluster, network, probe, witness

NODES = ("cp1", "cp2", "cp3")


def test_no_client_noticed():
    checks.assert_unnoticed(probe.stop("grow"))


def test_nor_did_the_pod_or_the_controller():
    checks.assert_clients_unharmed(client.stop("grow"))


def test_three_nodes_vote_and_serve():
    checks.assert_voters(*NODES)
    checks.assert_control_plane(*NODES)


def test_each_member_came_through_the_public_modules():
    assert checks.invocations("etcd_learner_add", *NODES) == 2
    assert checks.invocations("etcd_promote", *NODES) == 2


@pytest.mark.parametrize("name", NODES[1:])
def test_a_newcomer_has_its_own_names_and_survives_a_boot(name):
    node = checks.host(name)
    names = node.check_output("openssl x509 -noout -ext subjectAltName -in /etc/kubernetes/pki/apiserver.crt")
    found = {entry.strip().partition(":")[2] for entry in names.splitlines()[1].split(",")}
    assert {name, network.address_of(name), network.address_of("lb")} <= found
    assert not {"cp1", network.address_of("cp1")} & found
    assert node.service("kubelet").is_enabled
    assert node.file("/etc/kubernetes/pki/ca.key").mode == 0o600


def test_every_node_reads_what_another_encrypted():
    first = f"--server=https://{network.address_of('cp1')}:6443"
    cluster.kubectl(first, "create", "secret", "generic", "proof", "--from-literal=word=plain")
    assert "k8s:enc:aescbc" in witness.etcdctl(
        "cp1", "get", "/registry/secrets/default/proof", "-w", "fields"
    )
    for name in NODES:
        secret = checks.get(f"--server=https://{network.address_of(name)}:6443", "secret", "proof")
        assert base64.b64decode(secret["data"]["word"]) == b"plain"


def test_nothing_is_left_behind():
    checks.assert_nothing_left_behind(*NODES)


def test_name_the_first_node_in_the_records_as_an_old_cluster_would():
    """The replacement that follows must take these out again."""
    first = f"{network.address_of('cp1')}:6443"
    checks.edit_configmap(
        "kube-public", "cluster-info", "kubeconfig", lambda t: t.replace(network.ENDPOINT, first)
    )
    checks.host("cp2").check_output(f"sed -i s/{network.ENDPOINT}/{first}/ /etc/kubernetes/admin.conf")
    assert first in checks.host("cp2").file("/etc/kubernetes/admin.conf").content_string
