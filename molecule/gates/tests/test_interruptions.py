import contextlib
import functools

import pytest
import yaml

from tests import checks
from tests.lab import network
from tests.lab.ansible import Play, play
from tests.lab.node import Node
from tests.lab.shell import REPOSITORY, wait_until

CP1 = Node("cp1")
PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
KUBELET_FLAGS = "/var/lib/kubelet/kubeadm-flags.env"


def await_file(path):
    wait_until(path, CP1.path(path).exists, interval=0.01)


def await_the_whole_control_plane():
    for program in PROGRAMS:
        wait_until(f"{program} on cp1", functools.partial(checks.pid, "cp1", program), 90)
    checks.await_serving("cp1")


def signal_the_module(signal, pattern="python3"):
    """The lab's nodes run no other Python, and no other shell that was given a program as its name."""
    CP1.run("pkill", f"-{signal}", "-u", "root", "-x", pattern)


def rules():
    return [line for line in CP1.run("iptables", "-S", "INPUT").splitlines() if "REJECT" in line]


@pytest.fixture
def restart_kubelet_apart(tmp_path):
    """The call with which an upgrade to the next minor version restarts a control-plane node's kubelet."""
    params = {"version": "1.33.4", "timeout": 40, "settle": 0, "allow_outage": False}
    call = {"operation": {"name": "RestartKubeletApart", "fields": params, "run_id": None}}
    content = {"hosts": "cp1", "become": True, "gather_facts": False}
    (tmp_path / "play.yml").write_text(
        yaml.safe_dump([{**content, "tasks": [{"quorate.controlplane._call": call}]}])
    )
    (tmp_path / "collections").symlink_to(REPOSITORY / "playbooks/collections")
    checks.await_health()
    yield lambda: play(tmp_path / "play.yml")
    (tmp_path / "collections").unlink()


@contextlib.contextmanager
def edited(path, old, new):
    before = CP1.run("cat", path)
    assert old in before
    CP1.run("tee", path, stdin=before.replace(old, new))
    try:
        yield
    finally:
        CP1.run("tee", path, stdin=before)


def test_a_node_that_dies_while_etcd_restarts_boots_with_its_control_plane():
    checks.await_health()
    run = Play("restart.yml", "--limit", "cp1", quorate_components="etcd")
    await_file("/etc/kubernetes/quorate-parked/etcd.yaml")
    CP1.kill()
    run.kill()
    assert not CP1.path("/etc/kubernetes/manifests/kube-apiserver.yaml").exists()
    CP1.start()
    await_the_whole_control_plane()
    assert checks.converged(play("scale.yml")) == ["resume"]
    checks.assert_nothing_left_behind("cp1")


def test_the_control_plane_returns_if_the_module_is_killed():
    checks.await_health()
    run = Play("restart.yml", "--limit", "cp1", quorate_components="etcd")
    await_file("/etc/kubernetes/quorate-parked/etcd.yaml")
    signal_the_module("KILL")
    run.kill()
    await_the_whole_control_plane()
    assert checks.converged(play("scale.yml")) == ["resume"]
    checks.assert_nothing_left_behind("cp1")


def test_a_kubelet_that_could_not_start_is_refused_before_anything_stops(restart_kubelet_apart):
    before = [checks.pid("cp1", program) for program in (*PROGRAMS, "kubelet")]
    with edited(KUBELET_FLAGS, '="', '="--no-such-flag '):
        assert "unknown flag: --no-such-flag" in restart_kubelet_apart().output
    with edited("/var/lib/kubelet/config.yaml", "\nkind:", "\nfeatureGates: {LongGone: true}\nkind:"):
        checks.failed(play("restart.yml", "--limit", "cp1", quorate_components="kubelet"), "LongGone")
    assert [checks.pid("cp1", program) for program in (*PROGRAMS, "kubelet")] == before


def test_the_control_plane_returns_if_the_new_kubelet_fails_its_gate(restart_kubelet_apart):
    network.block("cp1", "tcp dport 10248", verdict="reject")
    try:
        assert "waiting for a healthy new kubelet" in restart_kubelet_apart().output
        await_the_whole_control_plane()
    finally:
        network.unblock("cp1")
    checks.converged(play("scale.yml"))
    checks.assert_nothing_left_behind("cp1")


def stop_a_restart_while_the_port_is_blocked(signal):
    checks.await_health()
    run = Play("restart.yml", "--limit", "cp1")
    wait_until("the rule", rules, interval=0.01)
    signal_the_module(signal, "python3|sh|timeout|cat")
    run.kill()


def test_a_port_block_ends_with_sigterm():
    stop_a_restart_while_the_port_is_blocked("TERM")
    wait_until("the rule to go", lambda: not rules(), 20)
    checks.converged(play("scale.yml"))


def test_a_port_block_that_outlives_its_keeper_shows_in_health_and_is_swept():
    stop_a_restart_while_the_port_is_blocked("KILL")
    assert "quorate" in rules()[0]
    wait_until("health.yml to name it", lambda: "blocks port 6443" in play("health.yml").output)
    assert checks.converged(play("scale.yml")) == ["resume"]
    assert not rules()
    checks.assert_control_plane("cp1", "cp2", "cp3")
