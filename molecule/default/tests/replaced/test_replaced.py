import re
import sys
from pathlib import Path

from tests import checks
from tests.lab import client, inventory, network, probe
from tests.lab.ansible import play
from tests.lab.node import Node
from tests.lab.shell import REPOSITORY, run, wait_until

NODES = ("cp2", "cp3", "cp4")


def test_no_client_noticed():
    checks.assert_unnoticed(probe.stop("replace"))


def test_nor_did_the_pod_or_the_controller():
    checks.assert_clients_unharmed(client.stop("replace"))


def test_the_replacement_votes_and_serves():
    checks.assert_voters(*NODES)
    checks.assert_control_plane(*NODES)
    assert checks.invocations("etcd_member_remove", *NODES) == 1
    checks.assert_nothing_left_behind(*NODES)


def test_the_first_node_is_clean_and_keeps_its_data():
    checks.assert_cleaned("cp1")
    checks.assert_data_moved_aside("cp1")
    assert not checks.host("cp1").service("kubelet").is_enabled


def test_nothing_names_the_first_node():
    address = network.address_of("cp1")
    assert address not in str(checks.get("configmaps", "-n", "kube-public"))
    assert address not in str(checks.kubeadm_config())
    assert "etcd-cp1" not in [
        pod["metadata"]["name"] for pod in checks.get("pods", "-n", "kube-system")["items"]
    ]
    for name in NODES:
        assert checks.host(name).run(f"grep -lF {address}: /etc/kubernetes/*.conf").stdout == ""


def test_a_host_that_stays_has_the_snapshot():
    assert checks.host("cp2").check_output("stat -c %a /var/backups/quorate/*/snapshot.db") == "600"


def test_a_limit_is_refused():
    checks.refused(play("scale.yml", "--limit", "cp3"), "refuses --limit")


def test_it_runs_by_its_full_name_once_installed(tmp_path):
    def ansible(program, *argv):
        clean = ("env", f"ANSIBLE_COLLECTIONS_PATH={tmp_path}", Path(sys.executable).with_name(program))
        return run(*clean, *argv, cwd=tmp_path)

    ansible("ansible-galaxy", "collection", "build", REPOSITORY)
    ansible("ansible-galaxy", "collection", "install", *tmp_path.glob("*.tar.gz"))
    output = ansible("ansible-playbook", "-vv", "-i", inventory.PATH, "quorate.controlplane.scale")
    assert "Nothing to do." in output
    paths = re.findall(r"task path: (\S+)", output)
    assert paths and all(path.startswith(str(tmp_path)) for path in paths), paths


def test_the_probe_notices_all_api_servers_restarting_at_once():
    probe.start()
    old = {name: checks.pid(name) for name in NODES}
    for name, pid in old.items():
        Node(name).run("kill", "-KILL", pid)
    wait_until("new API servers", lambda: all(checks.pid(name) not in ("", pid) for name, pid in old.items()))
    wait_until("the API to answer", checks.nodes)
    figures = probe.stop("all-at-once")
    print(figures)
    assert figures.failures > 0
    assert figures.longest_gap > 1
    assert figures.lost_writes == 0
