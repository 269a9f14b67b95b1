import base64
import json

from tests import checks
from tests.lab import cluster, probe, witness
from tests.lab.ansible import Play, play
from tests.lab.node import Node
from tests.lab.shell import wait_until

NODES = ("cp1", "cp2", "cp3")
FILE = "/etc/kubernetes/encryption/config.yaml"
IDENTITY = {"identity": {}}


def secret(seed):
    return base64.b64encode(seed.encode() * 32).decode()


def key(name, provider="secretbox", seed=None):
    return {provider: {"keys": [{"name": name, "secret": secret(seed or name)}]}}


def content(*providers):
    rule = {"resources": ["secrets"], "providers": list(providers)}
    return {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "EncryptionConfiguration",
        "resources": [rule],
    }


def wish(*providers):
    return {
        "quorate_apiserver_args": {"encryption-provider-config": FILE},
        "quorate_apiserver_mounts": {"encryption": {"hostPath": "/etc/kubernetes/encryption"}},
        "quorate_files": {FILE: content(*providers)},
    }


def stored_as(name):
    cluster.kubectl("create", "secret", "generic", name)
    reply = json.loads(witness.etcdctl("cp1", "get", f"/registry/secrets/default/{name}", "-w=json"))
    return base64.b64decode(reply["kvs"][0]["value"])


def assert_only_the_users_file_is_left(*providers):
    for name in NODES:
        assert checks.flags(name)["encryption-provider-config"] == FILE
        assert json.loads(Node(name).path(FILE).read_text()) == content(*providers)
        assert "quorate" not in str(checks.manifest(name)["spec"])
        assert not list(Node(name).path("/etc/kubernetes").glob("quorate-*.yaml"))


def test_encryption_is_turned_on_with_no_failed_read():
    assert stored_as("before").startswith(b"k8s\0")
    with checks.load("encryption-on"):
        outcome = play("reconfigure.yml", "-vvv", "--diff", **wish(key("a"), IDENTITY))
    assert checks.converged(outcome) == ["accept_keys"] * 3 + ["reconfigure"] * 3 + ["retire_files", "record"]
    assert stored_as("after").startswith(b"k8s:enc:secretbox:v1:a:")
    assert_only_the_users_file_is_left(key("a"), IDENTITY)
    assert secret("a") not in outcome.output + json.dumps(outcome.report)
    assert checks.converged(play("reconfigure.yml", **wish(key("a"), IDENTITY))) == []


def test_a_key_that_is_needed_is_not_dropped():
    for wishes, phrase in (
        (wish(key("a")), "such as /registry/secrets/default/before"),
        (wish(key("b"), IDENTITY), "secretbox key a"),
        (wish(key("a", seed="x"), IDENTITY), "secretbox key a"),
        ({"quorate_apiserver_args": {"encryption-provider-config": None}}, "secretbox key a"),
    ):
        checks.refused(play("reconfigure.yml", **wishes), phrase)


def test_an_interrupted_change_of_key_is_finished():
    providers = (key("b", "aescbc"), key("a"), IDENTITY)
    only_the_file = {"quorate_files": {FILE: content(*providers)}}
    with checks.load("encryption-key"):
        run = Play("reconfigure.yml", **only_the_file)
        run.await_output("Step 3 of")
        run.kill()
        assert checks.converged(play("reconfigure.yml", **only_the_file))[-4:-1] == ["reconfigure"] * 3
    assert stored_as("rotated").startswith(b"k8s:enc:aescbc:v1:b:")
    assert_only_the_users_file_is_left(*providers)


def test_the_old_keys_then_go():
    probe.sweep("cp1")
    # An API server may list them from its cache for a moment longer.
    wait_until("the probe's Secrets to go", lambda: not checks.get("secrets", "--selector=probe")["items"])
    cluster.kubectl("replace", "-f", "-", stdin=json.dumps(checks.get("secrets", "-A")))
    assert checks.converged(play("reconfigure.yml", **wish(key("b", "aescbc")))) == ["reconfigure"] * 3
    assert len(checks.get("secrets")["items"]) == 3


def test_health_notices_a_server_with_another_key():
    path = Node("cp2").path(FILE)
    before = path.read_text()
    path.write_text(json.dumps(content(key("b", "aescbc", seed="x"))))
    outcome = play("health.yml")
    path.write_text(before)
    checks.failed(outcome, "ConfigurationInSync", how="unhealthy")
    (found,) = (each for each in outcome.report["conditions"] if each["type"] == "ConfigurationInSync")
    assert found["reason"] == "EncryptionKeysDiffer"
    assert "The nodes differ in the file of --encryption-provider-config" in found["message"]
