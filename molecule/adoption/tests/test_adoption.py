import base64
import re

import pytest

from tests import checks, packaging
from tests.lab import inventory, kubeadm, network, probe
from tests.lab.ansible import play
from tests.lab.node import Node
from tests.lab.shell import RUNTIME

FLOATING = f"{network.FLOATING}:6443"


def servers(name):
    found = Node(name).run("sh", "-c", "cd /etc/kubernetes; grep -H server: *.conf")
    return dict(re.findall(r"(\S+): +server: https://(\S+)", found))


def secrets_of(name):
    """Each line of each private key, also as a kubeconfig holds it, and the key that encrypts Secrets."""
    files = "/etc/kubernetes/*.conf /etc/kubernetes/policy/* $(find /etc/kubernetes/pki -name '*.key')"
    text = Node(name).run("sh", "-c", f"cat {files}")
    embedded = re.findall(r"(?:client-key-data|secret): (\S+)", text)
    text += "".join(base64.b64decode(each).decode(errors="replace") for each in embedded)
    keys = re.findall(r"(?s)PRIVATE KEY-----\n(.*?)-----END", text)
    # A key's first lines are its public half.
    return {*embedded, *(line for key in keys for line in key.split()[7:-1])}


@pytest.fixture
def only_through_a_bastion(tmp_path):
    bastion, hosts = network.address_of("lb"), ("cp1", "cp2", "worker1")
    config = tmp_path / "ssh_config"
    config.write_text(
        f"Host * !{bastion}\nProxyJump {bastion}\nHost *\n" + (RUNTIME / "ssh_config").read_text()
    )
    for name in hosts:
        Node(name).hang_up()
        network.block(name, f"ip saddr {network.GATEWAY} tcp dport 22", verdict="reject")
    yield f"-F {config} -o ControlPath={RUNTIME}/ssh/%h"
    for name in hosts:
        # Each connection keeps a process that leads it through the bastion.
        Node(name).hang_up()
        network.unblock(name)


def test_the_endpoint_has_moved_with_no_restart():
    checks.assert_unnoticed(probe.stop("adoption-endpoint"))
    config = checks.kubeadm_config()
    assert (config["controlPlaneEndpoint"], config["apiServer"]["certSANs"]) == (FLOATING, [network.FLOATING])
    assert FLOATING in checks.get("-n", "kube-public", "configmap", "cluster-info")["data"]["kubeconfig"]
    assert servers("worker1") == {"kubelet.conf": FLOATING}
    assert [file for file, server in servers("cp1").items() if server == FLOATING] == [
        "admin.conf",
        "super-admin.conf",
    ]
    kubeadm.KUBECONFIG.write_text(Node("cp1").path("/etc/kubernetes/admin.conf").read_text())
    checks.assert_control_plane("cp1")


def test_an_endpoint_that_leads_nowhere_is_refused():
    outcome = play("move_endpoint.yml", quorate_endpoint=f"{network.FLOATING}:8443")
    checks.refused(outcome, "cp1 and worker1: no API server of this cluster answers")


def test_installed_from_the_tarball_it_adds_a_node_and_shows_no_key(tmp_path, only_through_a_bastion):
    installed = packaging.install(tmp_path, packaging.tarball(tmp_path))
    inventory.edit({"kube_control_plane": ["cp1", "cp2"]})
    with checks.load("adoption-add", server=FLOATING):
        options = {"home": tmp_path, "ansible_ssh_common_args": only_through_a_bastion}
        outcome = play("quorate.controlplane.scale", "-vvv", "--diff", **options)
    checks.converged(outcome)
    checks.assert_voters("cp1", "cp2")
    assert f"Using module file {installed}/plugins/modules/_call.py" in outcome.output
    secrets = secrets_of("cp1") | secrets_of("cp2")
    assert len(secrets) > 300
    logs = [Node(name).run("journalctl", "--no-pager", "--all") for name in ("cp1", "cp2")]
    kept = [path.read_text(errors="replace") for path in (tmp_path / ".ansible").rglob("*") if path.is_file()]
    seen = "\n".join([outcome.output, str(outcome.report), *logs, *kept])
    assert "PRIVATE KEY" not in seen and not [secret for secret in secrets if secret in seen]


def test_that_run_left_nothing_behind():
    checks.assert_nothing_left_behind("cp1", "cp2")


def test_installed_from_git_it_removes_the_first_node_and_moves_the_address_off_it(tmp_path):
    packaging.install(tmp_path, packaging.git_url(tmp_path))
    inventory.edit({"quorate_remove": ["cp1"]})
    assert network.FLOATING in Node("cp1").run("ip", "address")
    with checks.load("adoption-remove", server=FLOATING):
        checks.converged(play("quorate.controlplane.scale", home=tmp_path))
    checks.assert_voters("cp2")
    checks.assert_control_plane("cp2")
    checks.assert_cleaned("cp1")
    assert network.FLOATING in Node("cp2").run("ip", "address")
    assert "keepalived" not in Node("cp1").run("ls", "/etc/systemd/system/multi-user.target.wants")
