"""After each of these, cp1 is still the only member, and no request has failed."""

import re

import pytest

from tests import checks
from tests.lab import cluster, inventory, kubeadm, network, programs, witness
from tests.lab.ansible import Play, play
from tests.lab.node import Node
from tests.lab.shell import run, write

CP1, CP2, CP3 = map(Node, ("cp1", "cp2", "cp3"))


@pytest.fixture(autouse=True)
def _ask_for_cp2():
    inventory.edit({"kube_control_plane": ["cp1", "cp2"], "quorate_remove": [], "kube_node": []})
    inventory.set_host("cp2")


@pytest.fixture
def unharmed(request):
    before = witness.ask("cp1").members
    with checks.load(request.node.originalname):
        yield
    assert witness.ask("cp1").members == before
    checks.assert_control_plane("cp1")


def test_check_mode_prints_the_plan_and_changes_nothing(unharmed):
    inventory.edit({"kube_node": ["cp3"]})
    outcome = play("scale.yml", "--check")
    assert (outcome.status, outcome.report["outcome"]) == (0, "planned"), outcome
    assert re.search(r"4\. Add cp2 to etcd.*\n +why: .*then 2 voters, NO MARGIN", outcome.output)
    assert "etcd ends with 2 members" in outcome.output
    assert "These workers have no Node: cp3" in outcome.output
    assert not CP2.path("/usr/bin/kubeadm").exists()


def test_bad_input(unharmed):
    checks.refused(play("scale.yml", quorate_expect_plan="plan-0123456789ab"), "not plan-0123456789ab")
    outcome = play("scale.yml", quorate_max_step=1, quorate_timeout="soon")
    checks.refused(outcome, "Did you mean quorate_max_steps?", "quorate_timeout ('soon') will not do")
    inventory.edit({"quorate_remove": ["cp1", "cp2"]})
    checks.refused(play("scale.yml"), "The control plane would be empty")


def test_a_backup_copy_among_the_manifests(unharmed):
    copy = CP1.path("/etc/kubernetes/manifests/kube-scheduler.yaml.bak")
    copy.write_text(copy.with_suffix("").read_text())
    try:
        checks.refused(play("scale.yml"), "cp1: /etc/kubernetes/manifests holds kube-scheduler.yaml.bak")
    finally:
        copy.rename(CP1.path("/root/kube-scheduler.yaml.bak"))
    # The kubelet takes the pod away with the copy, until it next reads the directory.
    copy.with_suffix("").touch()
    checks.await_health()


def test_no_control_plane_endpoint(unharmed):
    where = ("kube-system", "kubeadm-config", "ClusterConfiguration")
    before = checks.edit_configmap(*where, lambda text: re.sub("controlPlaneEndpoint:.*\n", "", text))
    try:
        checks.refused(play("scale.yml"), "has no controlPlaneEndpoint")
    finally:
        checks.edit_configmap(*where, lambda _: before)


def test_the_member_announces_loopback(unharmed):
    member = witness.ask("cp1").members[CP1.address]
    witness.etcdctl("cp1", "member", "update", member, "--peer-urls=https://127.0.0.1:2380")
    try:
        checks.refused(play("scale.yml"), "is loopback", f"etcdctl member update {member}")
    finally:
        witness.etcdctl("cp1", "member", "update", member, f"--peer-urls=https://{CP1.address}:2380")


def test_the_newcomers_clock_is_off(unharmed):
    write(CP2.path("/usr/local/bin/early"), '#!/bin/sh\nexec faketime -f +1h /usr/bin/python3 "$@"\n', 0o755)
    inventory.set_host("cp2", ansible_python_interpreter="/usr/local/bin/early")
    checks.refused(play("scale.yml"), "The clock of cp2 is 3", "ahead of")


def test_the_newcomer_holds_another_clusters_data(unharmed):
    CP2.install(programs.etcd("3.5.30"), "etcd")
    CP2.run("systemd-run", "--unit=other", "--service-type=notify", "etcd", "--data-dir=/var/lib/etcd")
    CP2.run("systemctl", "stop", "other")
    checks.refused(play("scale.yml"), "cp2 has etcd cluster cdf818194e3a8c32 in /var/lib/etcd")
    CP2.run("mv", "/var/lib/etcd", "/var/lib/etcd.other")


def test_hosts_of_two_clusters(unharmed):
    kubeadm.install(cluster.current(), CP3)
    kubeadm.init(cluster.current(), CP3, f"{CP3.address}:6443", "abcdef.0123456789abcdef")
    try:
        inventory.edit({"kube_control_plane": ["cp1", "cp2", "cp3"]})
        checks.refused(play("scale.yml"), "hosts of different clusters", "cp1; cp3")
    finally:
        CP3.destroy()


def test_an_alarm():
    """The alarm itself stops writes, so there is no probe."""
    witness.raise_alarm("cp1")
    try:
        checks.refused(play("scale.yml"), "etcd has the alarm NOSPACE")
    finally:
        witness.etcdctl("cp1", "alarm", "disarm")
    checks.assert_voters("cp1")
    checks.await_health()


def test_what_kubeadms_preflight_finds(unharmed):
    forwarding = ("ip", "netns", "exec", network.namespace_of("cp2"), "tee", "/proc/sys/net/ipv4/ip_forward")
    run(*forwarding, stdin="0")
    CP2.run("systemd-run", "--unit=squatter", "python3", "-m", "http.server", "6443", "--directory=/srv")
    try:
        checks.failed(play("scale.yml"), "cp2: kubeadm's preflight", "ip_forward", "[Port-6443]")
    finally:
        run(*forwarding, stdin="1")
        CP2.run("systemctl", "stop", "squatter")


def test_what_kubeadm_does_not_look_for(unharmed):
    """Swap, an endpoint whose name only cp1 knows, and a plugin's socket in a mounted directory."""
    write(CP2.path("/root/swaps"), "Filename Type Size Used Priority\n/swap.img file 1024 0 -2\n")
    CP2.run("mount", "--bind", "/root/swaps", "/proc/swaps")
    CP1.run("tee", "-a", "/etc/hosts", stdin=f"{network.address_of('lb')} kubernetes\n")
    CP1.run(
        "python3", "-c", "import socket; socket.socket(socket.AF_UNIX).bind('/etc/kubernetes/pki/kms.sock')"
    )
    kubelet = ("kube-system", "kubelet-config", "kubelet")
    record = ("kube-system", "kubeadm-config", "ClusterConfiguration")
    settings = checks.edit_configmap(*kubelet, lambda text: text.replace("failSwapOn: false\n", ""))
    config = checks.edit_configmap(*record, lambda text: text.replace(network.ENDPOINT, "kubernetes:6443"))
    try:
        findings = (
            "Swap is on (/swap.img)",
            "cannot resolve kubernetes",
            "needs /etc/kubernetes/pki/kms.sock",
        )
        checks.failed(play("scale.yml"), "cp2: This host cannot join yet", *findings)
        CP2.run("tee", "-a", "/etc/hosts", stdin="10.77.0.99 kubernetes\n")
        outcome = play("scale.yml", quorate_ignore_preflight_errors="SystemVerification,swap,Paths")
        checks.failed(outcome, "waiting for the API to answer this host at https://kubernetes:6443")
        assert "Swap is on" not in outcome.output and "kms.sock" not in outcome.output
    finally:
        CP2.run("umount", "/proc/swaps")
        CP1.run("rm", "/etc/kubernetes/pki/kms.sock")
        checks.edit_configmap(*kubelet, lambda _: settings)
        checks.edit_configmap(*record, lambda _: config)
    assert checks.invocations("etcd_learner_add", "cp1") == 0


def test_an_address_on_a_second_interface(unharmed):
    CP2.run("ip", "link", "add", "second", "type", "veth", "peer", "name", "nowhere")
    CP2.run(
        "sh", "-c", "ip address add 10.77.1.12/24 dev second; ip link set second up; ip link set nowhere up"
    )
    inventory.set_host("cp2", quorate_address="10.77.1.12")
    try:
        checks.failed(
            play("scale.yml"), "cp1: it cannot reach cp2 at https://10.77.1.12:2380", "quorate_address"
        )
    finally:
        CP2.run("ip", "link", "delete", "second")


@pytest.mark.parametrize(
    ("deaf", "phrase"), [("cp2", "cp1: it cannot reach cp2"), ("cp1", "cp2: it cannot reach cp1")]
)
def test_traffic_blocked_one_way(unharmed, deaf, phrase):
    network.block(deaf, 'iifname "eth0" tcp dport 2380')
    try:
        checks.failed(play("scale.yml"), phrase)
    finally:
        network.unblock(deaf)
    assert checks.invocations("etcd_learner_add", "cp1") == 0


@pytest.mark.parametrize("deaf", ["cp2", "cp1"])
def test_traffic_blocked_after_preflight(unharmed, deaf):
    joining = Play("scale.yml", quorate_timeout=25)
    joining.await_output(": Add cp2 to etcd as a learner")
    network.block(deaf, 'iifname "eth0" tcp dport 2380')
    try:
        checks.failed(joining.finish(), "to be fit to vote", "It was undone.")
    finally:
        network.unblock(deaf)
    checks.assert_cleaned("cp2")


def test_a_second_run_is_refused_and_the_first_one_finishes():
    with checks.load("one-to-two"):
        first = Play("scale.yml")
        first.await_output("Step 1 of")
        checks.refused(play("scale.yml"), "Another run is working on this cluster: scale by root")
        checks.converged(first.finish())
    checks.assert_voters("cp1", "cp2")
    checks.assert_control_plane("cp1", "cp2")
    checks.assert_nothing_left_behind("cp1", "cp2")
    assert checks.host("cp2").package("kubelet").version.startswith(cluster.current().version)
    assert checks.converged(play("scale.yml")) == []
