"""What the scenarios assert again and again. No assertion here uses the collection's code."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import testinfra
import yaml

from tests import excuses
from tests.lab import client, cluster, network, probe, witness
from tests.lab.ansible import play
from tests.lab.node import Node
from tests.lab.shell import RUNTIME, LabError, wait_until

# A static pod that mounts the administrator's kubeconfig, as kube-vip does.
READER = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "kube-reader", "namespace": "kube-system"},
    "spec": {
        "hostNetwork": True,
        "containers": [
            {
                "name": "reader",
                "image": "registry.k8s.io/pause:3.10",
                "volumeMounts": [{"name": "kubeconfig", "mountPath": "/mounted.conf"}],
            }
        ],
        "volumes": [{"name": "kubeconfig", "hostPath": {"path": "/etc/kubernetes/admin.conf"}}],
    },
}


def reader_sees(name):
    return Node(name).run(
        "sh", "-c", "for p in $(pgrep -x pause); do cat /proc/$p/root/mounted.conf; done", check=False
    )


def kubelet_settings(name):
    """As its process has them."""
    return json.loads(cluster.kubectl("get", f"--raw=/api/v1/nodes/{name}/proxy/configz"))["kubeletconfig"]


def confirmation():
    (error,) = (each for each in play("restore.yml").report["errors"] if "quorate_restore_confirm=" in each)
    return {"quorate_restore_confirm": error.rpartition("=")[2].rstrip(".")}


def host(name):
    address = network.server_of(name).removesuffix(":6443")
    return testinfra.get_host(
        f"ssh://{address}?controlpersist=0", ssh_config=str(RUNTIME / "ssh_config"), sudo=True
    )


def get(*what):
    return json.loads(cluster.kubectl("get", *what, "-o", "json"))


def nodes():
    return {node["metadata"]["name"]: node for node in get("nodes")["items"]}


def announced():
    """The hosts whose API servers count as alive, which a dead one does for some seconds more."""
    addresses = [each["addresses"][0] for each in get("endpointslice", "kubernetes")["endpoints"]]
    return [name for name in cluster.current().hosts if network.address_of(name) in addresses]


def kubeadm_config():
    return yaml.safe_load(
        get("-n", "kube-system", "configmap", "kubeadm-config")["data"]["ClusterConfiguration"]
    )


def edit_configmap(namespace, name, key, edit):
    """Returns the text from before."""
    before = get("-n", namespace, "configmap", name)["data"][key]
    patch = json.dumps({"data": {key: edit(before)}})
    cluster.kubectl("-n", namespace, "patch", "configmap", name, "-p", patch)
    return before


def pid(name, program="kube-apiserver"):
    return Node(name).run("pgrep", "-x", program[:15], check=False).strip()


def flags(name, program="kube-apiserver"):
    """Of the running process, not of its manifest."""
    argv = Node(name).run("cat", f"/proc/{pid(name, program)}/cmdline").split("\0")
    return dict(item[2:].partition("=")[::2] for item in argv if item.startswith("--"))


def running_version(name, program="kube-apiserver"):
    return re.search(r"\d+\.\d+\.\d+", Node(name).run(f"/proc/{pid(name, program)}/exe", "--version")).group()


def manifest(name, component="kube-apiserver"):
    return yaml.safe_load(Node(name).path(f"/etc/kubernetes/manifests/{component}.yaml").read_text())


def edit_manifest(name, component, edit):
    """By hand, as an operator would."""
    pod = manifest(name, component)
    edit(pod)
    script = (
        f"cat > /etc/kubernetes/edited; mv /etc/kubernetes/edited /etc/kubernetes/manifests/{component}.yaml"
    )
    Node(name).run("sh", "-c", script, stdin=yaml.safe_dump(pod))


def replace_flag(pod, flag):
    container = pod["spec"]["containers"][0]
    prefix = flag.partition("=")[0] + "="
    container["command"] = [*(item for item in container["command"] if not item.startswith(prefix)), flag]


def await_serving(*names):
    for name in names:
        server = f"--server=https://{network.server_of(name)}"
        wait_until(f"{name} to serve", lambda server=server: cluster.kubectl(server, "get", "--raw=/readyz"))


def await_health(in_a_row=1):
    """After a disturbance that the test itself made. Only this wait asks the collection."""

    def passes():
        for _ in range(in_a_row):
            outcome = play("scale.yml", "--check")
            if outcome.status:
                raise LabError(outcome.report["errors"])
        return True

    wait_until("the cluster to pass its preflight", passes, 180)


def invocations(module, *names):
    """How often the hosts' own journals saw this module run."""
    logs = "".join(Node(name).run("journalctl", "--no-pager", "-o", "short") for name in names)
    return len(re.findall(rf"ansible-quorate\.controlplane\.{module}\[\d+\]: Invoked", logs))


def assert_voters(*names):
    expected = {network.address_of(name) for name in names}
    testimonies = [witness.ask(name) for name in names]
    assert set(testimonies[0].members) == expected
    assert all(each.members == testimonies[0].members and each.leader for each in testimonies)


def assert_control_plane(*names):
    def ready():
        found = nodes()
        return all(
            {"type": "Ready", "status": "True"}.items() <= condition.items()
            for node in found.values()
            for condition in node["status"]["conditions"]
            if condition["type"] == "Ready"
        )

    wait_until("all Nodes to be Ready", ready, 90)
    role = "node-role.kubernetes.io/control-plane"
    found = {name: node for name, node in nodes().items() if role in node["metadata"]["labels"]}
    assert set(found) == set(map(cluster.current().node_name, names))
    for node in found.values():
        assert role in [taint["key"] for taint in node["spec"]["taints"]]
    for name in names:
        url = f"https://{network.server_of(name)}"
        assert cluster.kubectl(f"--server={url}", "get", "--raw=/readyz") == "ok"


def assert_nothing_left_behind(*names):
    assert not get("-n", "kube-system", "secrets")["items"], "a token or an uploaded key"
    assert not [name for name, node in nodes().items() if node["spec"].get("unschedulable")]
    for name in names:
        node = host(name)
        places = "/run/quorate/{lock.json,*.pem} /etc/kubernetes/quorate-parked/* /var/lib/quorate/journal/*"
        places += " /etc/tmpfiles.d/quorate-* /var/lib/quorate/{holder.json,rotation/*}"
        assert node.run("bash -c %s", f"ls -d {places}").stdout == "", name
        manifests = set(node.run("ls -A /etc/kubernetes/manifests").stdout.split()) - {".kubelet-keep"}
        assert all(
            re.fullmatch(r"(etcd|kube-[a-z-]+|keepalived|haproxy)\.yaml", file) for file in manifests
        ), manifests


def assert_cleaned(name):
    node = host(name)
    assert not [program for program in ("etcd", "kube-apiserver", "kubelet") if pid(name, program)]
    assert node.run("ls /etc/kubernetes/manifests/* /etc/etcd.env /var/lib/etcd/member").stdout == ""


def assert_data_moved_aside(name):
    assert host(name).run("ls /var/lib/etcd.quorate-aside-*/member/snap/db").rc == 0


def assert_unnoticed(figures):
    print(figures)
    assert figures.requests > 50
    assert (figures.lost_writes, figures.missed_events) == (0, 0), str(figures)
    excuses.assert_within_budget(figures.failed, figures.began, excuses.SYMPTOMS)


def assert_clients_unharmed(figures):
    """Those on client-go: the controller, and the pod."""
    print(figures)
    assert min(figures.tries.values()) > 50
    assert (figures.leases_lost, figures.missed_events) == (0, 0), figures
    excuses.assert_within_budget(figures.failures, figures.began, [excuses.TRANSFER])


@contextmanager
def load(name, *, failures_allowed=False, **where):
    """Runs the probe. Failed requests are allowed only with an injected fault or an announced outage."""
    probe.start(**where)
    try:
        yield
    except BaseException:
        probe.kill()
        raise
    figures = probe.stop(name)
    if failures_allowed:
        print(figures)
        assert figures.lost_writes == 0
    else:
        assert_unnoticed(figures)


@contextmanager
def both_loads(name):
    """The probe, and the clients on client-go."""
    client.start()
    with load(name):
        yield
    assert_clients_unharmed(client.stop(name))


@contextmanager
def firmware(*names):
    """A node that shuts down is started again, as a machine would be."""
    stop = threading.Event()

    def watch():
        while not stop.wait(0.5):
            for node in (node for node in map(Node, names) if not node.is_running()):
                node.kill(hang_up=False)
                node.start()

    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(watch)
        try:
            yield
        finally:
            stop.set()
    watching.result()


def converged(outcome):
    """The kinds of step that a run took."""
    assert (outcome.status, outcome.report.get("outcome")) == (0, "converged"), outcome
    return [step["kind"] for step in outcome.report["steps"]]


def failed(outcome, *phrases, how="failed"):
    assert outcome.status != 0 and outcome.report.get("outcome") == how, outcome
    errors = " ".join(outcome.report["errors"])
    for phrase in phrases:
        assert phrase in errors, errors
        assert phrase in outcome.output


def refused(outcome, *phrases):
    failed(outcome, *phrases, how="refused")
    assert not outcome.report["steps"]


def etcd_hops(plan):
    """The version of each member's upgrade, whether that is a step of its own or part of a kubelet's."""
    titles = (step["title"] for step in plan if step["kind"] in ("upgrade_etcd", "upgrade_kubelet"))
    return [version for title in titles for version in re.findall(r"etcd (?:on \S+ )?to ([\d.]+)", title)]
