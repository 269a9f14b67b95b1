from tests import checks
from tests.lab.ansible import play
from tests.lab.shell import wait_until

# On the lab's bridge, and nobody's.
OUTSIDE = "10.77.0.99"


def advertise(address):
    checks.edit_manifest(
        "cp1", "kube-apiserver", lambda pod: checks.replace_flag(pod, f"--advertise-address={address}")
    )
    wait_until(
        "the new server", lambda: checks.pid("cp1") and checks.flags("cp1")["advertise-address"] == address
    )
    checks.await_serving("cp1")


def test_a_server_behind_nat_is_healthy_and_can_be_restarted():
    advertise(OUTSIDE)
    checks.await_health()
    before = checks.pid("cp1")
    assert checks.converged(play("restart.yml", "--limit", "cp1")) == ["restart"]
    assert checks.pid("cp1") != before
    advertise("10.77.0.11")
    checks.await_health()
