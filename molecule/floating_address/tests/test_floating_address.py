import contextlib
import re

from tests import checks
from tests.lab import balancer_pods, client, inventory, network
from tests.lab.ansible import Play, play
from tests.lab.node import Node
from tests.lab.shell import wait_until


def holders():
    return [
        name
        for name in ("cp1", "cp2", "cp3", "cp4")
        if f"{network.FLOATING}/" in Node(name).run("ip", "address")
    ]


def moments(name, trace):
    log = Node(name).run("journalctl", "--output=short-unix", f"--grep=quorate: {trace}", check=False)
    return [float(each) for each in re.findall(r"(?m)^(\d+\.\d+) ", log)]


@contextlib.contextmanager
def under_load(name):
    """A request that is under way as the address moves is cut off, and client-go does not repeat a write."""
    wait_until("cp1 to hold the address", lambda: holders() == ["cp1"])
    client.start()
    yield
    figures = client.stop(f"floating-{name}")
    print(figures)
    assert min(figures.tries.values()) > 50
    assert (figures.leases_lost, figures.missed_events) == (0, 0), figures
    # The pod's lookups and calls go through Services, and not to that address.
    assert max(figures.longest_gap["write"], figures.longest_gap["read"]) <= 3, figures


def test_the_holder_gives_the_address_away_before_it_restarts():
    with under_load("restart"):
        outcome = play("restart.yml", "--limit=cp1")
    assert checks.converged(outcome) == ["restart"] and not outcome.report["notices"]
    ((left,), (closed,)) = (
        moments("cp1", "the floating address has left"),
        moments("cp1", "kube-apiserver has closed"),
    )
    assert left < closed


def test_the_next_run_offers_an_address_that_a_dead_run_has_released():
    run = Play("restart.yml", "--limit=cp2", quorate_lock_ttl=5)
    run.await_output("Restart the API server, and wait")
    run.kill()
    assert not checks.pid("cp2", "keepalived")
    assert checks.converged(play("scale.yml")) == ["offer_address"]
    assert checks.pid("cp2", "keepalived")


def test_the_holder_stays_up_if_no_other_node_takes_the_address():
    server = checks.pid("cp1")
    for name in ("cp2", "cp3"):
        Node(name).run("pkill", "-STOP", "-x", "keepalived")
    outcome = play("restart.yml", "--limit=cp1", quorate_timeout=20)
    for name in ("cp2", "cp3"):
        Node(name).run("pkill", "-CONT", "-x", "keepalived")
    checks.failed(outcome, "offers the address again")
    assert checks.pid("cp1") == server
    wait_until("cp1 to hold the address", lambda: holders() == ["cp1"])
    checks.await_health()


def test_the_holder_is_upgraded():
    with under_load("upgrade"):
        outcome = play("upgrade-cluster.yml", quorate_kube_version="1.33.4")
        checks.converged(outcome)
    assert "the API is away" not in outcome.output
    assert [checks.running_version(name, "kubelet") for name in ("cp1", "cp2", "cp3")] == ["1.33.4"] * 3


def test_the_holder_is_replaced():
    staying = ("cp2", "cp3", "cp4")
    inventory.edit({"kube_control_plane": staying, "quorate_remove": ["cp1"]})
    with under_load("replace"):
        checks.converged(play("scale.yml"))
    checks.assert_control_plane(*staying)
    checks.assert_cleaned("cp1")
    checks.assert_nothing_left_behind(*staying)
    assert len(holders()) == 1 and holders() != ["cp1"]
    addresses = set(map(network.address_of, staying))
    for name in staying:
        node = Node(name)
        assert set(re.findall(r"(\S+):6443", node.path(balancer_pods.HAPROXY).read_text())) == addresses
        text = node.path(balancer_pods.KEEPALIVED).read_text()
        assert set(re.search(r"unicast_peer \{(.*?)\}", text, re.DOTALL)[1].split()) == addresses - {
            node.address
        }
        assert f"unicast_src_ip {node.address}\n" in text
    assert checks.converged(play("scale.yml")) == []


def test_the_joined_node_can_carry_the_address_alone():
    for name in ("cp2", "cp3"):
        Node(name).run("mv", "/etc/kubernetes/manifests/keepalived.yaml", "/root")
    wait_until("cp4 to hold the address", lambda: holders() == ["cp4"])
    wait_until("the API to answer there", checks.nodes)
