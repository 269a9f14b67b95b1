"""Inventories, vaults and `-e` text, as a real ansible-playbook delivers them."""

import base64
import io
import json
import os
import pickle
import stat
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret

from plugins.plugin_utils._input.inventory import Inventory, Listed
from plugins.plugin_utils._input.settings import Settings
from plugins.plugin_utils._input.versions import Version
from tests.integration.ssh_host import temporary_host
from tests.lab.shell import REPOSITORY

# A run's first task, which reads all input, and then the state that it hands to the loop.
PLAY = """
- hosts: all:localhost
  gather_facts: false
  tasks:
    - ansible.builtin.import_role: {name: quorate.controlplane.quorate, tasks_from: begin}
      vars: {__quorate_goal: scale}
    - ansible.builtin.debug: {msg: "STATE {{ __quorate.state }} END"}
      run_once: true
"""
INI = """
[kube-master]
cp[1:2]
[kube-node]
w1 ip=10.0.0.9
[all:vars]
ansible_connection=local
"""
YAML = """
kube_control_plane: {hosts: {cp1: , cp2: }}
kube_node: {hosts: {w1: {ip: 10.0.0.9}}}
all:
  vars:
    ansible_connection: local
"""
INVENTORY = Inventory(
    control_plane=("cp1", "cp2"),
    workers=("w1",),
    listed={"cp1": Listed(), "cp2": Listed(), "w1": Listed(address="10.0.0.9")},
)
SECRET = "0123 {{ not a template }}"
SETTINGS = Settings(
    allow_outage=True,
    timeout=300,
    lb_settle=30,
    lock_ttl=30,
    kube_version=(Version(1, 30, 10),),
    remove_members=("a", "0123"),
    apiserver_args={"v": ["4"], "profiling": ["false"]},
    backup_password=SECRET,
)
AS_TEXT = [
    "quorate_allow_outage=true",
    "quorate_timeout=5m",
    "quorate_lb_settle=30",
    "quorate_lock_ttl=30s",
    "quorate_kube_version=1.30.10",
    "quorate_remove_members=a,0123",
    """quorate_apiserver_args='{"v": 4, "profiling": false}'""",
    "quorate_backup_password={{vault_quorate_backup_password}}",
]


class Unpickler(pickle.Unpickler):
    def find_class(self, module, name):
        return super().find_class(module.removeprefix("ansible_collections.quorate.controlplane."), name)


def vaulted(text):
    sealed = VaultLib().encrypt(text, VaultSecret(b"opens")).decode()
    return "!vault |\n" + "".join(f"      {line}\n" for line in sealed.splitlines())


@pytest.fixture
def play(tmp_path):
    def run(name, inventory, *options):
        (tmp_path / name).write_text(inventory)
        (tmp_path / "play.yml").write_text(PLAY)
        (tmp_path / "password").write_text("opens")
        done = subprocess.run(
            [Path(sys.executable).with_name("ansible-playbook"), "-i", name, *options, "play.yml"],
            env={**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(REPOSITORY / "playbooks/collections")},
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        assert "Traceback" not in done.stdout and SECRET not in done.stdout, done.stdout
        return done

    return run


def read_by(done):
    assert done.returncode == 0, done.stdout
    state = zlib.decompress(base64.b64decode(done.stdout.partition("STATE ")[2].partition(" END")[0]))
    run = Unpickler(io.BytesIO(state)).load()
    return run.inventory, run.settings


def test_yaml_with_a_vault_value(play):
    variables = f"""\
    quorate_allow_outage: yes
    quorate_timeout: {vaulted("5m")}
    quorate_lb_settle: "{{{{ 3 * 10 }}}}"
    quorate_kube_version: v1.30.10
    quorate_remove_members: [a, "0123"]
    quorate_apiserver_args: {{--v: 4, profiling: no}}
    quorate_backup_password: {vaulted(SECRET)}
"""
    done = play("hosts.yml", YAML + variables, "--vault-password-file=password")
    assert read_by(done) == (INVENTORY, SETTINGS)


@pytest.mark.parametrize("where", ["ini", "command line"])
def test_text_with_a_vault_file(play, tmp_path, where):
    (tmp_path / "group_vars").mkdir()
    vault = f"vault_quorate_backup_password: !unsafe {json.dumps(SECRET)}"
    (tmp_path / "group_vars/all.yml").write_bytes(VaultLib().encrypt(vault, VaultSecret(b"opens")))
    lines = AS_TEXT if where == "ini" else ["quorate_timeout=1"]
    options = [] if where == "ini" else [f"--extra-vars={each}" for each in AS_TEXT]
    done = play("hosts.ini", INI + "\n".join(lines), "--vault-password-file=password", *options)
    assert read_by(done) == (INVENTORY, SETTINGS)


def reasons_of(done):
    assert done.returncode != 0 and "Refused. Nothing was changed:" in done.stdout, done.stdout
    refusal = done.stdout.partition("Refused. Nothing was changed:\n")[2].partition("\n[ERROR]")[0]
    return [line.removeprefix("  - ") for line in refusal.splitlines() if line.startswith("  - ")]


def test_every_mistake_in_an_ini_inventory_is_named_at_once(play):
    mistakes = """\
quorate_kube_version=1.30
quorate_backup_password=47.110
quorate_drain_timeout=60
[kube-node]
w2 quorate_adress=10.0.0.8 quorate_drain_timeout=90
[quorate_removed]
cp2
"""
    done = play("hosts.ini", INI + mistakes, "-e", "quorate_timout=5m")
    starts = [
        "The group quorate_removed means nothing to this collection. Did you mean quorate_remove?",
        "There is no variable quorate_adress. Did you mean quorate_address?",
        "There is no variable quorate_timout. Did you mean quorate_timeout?",
        "quorate_drain_timeout differs between cp1 and w2",
        "quorate_kube_version (1.3) will not do: YAML read it as a number",
        "quorate_backup_password will not do: put it in quotes",
    ]
    for reason, start in zip(reasons_of(done), starts, strict=True):
        assert reason.startswith(start)
    assert "47.11" not in done.stdout


def test_a_value_that_ansible_cannot_work_out_is_named_with_its_host(play):
    inventory = YAML.replace("cp2: ", 'cp2: {ip: "{{ ansible_default_ipv4.address }}"}')
    inventory += f"    quorate_kube_version: 1.30\n    quorate_backup_password: {vaulted(SECRET)}"
    vault, fact, number = reasons_of(play("hosts.yml", inventory))
    assert vault.startswith("cp1: quorate_backup_password cannot be read") and "vault secrets" in vault
    assert fact.startswith("cp2: ip cannot be read") and "'ansible_default_ipv4' is undefined" in fact
    assert "1.30 becomes 1.3" in number


KUBESPRAY = """
[kube-master]
node1 ip=10.0.0.1 access_ip=192.0.2.1 etcd_member_name=etcd1
node2 ip6=fd00::2 access_ip="{{ ansible_default_ipv4.address }}" kube_override_hostname=second
[etcd:children]
kube-master
[kube-node]
node3
[k8s-cluster:children]
kube-master
kube-node
[all:vars]
ansible_connection=local
bin_dir=/opt/bin
"""


@pytest.mark.parametrize(
    ("options", "bin_dir"), [([], "/opt/bin"), (["-equorate_bin_dir=/usr/local/bin"], "")]
)
def test_a_kubespray_inventory(play, options, bin_dir):
    inventory, _ = read_by(play("hosts.ini", KUBESPRAY, *options))
    assert inventory == Inventory(
        control_plane=("node1", "node2"),
        etcd=("node1", "node2"),
        workers=("node3",),
        lists_etcd=True,
        listed={
            "node1": Listed(address="10.0.0.1", access_ip="192.0.2.1", member_name="etcd1", bin_dir=bin_dir),
            "node2": Listed(ip6="fd00::2", node_name="second", bin_dir=bin_dir),
            "node3": Listed(bin_dir=bin_dir),
        },
    )


@pytest.mark.parametrize("secret", ["hunter{{two", "hunter{% two", "a{{hunter}}b", "{{ 1 | hunter }}"])
def test_a_secret_that_looks_like_a_template_is_not_quoted(play, tmp_path, secret):
    variables = f"    quorate_backup_password: '{secret}'\n    quorate_files: {{/a: '{secret}'}}\n"
    done = play("hosts.yml", YAML + variables, "-equorate_report=report.json")
    assert ["!unsafe" in reason for reason in reasons_of(done)] == [True, True]
    assert "hunter" not in done.stdout + (tmp_path / "report.json").read_text()


def test_the_report_is_for_its_owner_alone(play, tmp_path):
    (tmp_path / "report.json").touch(0o644)
    reasons_of(play("hosts.yml", YAML, "-equorate_report=report.json", "-equorate_timeout=soon"))
    assert stat.S_IMODE((tmp_path / "report.json").stat().st_mode) == 0o600


def test_only_a_regular_file_is_replaced_by_output(play, tmp_path):
    os.mknod(tmp_path / "null", stat.S_IFCHR | 0o666, os.makedev(1, 3))
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").symlink_to("pipe")
    done = play("hosts.yml", YAML, "-equorate_report=null", "-equorate_prometheus_file=link")
    assert ["Give a regular file" in reason for reason in reasons_of(done)] == [True, True]
    assert (tmp_path / "null").is_char_device() and (tmp_path / "link").is_fifo()


def test_binary_content_is_its_text_or_is_refused(play):
    _, settings = read_by(play("hosts.yml", YAML + "    quorate_files: {/a: !!binary w6kK}"))
    assert settings.files == {"/a": "é\n"}
    (reason,) = reasons_of(play("hosts.yml", YAML + "    quorate_files: {/a: !!binary /w==}"))
    assert reason.startswith("cp1: quorate_files will not do: give UTF-8 text")


def test_a_setting_for_some_hosts_only_is_refused(play):
    inventory = """
lb quorate_allow_outage=true
bastion quorate_lb_settle=0
[zone]
cp2
[zone:vars]
quorate_timeout=5
[kube-node]
w1 quorate_keep_etcd=true
[kube-master]
cp1 quorate_max_steps=1
"""
    assert [reason.partition(",")[0] for reason in reasons_of(play("hosts.ini", inventory + INI))] == [
        "quorate_allow_outage is set only for lb",
        "quorate_keep_etcd is set only for w1",
        "quorate_lb_settle is set only for bastion",
        "quorate_max_steps is set only for cp1",
        "quorate_timeout is set only for cp2",
    ]


def test_a_setting_for_a_whole_group_holds(play, tmp_path):
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/kube-node.yml").write_text("quorate_worker_batch: 2")
    groups = """
[kube-master:vars]
quorate_timeout=5
[quorate_remove]
cp0
[quorate_remove:vars]
quorate_drain_timeout=7
[quorate_spare]
spare
[quorate_spare:vars]
quorate_install_method=url
"""
    _, settings = read_by(play("hosts.ini", "lb quorate_timeout=9" + INI + groups))
    assert settings == Settings(timeout=5, drain_timeout=7, worker_batch="2")


IN_JSON = ["1.10", "0.5", "100", "1e3", "1.0", "-1", "0.00001"]
IN_INI = [*IN_JSON, "0x10", "1_000", "+5"]
IN_YAML = [*IN_INI, "010", "1:30", "1.5e+3", ".25", "2024-01-02", "2024-01-02T03:04:05Z"]


@pytest.mark.parametrize(
    ("where", "words"),
    [
        *((where, IN_YAML) for where in ("inventory", "vault", "-e YAML")),
        *((where, IN_JSON) for where in ("-e JSON", "-e text", "-e file")),
        ("ini", IN_INI),
    ],
)
def test_a_flags_value_arrives_as_it_was_written(play, tmp_path, where, words):
    given = {f"f{n}-version": word for n, word in enumerate(words)} | {"all": f"[{', '.join(words)}]"}
    flags = "{" + ", ".join(f'"{name}": {word}' for name, word in given.items()) + "}"
    line, document = f"quorate_apiserver_args: {flags}", f'{{"quorate_apiserver_args": {flags}}}'
    (tmp_path / "vault.yml").write_bytes(VaultLib().encrypt(line, VaultSecret(b"opens")))
    (tmp_path / "own.json").write_text(document)
    arguments = {
        "inventory": ("hosts.yml", f"{YAML}    {line}"),
        "ini": ("hosts.ini", f"{INI}quorate_apiserver_args={flags}"),
        "vault": ("hosts.yml", YAML, "-e@vault.yml", "--vault-password-file=password"),
        "-e YAML": ("hosts.yml", YAML, f"-e{{{line}}}"),
        "-e JSON": ("hosts.yml", YAML, f"-e{document}"),
        "-e text": ("hosts.yml", YAML, f"-equorate_apiserver_args='{flags}'"),
        "-e file": ("hosts.yml", YAML, "-e@own.json"),
    }[where]
    _, settings = read_by(play(*arguments))
    assert settings.apiserver_args == {name: [word] for name, word in given.items()} | {"all": words}


def test_a_number_is_followed_through_a_template_and_kept_in_names_and_files(play):
    variables = """\
    minor: 1.10
    quorate_apiserver_args: {a: "{{ minor }}", b: "{{ 2 * 4 }}"}
    quorate_files: {/a: 010}
"""
    inventory, settings = read_by(
        play("hosts.yml", YAML.replace("cp2: ", "cp2: {quorate_node_name: 007}") + variables)
    )
    assert settings.apiserver_args == {"a": ["1.10"], "b": ["8"]}
    assert (settings.files, inventory.listed["cp2"].node_name) == ({"/a": "010"}, "007")


def test_a_number_whose_spelling_is_in_doubt_is_refused(play):
    given = '{"quorate_apiserver_args": {"a": 1.10}, "quorate_scheduler_args": {"a": 1.1}}'
    reasons = reasons_of(play("hosts.yml", YAML, f"-e{given}"))
    assert ["put the value of a in quotes" in reason for reason in reasons] == [True, True]


def test_a_fraction_whose_spelling_is_lost_is_refused(play):
    (reason,) = reasons_of(play("hosts.yml", YAML + """    quorate_apiserver_args: {a: "{{ 1.10 }}"}"""))
    assert "put the value of a in quotes" in reason


def test_the_public_module_gets_a_flags_value_as_it_was_written():
    """It refuses the contradiction before it looks at the host."""
    plays = """
- hosts: cp1
  gather_facts: false
  tasks:
    - quorate.controlplane.apiserver_rolling_restart: {flags: {a: 1.10}, remove_flags: [a]}
"""
    with temporary_host() as host:
        assert host.play(plays, "-vvv", f"--ssh-common-args={host.ssh_args}").wait(300) != 0
        assert '"a": "1.10"' in host.output and "a is in both flags and remove_flags" in host.output
