import re

import yaml

from tests import checks
from tests.lab import cluster, inventory, kubespray, network, probe, witness
from tests.lab.ansible import play
from tests.lab.node import Node
from tests.lab.shell import wait_until

PROXIES = {"worker1": kubespray.NGINX[1], "worker2": kubespray.HAPROXY[1]}
# In a node this is a plain file, and no setting of the host.
OVERCOMMIT = "/proc/sys/vm/overcommit_memory"


def read(name, path):
    return Node(name).run("cat", path)


def addresses(*names):
    return sorted(map(network.address_of, names))


def assert_followed(nodes, gone):
    checks.assert_voters(*nodes)
    checks.assert_control_plane(*nodes)
    checks.assert_nothing_left_behind(*nodes)
    endpoint = network.server_of(nodes[0])
    assert checks.kubeadm_config()["controlPlaneEndpoint"] == endpoint
    info = checks.get("-n", "kube-public", "configmap", "cluster-info")["data"]["kubeconfig"]
    assert f"server: https://{endpoint}" in info
    urls = [f"https://{address}:2379" for address in addresses(*nodes)]
    for name in nodes:
        _start, config, _kubelet = yaml.safe_load_all(read(name, "/etc/kubernetes/kubeadm-config.yaml"))
        assert sorted(config["etcd"]["external"]["endpoints"]) == urls
        assert checks.flags(name)["advertise-address"] == network.address_of(name)
        files = Node(name).run(
            "sh", "-c", "cat /etc/kubernetes/*.conf /etc/kubernetes/manifests/* /etc/etcd.env"
        )
        assert network.address_of(gone) not in files
    for name, path in PROXIES.items():
        assert sorted(re.findall(r"(10\.\S+):6443", read(name, path))) == addresses(*nodes)
    pods = checks.get("-n", "kube-system", "pods")["items"]
    proxies = [pod for pod in pods if pod["spec"]["nodeName"] in PROXIES]
    assert [pod["status"]["containerStatuses"][0]["restartCount"] for pod in proxies] == [0, 0]
    wait_until("all to be announced", lambda: sorted(checks.announced()) == sorted(nodes), 60)


def test_the_first_node_was_replaced_under_a_workers_load():
    figures = probe.stop("kubespray")
    assert_followed(["cp2", "cp3", "cp4"], gone="cp1")
    checks.assert_cleaned("cp1")
    checks.assert_data_moved_aside("cp1")
    assert witness.ask("cp4").names == ["cp4", "etcd2", "etcd3"]
    checks.assert_unnoticed(figures)


def test_the_newcomer_has_what_kubespray_looks_for():
    host = checks.host("cp4")
    assert host.file("/var/lib/kubelet/config.yaml").exists, "or Kubespray would join it again"
    assert host.file("/etc/kubernetes/pki").linked_to == "/etc/kubernetes/ssl"
    for name in ("ca-key", "member-cp4", "member-cp4-key", "admin-cp4", "node-cp4", "node-cp4-key"):
        assert host.file(f"/etc/ssl/etcd/ssl/{name}.pem").exists
    assert all(host.file(f"/opt/bin/{name}").exists for name in ("kubeadm", "kubelet", "kubectl", "etcd"))
    assert host.check_output("systemctl show --value -p DropInPaths kubelet") == ""
    expected = {
        "config": "/etc/kubernetes/kubelet-config.yaml",
        "hostname-override": "cp4",
        "node-ip": "10.77.0.14",
    }
    assert expected.items() <= checks.flags("cp4", "kubelet").items()
    assert "server: https://127.0.0.1:6443" in read("cp4", "/etc/kubernetes/kubelet.conf")
    start = next(yaml.safe_load_all(read("cp4", "/etc/kubernetes/kubeadm-config.yaml")))
    assert (start["nodeRegistration"]["name"], start["localAPIEndpoint"]["advertiseAddress"]) == (
        "cp4",
        "10.77.0.14",
    )
    Node("cp4").run("/opt/bin/kubeadm", "config", "validate", "--config=/etc/kubernetes/kubeadm-config.yaml")


def test_a_proxy_gets_no_server_that_it_cannot_reach_and_keeps_no_list_that_it_refuses():
    path, newcomer = Node("worker1").path(PROXIES["worker1"]), "    server 10.77.0.14:6443;\n"
    stale = path.read_text().replace(newcomer, "")
    path.write_text(stale)
    network.block("worker1", "ip daddr 10.77.0.14", "output", "reject")
    checks.failed(play("scale.yml"), "cannot reach the API server at 10.77.0.14")
    network.unblock("worker1")
    path.write_text(stale + "nonsense;\n")
    checks.failed(
        play("scale.yml", quorate_timeout=2), "it has started no new worker", "has its old list again"
    )
    assert path.read_text() == stale + "nonsense;\n"
    path.write_text(stale)
    assert checks.converged(play("scale.yml")) == ["follow_proxy"]
    assert newcomer in path.read_text()


def test_the_dead_node_of_the_endpoint_is_replaced_by_the_one_that_left():
    """On the way: a kernel that the kubelet would reject, and dual stack."""
    Node("cp1").run("sh", "-c", f"echo 0 > {OVERCOMMIT}")
    for name, second in (("cp1", "fd77::1"), ("cp3", "fd77::3")):
        Node(name).run("ip", "address", "add", f"{second}/64", "dev", "eth0", "nodad")
    Node("cp3").run("sed", "-i", "s/--node-ip=[0-9.]*/&,fd77::3/", "/etc/kubernetes/kubelet.env")
    Node("cp3").run("systemctl", "restart", "kubelet")
    Node("cp2").kill()
    inventory.edit({"quorate_remove": ["cp2"]})
    wait_until("its API server to count as gone", lambda: "cp2" not in checks.announced())
    with checks.load("kubespray-dead", on="worker2", server="127.0.0.1:6443", failures_allowed=True):
        # An API server stalls once on each of its connections to the dead member.
        checks.await_health(in_a_row=3)
        checks.converged(play("scale.yml"))
    assert checks.kubeadm_config()["controlPlaneEndpoint"] == network.server_of("cp3")
    assert_followed(["cp3", "cp4", "cp1"], gone="cp2")
    assert cluster.current().node_name("cp2") not in checks.nodes()
    assert checks.flags("cp1", "kubelet")["node-ip"] == "10.77.0.11,fd77::1"
    assert read("cp1", OVERCOMMIT).strip() == "1"
    assert "vm.overcommit_memory = 1" in read("cp1", "/etc/sysctl.d/99-quorate-kubelet.conf")
