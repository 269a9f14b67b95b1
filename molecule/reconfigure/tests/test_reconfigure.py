import json

import yaml

from tests import checks
from tests.lab import cluster, inventory, network, probe, witness
from tests.lab.ansible import play
from tests.lab.node import Node
from tests.lab.shell import REPOSITORY, wait_until

NODES = ("cp1", "cp2", "cp3")
POLICY = "/etc/kubernetes/audit/policy.yaml"


def audit(resource):
    rule = {"level": "Metadata", "resources": [{"group": "", "resources": [resource]}]}
    return {
        "quorate_apiserver_args": {"audit-policy-file": POLICY, "audit-log-path": "-", "event-ttl": "2h"},
        "quorate_apiserver_mounts": {"audit": {"hostPath": "/etc/kubernetes/audit"}},
        "quorate_files": {POLICY: {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]}},
    }


def pids(program="kube-apiserver", names=NODES):
    return [checks.pid(name, program) for name in names]


def own_play(tmp_path, *options, **arguments):
    """The public module on all hosts at once, from a user's own play."""
    task = {"quorate.controlplane.apiserver_rolling_restart": arguments}
    (tmp_path / "collections").symlink_to(REPOSITORY / "playbooks/collections")
    content = [{"hosts": "kube_control_plane", "become": True, "gather_facts": False, "tasks": [task]}]
    (tmp_path / "play.yml").write_text(yaml.safe_dump(content))
    outcome = play(tmp_path / "play.yml", *options)
    (tmp_path / "collections").unlink()
    return outcome


def test_graceful_shutdown_is_on():
    checks.assert_unnoticed(probe.stop("graceful-on"))
    assert [checks.flags(name)["shutdown-delay-duration"] for name in NODES] == ["10s"] * 3


def test_good_flags_a_mount_and_a_file():
    wishes = {**audit("secrets"), "quorate_scheduler_args": {"v": 2}}
    assert "+ --event-ttl=2h" in play("reconfigure.yml", "--check", "--diff", **wishes).output
    with checks.load("reconfigure"):
        assert checks.converged(play("reconfigure.yml", **wishes)) == ["reconfigure"] * 6 + ["record"]
    for name in NODES:
        assert checks.flags(name)["event-ttl"] == "2h"
        assert checks.flags(name, "kube-scheduler")["v"] == "2"
        assert checks.host(name).file(POLICY).mode == 0o600
    assert checks.converged(play("reconfigure.yml", **wishes)) == []


def test_a_file_that_was_written_but_never_read_restarts_its_reader():
    before = pids()
    Node("cp2").path(POLICY).touch()
    assert checks.converged(play("reconfigure.yml", quorate_lb_settle=0, **audit("secrets"))) == [
        "reconfigure"
    ]
    assert [old != new for old, new in zip(before, pids(), strict=True)] == [False, True, False]


def test_a_fatal_flag_is_noticed_from_the_crash_and_rolled_back():
    before, manifest = pids(), checks.manifest("cp1")
    with checks.load("fatal-flag"):
        outcome = play("reconfigure.yml", quorate_apiserver_args={"event-ttl": "soon"}, quorate_timeout=900)
    checks.failed(outcome, 'invalid argument "soon"', "rolled back")
    assert pids()[1:] == before[1:]
    assert checks.manifest("cp1") == manifest
    assert "soon" not in str(checks.kubeadm_config())
    checks.assert_nothing_left_behind(*NODES)


def test_a_fatal_file_is_rolled_back():
    checks.await_health()
    before = checks.host("cp1").file(POLICY).content
    outcome = play(
        "reconfigure.yml",
        "-vvv",
        "--diff",
        quorate_files={POLICY: "rules: [s3cr3t-text"},
        quorate_lb_settle=0,
    )
    checks.failed(outcome, "keeps exiting", "rolled back")
    assert checks.host("cp1").file(POLICY).content == before
    journal = Node("cp1").run("journalctl", "--no-pager")
    assert "s3cr3t-text" not in journal
    assert "back-off 20s restarting failed container=kube-apiserver" not in journal, "it got a third start"


def test_what_would_break_or_not_last_is_refused_first():
    checks.await_health()
    for wishes, phrase in (
        ({"quorate_apiserver_args": {"anonymous-auth": False}}, "would break the kubelet's probes"),
        ({"quorate_scheduler_args": {"secure-port": 1}}, "--secure-port would break the kubelet's probes"),
        ({"quorate_apiserver_args": {"allow-privileged": None}}, "kubeadm itself sets --allow-privileged"),
        ({"quorate_apiserver_args": {"shutdown-delay-duration": "40s"}}, "the kubelet kills it after 30 s"),
        ({"quorate_apiserver_args": {"etcd-servers": "https://10.77.0.99:2379"}}, "follows the members"),
        ({"quorate_etcd_args": {"name": "x"}}, "belongs to each node"),
        ({"quorate_files": {"/srv/unread": "x"}}, "no component mounts /srv/unread"),
        ({"quorate_scheduler_mounts": {"x": {"hostPath": "/nowhere"}}}, "/nowhere does not exist"),
    ):
        checks.refused(play("reconfigure.yml", **wishes), phrase)


def test_etcd_changes_with_its_leader_last_and_no_node_turns_not_ready():
    leader = witness.ask("cp1").leader
    with checks.load("reconfigure-etcd"):
        outcome = play("reconfigure.yml", quorate_etcd_args={"snapshot-count": 5000})
    assert checks.converged(outcome) == ["reconfigure"] * 3 + ["record"]
    assert outcome.report["steps"][2]["subject"] == f"etcd on {leader}"
    assert [checks.flags(name, "etcd")["snapshot-count"] for name in NODES] == ["5000"] * 3
    assert not checks.get("events", "-A", "--field-selector=reason=NodeNotReady")["items"]


def test_a_plain_kubeadm_upgrade_keeps_the_changes():
    # Without its flags, only kubeadm-config can bring them back.
    checks.edit_manifest(
        "cp1", "kube-scheduler", lambda pod: pod["spec"]["containers"][0]["command"].remove("--v=2")
    )
    wait_until("the flag to go", lambda: "v" not in checks.flags("cp1", "kube-scheduler"))
    # Its Job gets 15 s, which is as long as the restarted scheduler may wait for its lease.
    waived = "--ignore-preflight-errors=CoreDNSUnsupportedPlugins,CoreDNSMigration,CreateJob"
    Node("cp1").run("kubeadm", "upgrade", "apply", "--yes", waived, f"v{cluster.current().version}")
    checks.await_health()
    assert checks.flags("cp1", "kube-scheduler")["v"] == "2"
    assert checks.flags("cp1")["audit-policy-file"] == POLICY
    assert checks.flags("cp1")["shutdown-delay-duration"] == "10s"
    assert checks.flags("cp1", "etcd")["snapshot-count"] == "5000"


def test_restart_rolls_only_what_was_chosen():
    before, servers = pids("kube-scheduler"), pids()
    outcome = play("restart.yml", "--limit", "cp1,cp3", quorate_components="scheduler,kubelet")
    assert checks.converged(outcome) == ["restart"] * 4
    assert [old != new for old, new in zip(before, pids("kube-scheduler"), strict=True)] == [
        True,
        False,
        True,
    ]
    assert pids() == servers


def test_the_module_takes_turns_and_stops_after_a_failure(tmp_path):
    before = pids()
    assert "+--event-ttl=3h" in own_play(tmp_path, "--check", "--diff", flags={"event-ttl": "3h"}).output
    assert pids() == before
    with checks.load("own-play"):
        assert own_play(tmp_path, flags={"event-ttl": "3h"}, settle=5).status == 0
        changed = pids()
        outcome = own_play(tmp_path, flags={"no-such-flag": True}, settle=5)
    assert [checks.flags(name)["event-ttl"] for name in NODES] == ["3h"] * 3
    assert outcome.status and "was not touched, because the restart on" in outcome.output
    assert sum(old != new for old, new in zip(changed, pids(), strict=True)) == 1


def test_a_reordered_list_is_no_change(tmp_path):
    urls = ["https://127.0.0.1:2379", f"https://{network.address_of('cp1')}:2379"]
    assert own_play(tmp_path, "--limit", "cp1", flags={"etcd-servers": ",".join(urls)}, settle=0).status == 0
    before = checks.pid("cp1")
    outcome = own_play(tmp_path, "--limit", "cp1", flags={"etcd-servers": ",".join(reversed(urls))})
    assert outcome.status == 0 and "changed=0" in outcome.output
    assert checks.pid("cp1") == before


def test_two_voters_restart_only_with_consent():
    checks.await_health()
    inventory.edit({"quorate_remove": ["cp3"]})
    checks.converged(play("scale.yml"))
    checks.refused(play("restart.yml", quorate_components="etcd"), "quorate_allow_outage=true")
    assert (
        "etcd has no quorum while"
        in play("restart.yml", "--check", quorate_components="etcd", quorate_allow_outage=True).output
    )


def test_the_module_leaves_the_last_serving_api_server_alone(tmp_path):
    Node("cp2").run("mv", "/etc/kubernetes/manifests/kube-apiserver.yaml", "/root")
    wait_until("it to stop", lambda: not checks.pid("cp2"))
    before = checks.pid("cp1")
    assert "No other API server is serving" in own_play(tmp_path, "--limit", "cp1").output
    assert checks.pid("cp1") == before
    Node("cp2").run("mv", "/root/kube-apiserver.yaml", "/etc/kubernetes/manifests")
    checks.await_health()


def test_a_single_node_announces_its_outage_and_needs_no_anonymous_access():
    inventory.edit({"quorate_remove": ["cp2", "cp3"]})
    checks.converged(play("scale.yml"))

    def probe_by_tcp(pod):
        container = pod["spec"]["containers"][0]
        for kind in ("livenessProbe", "readinessProbe", "startupProbe"):
            del container[kind]["httpGet"]
            container[kind]["tcpSocket"] = {"port": 6443}

    old = checks.pid("cp1")
    checks.edit_manifest("cp1", "kube-apiserver", probe_by_tcp)
    wait_until("the new probes", lambda: checks.pid("cp1") not in ("", old))
    checks.await_health()
    # The balancer's own check is anonymous too.
    Node("lb").run("lab-backend", "trust", network.address_of("cp1"))
    with checks.load("single-node", failures_allowed=True):
        outcome = play("reconfigure.yml", quorate_apiserver_args={"anonymous-auth": False})
    assert checks.converged(outcome) == ["reconfigure", "record"]
    assert "cp1 has the only API server, so the API is away" in outcome.output
    assert json.loads(Node("cp1").run("curl", "-sk", "https://127.0.0.1:6443/readyz"))["code"] == 401


def test_v1beta3_is_written_in_its_own_form():
    def to_v1beta3(text):
        config = yaml.safe_load(text)
        for part in (config["apiServer"], config["scheduler"], config["etcd"]["local"]):
            part["extraArgs"] = {each["name"]: each["value"] for each in part["extraArgs"]}
        kept = {
            key: value for key, value in config.items() if not key.endswith(("Period", "Algorithm", "proxy"))
        }
        return yaml.safe_dump({**kept, "apiVersion": "kubeadm.k8s.io/v1beta3", "dns": {}})

    checks.edit_configmap("kube-system", "kubeadm-config", "ClusterConfiguration", to_v1beta3)
    checks.converged(play("reconfigure.yml", quorate_scheduler_args={"v": None, "profiling": False}))
    assert checks.kubeadm_config()["scheduler"]["extraArgs"] == {"profiling": "false"}
    checks.edit_manifest(
        "cp1",
        "kube-scheduler",
        lambda pod: pod["spec"]["containers"][0]["command"].remove("--profiling=false"),
    )
    assert "--profiling=false" in Node("cp1").run("sh", "-c", "kubeadm upgrade diff v1.33.4")
