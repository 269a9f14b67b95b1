from tests import checks
from tests.lab import cluster, inventory, kubeadm, network
from tests.lab.ansible import play
from tests.lab.node import Node
from tests.lab.shell import wait_until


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


def test_an_upgrade_keeps_the_api_server_at_its_member_and_installs_no_addon():
    """As an older kubeadm left it: etcd on IPv4's loopback, and no note of the add-ons that were removed."""
    members = "https://127.0.0.1:2379"
    edits = {
        "etcd": ("listen-client-urls", f"{members},https://[fd77::12]:2379"),
        "kube-apiserver": ("etcd-servers", members),
    }
    for component, (flag, value) in edits.items():
        checks.edit_manifest("six2", component, lambda pod: checks.replace_flag(pod, f"--{flag}={value}"))  # noqa: B023
    wait_until(
        "both to restart", lambda: all(checks.flags("six2", c).get(f) == v for c, (f, v) in edits.items())
    )
    checks.await_health()
    record = ("kube-system", "kubeadm-config", "ClusterConfiguration")
    checks.edit_configmap(*record, lambda text: text.replace("disabled: true", "disabled: false"))
    checks.converged(play("upgrade-cluster.yml", quorate_kube_version="1.33.4"))
    assert (checks.running_version("six2"), checks.flags("six2")["etcd-servers"]) == ("1.33.4", members)
    assert cluster.kubectl("get", "daemonsets,deployments", "-A", "-o", "name") == ""
    checks.assert_control_plane("six2")
