from tests import checks
from tests.lab import inventory, kubeadm, network
from tests.lab.ansible import play
from tests.lab.node import Node


def test_a_node_has_joined():
    assert Node("six2").run("ip", "-4", "address", "show", "eth0") == ""
    checks.assert_voters("six1", "six2")
    checks.assert_control_plane("six1", "six2")
    assert checks.flags("six2")["advertise-address"] == "fd77::12"


def test_the_first_one_leaves_once_the_endpoint_has_moved():
    checks.converged(play("move_endpoint.yml", quorate_endpoint=network.address_of("six2")))
    kubeadm.KUBECONFIG.write_text(Node("six2").path("/etc/kubernetes/admin.conf").read_text())
    inventory.edit({"quorate_remove": ["six1"]})
    checks.converged(play("scale.yml"))
    checks.assert_voters("six2")
    checks.assert_control_plane("six2")
    checks.assert_cleaned("six1")
