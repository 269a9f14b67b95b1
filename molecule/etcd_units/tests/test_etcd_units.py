import pytest

from tests import checks
from tests.lab import cluster, etcd_units, external_etcd, inventory, network, witness
from tests.lab.ansible import play
from tests.lab.node import Node
from tests.lab.shell import wait_until

FIRST, LATER = ("etcd1", "etcd2", "etcd3"), ("etcd2", "etcd3", "etcd4")


def main_pid(name, unit="etcd"):
    return Node(name).run("systemctl", "show", "--value", "--property=MainPID", unit).strip()


def text(name, path):
    return Node(name).path(path).read_text()


def assert_members(*names):
    assert set(witness.ask(names[0]).members) == {f"{name}.{network.DOMAIN}" for name in names}
    for name in names:
        assert witness.ask(name).leader
        assert list(Node(name).path(etcd_units.LOG).glob("*.wal"))
        assert f"{network.second_address_of(name)}:2379" in Node(name).run("ss", "-ltn")


@pytest.fixture(autouse=True)
def _the_events_cluster_is_never_touched():
    before = [main_pid(name, "etcd-events") for name in FIRST]
    yield
    assert [main_pid(name, "etcd-events") for name in FIRST] == before and "0" not in before


def test_a_setting_has_changed_where_each_member_has_its_own():
    assert "--snapshot-count=5000" in Node("etcd1").run("cat", f"/proc/{main_pid('etcd1')}/cmdline")
    assert "ETCD_SNAPSHOT_COUNT=5000" in Node("etcd2").run("cat", f"/proc/{main_pid('etcd2')}/environ")
    assert text("etcd3", etcd_units.CONFIG_FILE).startswith("# This member\n")
    assert "snapshot-count: 5000\n" in text("etcd3", etcd_units.CONFIG_FILE)
    assert not [name for name in FIRST if Node(name).path("/etc/etcd.env").exists()]
    assert play("health.yml").report["outcome"] == "healthy"


def test_a_fatal_setting_is_rolled_back():
    paths = (etcd_units.UNIT, etcd_units.ENV_FILE, etcd_units.CONFIG_FILE)
    before = list(map(text, FIRST, paths))
    checks.failed(play("reconfigure.yml", quorate_etcd_args={"election-timeout": 1}), "was rolled back")
    assert list(map(text, FIRST, paths)) == before


def test_a_member_that_cannot_be_read_is_named_and_not_taken_for_a_stranger():
    unit = text("etcd3", etcd_units.UNIT)
    Node("etcd3").path(etcd_units.UNIT).write_text("[Service]\nExecStart=/usr/local/bin/start-it\n")
    refused, health = play("scale.yml"), play("health.yml")
    Node("etcd3").path(etcd_units.UNIT).write_text(unit)
    checks.refused(refused, "etcd3 runs the member", "its settings could not be read")
    assert "Do not remove it" in health.output and "quorate_remove_members" not in health.output


def test_a_joining_member_is_a_copy_of_one_with_flags():
    inventory.edit({"etcd": LATER, "quorate_remove": ["etcd1"]})
    for name in ("etcd2", "etcd3"):
        Node(name).run("mv", f"{external_etcd.SSL}/ca-key.pem", "/root")
    outcome = play("scale.yml")
    checks.converged(outcome)
    assert "goes on running a second etcd" in outcome.output
    assert_members(*LATER)
    assert "--name=etcd4" in text("etcd4", etcd_units.UNIT)
    assert main_pid("etcd1") == "0" and not Node("etcd1").path(etcd_units.LOG).exists()
    assert checks.converged(play("scale.yml")) == []
    inventory.edit({"quorate_remove": []})


@pytest.mark.parametrize(
    ("source", "path"), [("etcd3", etcd_units.CONFIG_FILE), ("etcd2", etcd_units.ENV_FILE)]
)
def test_a_rebuilt_member_is_a_copy_of_one_with_a_file(source, path):
    Node(source).run("mv", "/root/ca-key.pem", external_etcd.SSL)
    old = witness.ask("etcd2").members[f"etcd4.{network.DOMAIN}"]
    assert "join_member" in checks.converged(play("scale.yml", quorate_remove_members=[old]))
    assert_members(*LATER)
    assert f"etcd4.{network.DOMAIN}" in text("etcd4", path) and source not in text("etcd4", etcd_units.UNIT)


def test_the_cluster_is_restored_from_a_survivors_data_and_log():
    cluster.kubectl("create", "configmap", "kept")
    wish = {"quorate_restore_from": "survivor", "quorate_restore_despite_quorum": True}
    checks.converged(play("restore.yml", **wish, **checks.confirmation()))
    assert_members(*LATER)
    wait_until("the ConfigMap to be there", lambda: checks.get("configmap", "kept"))


def test_a_member_is_stopped_for_maintenance(tmp_path):
    (tmp_path / "tasks.yml").write_text("- ansible.builtin.shell: '! pgrep -x etcd'")
    before = main_pid("etcd4")
    checks.converged(
        play("maintain.yml", "--limit=etcd4", quorate_maintenance_tasks=str(tmp_path / "tasks.yml"))
    )
    assert main_pid("etcd4") not in (before, "0")
    assert_members(*LATER)
