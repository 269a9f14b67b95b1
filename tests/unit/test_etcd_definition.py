"""The ways in which people tell etcd.service its settings."""

import json

import pytest
from hypothesis import given, strategies as st

from plugins.module_utils._contract.errors import Refused, TimedOut
from plugins.module_utils._contract.yaml import load_yaml
from plugins.module_utils._etcd import definition, local
from plugins.module_utils._etcd.definition import Definition
from plugins.module_utils._kubelet import manifest
from plugins.module_utils._services import unit
from plugins.module_utils._system import units

SETTINGS = {"name": "a", "data-dir": "/data", "advertise-client-urls": "https://a:2379"}
FLAGS = "--name a --data-dir=/data --advertise-client-urls=https://a:2379"
ENV = "ETCD_NAME=a\nETCD_DATA_DIR=/data\nETCD_ADVERTISE_CLIENT_URLS=https://a:2379\n"
YAML = "# ours\nname: 'a'\ndata-dir: /data\nwal-dir:\nadvertise-client-urls: https://a:2379\n"
UNIT = "etcd.service"
# `@` is the directory.
STYLES = {
    "flags": {UNIT: f"ExecStart=/usr/bin/etcd {FLAGS}"},
    "flags on lines, with a comment": {
        UNIT: "ExecStart=/usr/bin/etcd \\\n  --name 'a' \\\n# --name b \\\n  -data-dir /data \\\n"
        '  "--advertise-client-urls=https://a:2379"'
    },
    "a drop-in": {
        UNIT: "ExecStart=/usr/bin/etcd --name=old",
        f"{UNIT}.d/10.conf": f"ExecStart=\nExecStart=/usr/bin/etcd {FLAGS}",
    },
    "Environment": {
        UNIT: 'Environment=ETCD_NAME=a "ETCD_DATA_DIR=/data"\n'
        "Environment=ETCD_ADVERTISE_CLIENT_URLS=https://a:2379\nExecStart=/usr/bin/etcd"
    },
    "Debian's package": {
        UNIT: "Environment=DAEMON_ARGS=\nEnvironment=ETCD_NAME=%H\nEnvironmentFile=-@/default-%p\n"
        "ExecStart=/usr/bin/etcd $DAEMON_ARGS",
        "default-etcd": ENV,
    },
    "flags in a variable": {
        UNIT: "EnvironmentFile=@/etcd.conf\nExecStart=/usr/bin/etcd $OPTIONS",
        "etcd.conf": f'OPTIONS="{FLAGS}"\n',
    },
    "variables in flags": {
        UNIT: "EnvironmentFile=@/etcd.conf\nExecStart=/usr/bin/etcd --name=${NAME} --data-dir ${DIR} "
        "--advertise-client-urls=https://a:2379",
        "etcd.conf": "NAME=a\nDIR=/data\n",
    },
    "--config-file": {
        UNIT: "Environment=ETCD_NAME=ignored\nExecStart=/usr/bin/etcd --config-file @/etcd.yml --debug",
        "etcd.yml": YAML,
    },
    "ETCD_CONFIG_FILE": {
        UNIT: "Environment=ETCD_CONFIG_FILE=@/etcd.yml\nExecStart=/usr/bin/etcd",
        "etcd.yml": YAML.replace("\n", "\r\n"),
    },
}


def set_up(patch, directory, files):
    patch.setattr(units, "_DIRECTORIES", (directory,))
    patch.setattr(units, "_LOCAL", directory)
    patch.setattr(manifest, "MANIFEST_DIR", directory)
    patch.setattr(definition, "ENV_FILE", directory / "etcd.env")
    for name, text in files.items():
        (directory / name).parent.mkdir(exist_ok=True)
        whole = f"[Service]\n{text}\n\n[Install]\nWantedBy=multi-user.target\n" if UNIT in name else text
        (directory / name).write_text(whole.replace("@", str(directory)))


@pytest.mark.parametrize("style", STYLES)
def test_each_way_gives_the_same_member(monkeypatch, tmp_path, style):
    set_up(monkeypatch, tmp_path, STYLES[style])
    assert local.find().settings == SETTINGS


@pytest.mark.parametrize("style", STYLES)
def test_a_setting_is_changed_added_and_removed_where_the_others_are(monkeypatch, tmp_path, style):
    set_up(monkeypatch, tmp_path, STYLES[style])
    changes = {"name": "b", "quota-backend-bytes": "4096", "advertise-client-urls": None}
    changed = Definition().with_settings(changes).changed
    for path, text in changed.items():
        assert path.exists()
        path.write_text(text)
    assert Definition().settings == {"name": "b", "data-dir": "/data", "quota-backend-bytes": "4096"}
    assert Definition().with_settings(changes).changed == {}


@given(st.sampled_from(list(STYLES)), st.text("ab 1=#%$'\"\\é", min_size=1))
def test_a_value_reads_back_or_is_refused(tmp_path_factory, style, value):
    with pytest.MonkeyPatch.context() as patch:
        set_up(patch, tmp_path_factory.mktemp("unit"), STYLES[style])
        try:
            changed = Definition().with_settings({"name": value}).changed
        except Refused:
            assert not value.isalnum()
        else:
            assert Definition(changed).settings == {**SETTINGS, "name": value}


def test_a_config_file_keeps_its_comments_types_and_sections(monkeypatch, tmp_path):
    set_up(monkeypatch, tmp_path, STYLES["--config-file"])
    changes = {"name": "1", "snapshot-count": "5", "peer-cert-file": "/p", "cipher-suites": "a,b"}
    (text,) = Definition().with_settings(changes).changed.values()
    assert text.startswith("# ours\n")
    assert {key: value for key, value in load_yaml(text, "").items() if key not in YAML} == {
        "snapshot-count": 5,
        "peer-transport-security": {"cert-file": "/p"},
        "cipher-suites": ["a", "b"],
    }
    assert load_yaml(text, "")["name"] == "1"


def test_an_edit_that_would_change_another_setting_is_refused(monkeypatch, tmp_path):
    command = "Environment=N=a\nExecStart=/usr/bin/etcd --name=${N} --data-dir=/data/${N}"
    set_up(monkeypatch, tmp_path, {UNIT: command})
    with pytest.raises(Refused, match="name cannot be changed in the way that it is written"):
        Definition().with_settings({"name": "b"})


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({UNIT: "ExecStart=/usr/bin/etcd --name='a"}, "quote that is never closed"),
        ({**STYLES["--config-file"], "etcd.yml": "- a\n"}, "no configuration file of etcd"),
    ],
)
def test_what_cannot_be_read_is_named(monkeypatch, tmp_path, files, cause):
    set_up(monkeypatch, tmp_path, files)
    with pytest.raises(Refused, match=cause):
        local.find()


def test_a_packages_unit_alone_is_no_member(monkeypatch, tmp_path):
    set_up(monkeypatch, tmp_path, {**STYLES["Debian's package"], "default-etcd": "# ETCD_NAME=x\n"})
    assert local.find() is None


def test_a_journal_with_only_the_env_file_is_rolled_back_to(monkeypatch, tmp_path):
    files = {UNIT: "EnvironmentFile=@/etcd.env\nExecStart=/usr/bin/etcd", "etcd.env": f"{ENV}ETCD_BAD=1\n"}
    set_up(monkeypatch, tmp_path, files)
    monkeypatch.setattr(unit, "_JOURNAL", tmp_path / "journal")
    (tmp_path / "journal").write_text(json.dumps({"version": 1, "previous": ENV}))
    written = []

    def restart(files, timeout):
        written.append(files)
        if len(written) == 1:
            raise TimedOut("It does not start.")

    monkeypatch.setattr(unit, "_restart", restart)
    with pytest.raises(TimedOut, match="rolled back, and etcd is healthy"):
        unit.roll({"bad": "1"}, 1)
    assert written == [{}, {tmp_path / "etcd.env": ENV}]
