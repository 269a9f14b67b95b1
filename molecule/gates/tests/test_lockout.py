import pytest

from tests import checks
from tests.lab.ansible import play
from tests.lab.node import Node
from tests.lab.shell import wait_until

NODES = ("cp1", "cp2", "cp3")


def condition(outcome, kind, host=None):
    (found,) = (c for c in outcome.report["conditions"] if (c["type"], c.get("host")) == (kind, host))
    return found["reason"], found["severity"]


def test_a_node_that_is_not_ready_is_an_error_that_a_restart_mends():
    def ready():
        return {c["type"]: c["status"] for c in checks.nodes()["cp3"]["status"]["conditions"]}[
            "Ready"
        ] == "True"

    Node("cp3").run("systemctl", "stop", "kubelet")
    wait_until("cp3 to turn NotReady", lambda: not ready())
    outcome = play("health.yml")
    checks.converged(play("restart.yml", "--limit", "cp3", quorate_components="kubelet"))
    wait_until("cp3 to be Ready", ready)
    assert outcome.status and condition(outcome, "Joined", "cp3") == ("NodeNotReady", "Error")


@pytest.mark.parametrize(
    ("flags", "victim"),
    [
        ({"authorization-mode": "RBAC"}, "the kubelet is locked out"),
        ({"client-ca-file": "/etc/kubernetes/pki/front-proxy-ca.crt"}, "answered 401"),
        ({"service-account-issuer": "https://other.example"}, "service accounts are locked out"),
        (
            {"service-account-key-file": "/etc/kubernetes/pki/apiserver.crt"},
            "service accounts are locked out",
        ),
    ],
    ids=lambda each: next(iter(each)) if isinstance(each, dict) else "",
)
def test_a_change_that_locks_clients_out_is_rolled_back_on_the_first_node(flags, victim):
    checks.await_health()
    before, manifest, recorded = list(map(checks.pid, NODES)), checks.manifest("cp1"), checks.kubeadm_config()
    with checks.load("lockout"):
        outcome = play("reconfigure.yml", quorate_apiserver_args=flags, quorate_timeout=45)
    checks.failed(outcome, victim, "rolled back")
    assert list(map(checks.pid, NODES))[1:] == before[1:]
    assert (checks.manifest("cp1"), checks.kubeadm_config()) == (manifest, recorded)
    checks.assert_control_plane(*NODES)
    checks.assert_nothing_left_behind(*NODES)


def test_a_server_with_another_issuer_is_an_error_that_reconfigure_mends():
    issuer, old = checks.flags("cp2")["service-account-issuer"], checks.pid("cp2")
    other = "--service-account-issuer=https://other.example"
    checks.edit_manifest("cp2", "kube-apiserver", lambda pod: checks.replace_flag(pod, other))
    wait_until("the new server", lambda: checks.pid("cp2") not in ("", old))
    checks.await_serving("cp2")
    outcome = play("health.yml")
    checks.converged(play("reconfigure.yml", quorate_apiserver_args={"service-account-issuer": issuer}))
    assert outcome.status and condition(outcome, "ConfigurationInSync") == ("TokensDiffer", "Error")
