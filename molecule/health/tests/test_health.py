import contextlib
import functools
import json
import re
import time

import pytest

from tests import checks
from tests.lab import ageing, cluster, inventory, network, programs, witness
from tests.lab.ansible import Play, play
from tests.lab.node import Node
from tests.lab.shell import LabError, wait_until
from tests.lab.spec import Spec

CP1, CP2, CP3, CP4 = map(Node, ("cp1", "cp2", "cp3", "cp4"))


class Health:
    def __init__(self, **variables):
        self.outcome = play("health.yml", **variables)
        self.conditions = {(c.get("host", ""), c["type"]): c for c in self.outcome.report["conditions"]}
        self.bad = {key: each["reason"] for key, each in self.conditions.items() if each["status"] != "True"}
        errors = any(each["severity"] == "Error" for each in self.conditions.values())
        assert bool(self.outcome.status) == errors, self.outcome
        assert "changed=1" not in self.outcome.output

    def message(self, kind, host=""):
        return self.conditions[host, kind]["message"]


def once(reasons):
    """The first look in which these conditions have these reasons. With none: in which all are True."""
    looks = []

    def shows():
        looks.append(Health())
        if not (reasons.items() <= looks[-1].bad.items() if reasons else not looks[-1].bad):
            raise LabError(looks[-1].bad)
        return True

    wait_until(f"the conditions {reasons}", shows, 150)
    return looks[-1]


def test_a_healthy_cluster(tmp_path):
    health = Health(quorate_prometheus_file=str(tmp_path / "quorate.prom"))
    assert not health.bad and len(health.conditions) == 4 + 3 * 9
    assert health.outcome.report["version"] == 1
    assert health.message("EtcdClusterHealthy") == "3 of 3 voters are healthy; it can take 1 more failure."
    metrics = (tmp_path / "quorate.prom").read_text()
    overview = health.outcome.report["overview"]
    name, leader = overview["name"], witness.ask("cp1").leader
    assert (overview["kubernetes_versions"], overview["etcd_versions"]) == (["1.33.4"], ["3.5.30"])
    assert (overview["leader"], overview["quota_bytes"]) == (leader, 32 << 20)
    assert 0 < overview["database_bytes"] < 32 << 20 and 364 < overview["first_expiry_seconds"] / 86400 < 366
    assert f'quorate_etcd_margin{{cluster="{name}"}} 1\n' in metrics
    assert f'quorate_condition{{type="Joined",host="cp2",status="true",cluster="{name}"}} 1\n' in metrics


def test_pods_that_crash_hang_or_are_missing():
    scheduler, manager = (
        checks.manifest("cp1", "kube-scheduler"),
        checks.pid("cp3", "kube-controller-manager"),
    )
    checks.edit_manifest("cp1", "kube-scheduler", lambda pod: checks.replace_flag(pod, "--no-such-flag=1"))
    CP2.run("mv", "/etc/kubernetes/manifests/kube-controller-manager.yaml", "/root")
    CP3.run("kill", "-STOP", manager)
    health = once(
        {
            ("cp1", "SchedulerPodHealthy"): "PodCrashLooping",
            ("cp2", "ControllerManagerPodHealthy"): "PodMissing",
            ("cp3", "ControllerManagerPodHealthy"): "PodFailed",
            ("", "ControlPlaneComponentsHealthy"): "ComponentsUnhealthy",
            ("", "ConfigurationInSync"): "FlagsDiffer",
        }
    )
    assert "exit code was 1" in health.message("SchedulerPodHealthy", "cp1")
    assert "unknown flag: --no-such-flag" in health.message("SchedulerPodHealthy", "cp1")
    assert "Next: Put it back" in health.outcome.output
    checks.edit_manifest("cp1", "kube-scheduler", lambda pod: pod.update(scheduler))
    CP2.run("mv", "/root/kube-controller-manager.yaml", "/etc/kubernetes/manifests")
    CP3.run("kill", "-CONT", manager)
    once({})


def lease(verb, component, *options):
    return cluster.kubectl(verb, "--namespace=kube-system", f"lease/{component}", *options)


def holder(component):
    return lease("get", component, "-o=jsonpath={.spec.holderIdentity}")


def depose(leader, component):
    def has_exited():
        taken = {"holderIdentity": "nobody", "renewTime": time.strftime("%FT%T.000000Z", time.gmtime())}
        lease("patch", component, "--type=merge", f"--patch={json.dumps({'spec': taken})}")
        return not checks.pid(leader.name, component)

    wait_until(f"{component} to exit", has_exited, 60)


@contextlib.contextmanager
def a_run_waits_for_what_exits_on(node):
    """Its kubelet is stopped, in place of a back-off, until a run that begins afterwards is seen to wait."""
    kubelet = checks.pid(node.name, "kubelet")
    node.run("kill", "-STOP", kubelet)
    try:
        yield
        run = Play("scale.yml")
        run.await_output("Wait for the cluster to settle")
    finally:
        node.run("kill", "-CONT", kubelet)
    checks.converged(run.finish())
    once({})


@pytest.mark.parametrize("component", ["kube-controller-manager", "kube-scheduler"])
def test_a_run_waits_for_a_leader_that_has_lost_its_lease(component):
    leader = Node(holder(component).partition("_")[0])
    with a_run_waits_for_what_exits_on(leader):
        depose(leader, component)


def test_a_run_waits_for_a_controller_manager_whose_request_failed_as_it_took_over():
    component, manifests = "kube-controller-manager", "/etc/kubernetes/manifests"
    leader = holder(component).partition("_")[0]
    heir, follower = (node for node in (CP1, CP2, CP3) if node.name != leader)
    rivals = [follower, Node(leader)]

    def log():
        logs = heir.path("/var/log/pods").glob(f"kube-system_{component}-*/{component}/*.log")
        return max(logs, key=lambda path: path.stat().st_mtime).read_text()

    with a_run_waits_for_what_exits_on(heir):
        for rival in rivals:
            rival.run("mv", f"{manifests}/{component}.yaml", "/root")
        wait_until("its first controller", lambda: "Started controller" in log(), 90, interval=0.01)
        network.block(heir.name, "iif lo tcp dport 6443", verdict="reject with tcp reset")
        wait_until(f"{component} to exit", lambda: not checks.pid(heir.name, component), 60)
        network.unblock(heir.name)
        assert "leaderelection lost" not in log()
        for rival in rivals:
            rival.run("mv", f"/root/{component}.yaml", manifests)
        for rival in rivals:
            probe = ("curl", "-fksS", "-m", "2", "https://127.0.0.1:10257/healthz")
            wait_until(f"{component} on {rival.name}", functools.partial(rival.run, *probe), 90)
        # It depends on which controller's request is cut: most end with klog's Fatal, and some call exit.
        code = 255 if re.search(r" F\d{4} ", log()) else 1
        assert f"exit code was {code}." in Health().message("ControllerManagerPodHealthy", heir.name)


def test_a_run_outwaits_a_long_back_off():
    component, manifests = "kube-scheduler", "/etc/kubernetes/manifests"

    def successor(pid):
        wait_until(f"a new {component}", lambda: checks.pid("cp1", component) not in ("", pid), 330)
        return checks.pid("cp1", component)

    # After five restarts the kubelet waits 160 s or more.
    pid = successor("")
    for _ in range(5):
        CP1.run("kill", "-KILL", pid)
        pid = successor(pid)
    for rival in (CP2, CP3):
        rival.run("mv", f"{manifests}/{component}.yaml", "/root")
    wait_until("cp1 to lead", lambda: holder(component).startswith("cp1_"), 120)
    for rival in (CP2, CP3):
        rival.run("mv", f"/root/{component}.yaml", manifests)
    depose(CP1, component)
    outcome = play("scale.yml")
    checks.converged(outcome)
    assert any(each.startswith("cp1: a component lost its lease") for each in outcome.report["warnings"])
    once({})


def test_configuration_that_has_drifted():
    servers, scheduler = checks.manifest("cp1"), checks.manifest("cp2", "kube-scheduler")
    where = ("kube-system", "kubeadm-config", "ClusterConfiguration")
    recorded = "controllerManager:\n  extraArgs: [{name: v, value: '3'}]"
    before = checks.edit_configmap(*where, lambda text: text.replace("controllerManager: {}", recorded))
    once({("", "ConfigurationInSync"): "DiffersFromKubeadmConfig"})
    checks.edit_configmap(*where, lambda _: before)
    flag = f"--etcd-servers=https://{CP2.address}:2379"
    checks.edit_manifest("cp1", "kube-apiserver", lambda pod: checks.replace_flag(pod, flag))
    once({("", "ConfigurationInSync"): "EtcdServersDrifted"})
    checks.edit_manifest("cp1", "kube-apiserver", lambda pod: pod.update(servers))
    image = {"image": "registry.k8s.io/kube-scheduler:v1.33.5"}
    checks.edit_manifest("cp2", "kube-scheduler", lambda pod: pod["spec"]["containers"][0].update(image))
    once({("", "ConfigurationInSync"): "VersionsDiffer"})
    checks.edit_manifest("cp2", "kube-scheduler", lambda pod: pod.update(scheduler))
    once({})


def test_certificates_and_the_endpoint():
    paths = {
        CP1: "/etc/kubernetes/pki/front-proxy-client.crt",
        CP2: "/etc/kubernetes/scheduler.conf",
        CP3: "/etc/kubernetes/pki/front-proxy-ca.crt",
    }
    before = {node: node.path(path).read_text() for node, path in paths.items()}
    ageing.reissue(CP1, paths[CP1], expires=time.time() - 60)
    ageing.reissue(CP2, paths[CP2], expires=time.time() + 86400)
    ageing.reissue(CP3, paths[CP3], expires=time.time() - 60)
    network.block("lb", "tcp dport 6443")
    once(
        {
            ("cp1", "CertificatesValid"): "Expired",
            ("cp2", "CertificatesValid"): "ExpiringSoon",
            ("cp3", "CertificatesValid"): "CaExpired",
            ("", "EndpointHealthy"): "EndpointUnreachable",
        }
    )
    network.unblock("lb")
    ageing.reissue(CP1, paths[CP1], expires=time.time() + 366 * 86400)
    once({("cp1", "CertificatesValid"): "NotYetValid"})
    for node, text in before.items():
        node.path(paths[node]).write_text(text)
    once({})


def test_a_node_that_is_not_ready_and_then_missing():
    before = checks.nodes()["cp3"]
    CP3.run("systemctl", "stop", "kubelet")
    once({("cp3", "Joined"): "NodeNotReady"})
    cluster.kubectl("delete", "node", "cp3")
    once({("cp3", "Joined"): "NodeMissing"})
    CP3.run("systemctl", "start", "kubelet")
    once({})
    cluster.kubectl(
        "label", "--overwrite", "node", "cp3", *map("=".join, before["metadata"]["labels"].items())
    )


def test_a_member_that_only_its_peers_hear():
    network.block("cp3", "tcp dport 2379")
    health = once({("cp3", "EtcdMemberHealthy"): "MemberInspectionFailed"})
    assert health.conditions["cp3", "EtcdMemberHealthy"]["status"] == "Unknown"
    network.unblock("cp3")
    once({})


def test_a_host_that_has_not_joined_its_learner_and_another_clusters_data():
    add = ("member", "add", "cp4", "--learner", f"--peer-urls=https://{CP4.address}:2380")
    witness.etcdctl("cp1", *add)
    once({("", "EtcdClusterHealthy"): "UnknownMember"})
    inventory.edit({"kube_control_plane": ["cp1", "cp2", "cp3", "cp4"]})
    once({("", "EtcdClusterHealthy"): "StuckLearner", ("cp4", "Promoted"): "Learner"})
    witness.etcdctl("cp1", "member", "remove", witness.ask("cp1").members[CP4.address])
    waiting = {
        ("cp4", "APIServerPodHealthy"): "PodProvisioning",
        ("cp4", "Joined"): "NotJoined",
        ("cp4", "EtcdMemberHealthy"): "NoMember",
        ("cp4", "Promoted"): "NoMember",
    }
    assert once({("", "EtcdClusterHealthy"): "NodeWithoutMember", **waiting}).outcome.status == 0
    CP4.install(programs.etcd("3.5.30"), "etcd")
    CP4.run("systemd-run", "--unit=other", "--service-type=notify", "etcd", "--data-dir=/var/lib/etcd")
    CP4.run("systemctl", "stop", "other")
    once({("", "EtcdClusterHealthy"): "ClusterIdMismatch"})
    inventory.edit({"kube_control_plane": ["cp1", "cp2", "cp3"]})
    once({})


def test_a_member_that_is_cut_off_lags_and_disagrees():
    witness.etcdctl("cp1", "member", "add", "x", "--learner", "--peer-urls=https://10.77.0.99:2380")
    network.block("cp3", "tcp dport 2380")
    network.block("cp3", "tcp sport 2380")
    learner = witness.ask("cp1").members["10.77.0.99"]
    wait_until("the removal", lambda: witness.etcdctl("cp1", "member", "remove", learner))
    witness.write("cp1", count=5500, size=10)
    health = once({("", "EtcdClusterHealthy"): "MemberUnhealthy", ("cp3", "EtcdMemberHealthy"): "MemberDown"})
    for phrase in ("entries behind", "The member list of cp3", "it can take 0 more failures"):
        assert phrase in health.message("EtcdClusterHealthy")
    network.unblock("cp3")
    once({})


def test_a_dead_host_a_lost_quorum_and_no_member_at_all():
    CP3.kill()
    wait_until("the API", checks.nodes)
    assert checks.get("-n", "kube-system", "pod", "kube-apiserver-cp3")["status"]["phase"] == "Running"
    health = once(
        {("cp3", "APIServerPodHealthy"): "PodInspectionFailed", ("cp3", "EtcdMemberHealthy"): "MemberDown"}
    )
    assert health.conditions["cp3", "APIServerPodHealthy"]["status"] == "Unknown"
    CP2.kill()
    health = once({("", "EtcdClusterHealthy"): "NoLeader", ("", "EndpointHealthy"): "InspectionFailed"})
    assert "restore.yml" in health.outcome.output
    CP1.kill()
    once({("", "EtcdClusterHealthy"): "NoMemberReachable"})
    for node in (CP1, CP2, CP3):
        node.start()
    once({})


def test_a_database_near_its_quota_and_an_alarm():
    def fills():
        witness.write("cp1", count=6, size=1 << 18)
        return witness.status("cp1")["dbSize"] > 26 << 20

    wait_until("the database to take over 80% of 32 MiB", fills)
    once({("", "EtcdClusterHealthy"): "NearQuota"})
    witness.raise_alarm("cp1")
    once({("", "EtcdClusterHealthy"): "AlarmNospace"})
    checks.converged(play("defrag.yml", quorate_lb_settle=0))
    once({})


def test_a_corruption_alarm_is_named_and_stops_remediation():
    witness.raise_alarm("cp1", "CORRUPT")
    once({("", "EtcdClusterHealthy"): "AlarmCorrupt"})
    checks.refused(play("remediate.yml"), "the alarm CORRUPT", "etcdctl alarm disarm")
    witness.etcdctl("cp1", "alarm", "disarm")
    once({})


def test_a_systemd_member_that_is_stopped_or_has_lost_its_settings():
    cluster.down()
    cluster.up(Spec(["cp1"], ["etcd1", "etcd2", "etcd3"]))
    assert len(once({}).conditions) == 4 + 6 + 3 * 6
    member = Node("etcd3")
    member.run("systemctl", "stop", "etcd")
    once({("etcd3", "EtcdPodHealthy"): "PodFailed", ("etcd3", "EtcdMemberHealthy"): "MemberDown"})
    member.run("mv", "/etc/etcd.env", "/root")
    once({("etcd3", "EtcdPodHealthy"): "PodMissing"})
    member.run("sh", "-c", "mv /root/etcd.env /etc; systemctl start etcd")
    once({})
