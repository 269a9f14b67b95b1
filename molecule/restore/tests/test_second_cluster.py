from tests import checks
from tests.lab import cluster, inventory, witness
from tests.lab.ansible import play
from tests.lab.node import Node
from tests.lab.shell import wait_until
from tests.lab.spec import Spec

LOST = ["cp1", "cp2"]


def test_lost_hosts_that_come_back_are_stopped_and_the_restored_data_stays():
    cluster.down()
    cluster.up(Spec([*LOST, "cp3"]))
    for name in LOST:
        Node(name).kill()
    inventory.edit({"quorate_remove": LOST})
    (error,) = (each for each in play("restore.yml").report["errors"] if "quorate_restore_confirm=" in each)
    confirmation = error.rpartition("=")[2].rstrip(".")
    checks.converged(
        play("restore.yml", quorate_restore_from="survivor", quorate_restore_confirm=confirmation)
    )
    witness.etcdctl("cp3", "put", "restored", "yes")
    for name in LOST:
        Node(name).start()
    wait_until("the second cluster", lambda: witness.etcdctl("cp1", "put", "second", "yes"), 120)

    said = play("health.yml").output
    assert "A second cluster is set to run on cp1 and cp2" in said
    assert "move the directory away" not in said

    assert checks.converged(play("scale.yml"))[0] == "stop_second_cluster"
    checks.assert_voters("cp3")
    checks.assert_control_plane("cp3")
    assert "yes" in witness.etcdctl("cp3", "get", "restored")
    for name in LOST:
        checks.assert_cleaned(name)
        checks.assert_data_moved_aside(name)
