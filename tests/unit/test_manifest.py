"""Edits of command lines and manifests change what was asked for, and keep all else."""

from __future__ import annotations

import copy
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from plugins.module_utils._contract import flags as _flags
from plugins.module_utils._contract.errors import Refused
from plugins.module_utils._contract.names import APISERVER
from plugins.module_utils._kubelet import comments
from plugins.module_utils._kubelet.manifest import Manifest, keep_if_commented
from plugins.module_utils._system import files as _files
from tests.fuzz import fuzz

TEXT = """
metadata: {name: kube-apiserver, annotations: {theirs: kept}}
spec:
  containers:
  - {name: sidecar, image: proxy, command: [proxy, --v=9]}
  - name: kube-apiserver
    image: registry:5000/kube-apiserver:v1.33.4@sha256:0a
    command: [kube-apiserver, "--etcd-servers=https://a,https://b", --v, 2, --profiling]
    args: [--tls-cert-file=/pki/own/a.crt]
    ports: [{name: probe-port, containerPort: 6443}]
    livenessProbe: {httpGet: {host: 10.0.0.1, port: probe-port, path: /livez, scheme: HTTPS}}
    volumeMounts:
    - {name: pki, mountPath: /pki, readOnly: true}
    - {name: own, mountPath: /pki/own}
    - {name: tmp, mountPath: /tmp}
  volumes:
  - {name: pki, hostPath: {path: /etc/pki, type: Directory}}
  - {name: own, hostPath: {path: /srv/own/}}
  - {name: tmp, emptyDir: {}}
"""
NAMES = st.sampled_from(["a", "b", "c", "a-b"])
VALUES = st.text("x=,- ", max_size=3)


@pytest.fixture
def manifest() -> Manifest:
    return Manifest.parse(APISERVER, TEXT)


def test_every_spelling_of_a_flag_is_read() -> None:
    argv = ["etcd", "--a=1=2", "-b", "2", "--c", "--a=", "--d"]
    assert _flags.parse(argv) == {"a": ["1=2", ""], "b": ["2"], "c": ["true"], "d": ["true"]}


@given(st.lists(st.tuples(NAMES, VALUES)), st.dictionaries(NAMES, st.lists(VALUES, max_size=2)))
def test_an_edit_takes_effect_once_and_keeps_the_rest_in_order(
    pairs: list[tuple[str, str]], changes: dict[str, list[str]]
) -> None:
    def others(argv: list[str]) -> list[str]:
        return [item for item in argv if item[2:].partition("=")[0] not in changes]

    before = ["etcd", *(f"--{name}={value}" for name, value in pairs)]
    after = _flags.edit(before, changes)
    assert {name: _flags.parse(after).get(name, []) for name in changes} == changes
    assert others(after) == others(before)
    assert _flags.edit(after, changes) == after


def test_order_means_nothing_only_in_etcd_servers() -> None:
    flags = {"etcd-servers": ["a,b"], "authorization-mode": ["Node,RBAC"]}
    changes = {"etcd-servers": "b, a", "authorization-mode": "RBAC,Node"}
    assert _flags.differences(flags, changes) == {"authorization-mode": ["RBAC,Node"]}


def test_what_is_in_effect_already_changes_nothing(manifest: Manifest) -> None:
    manifest.set_flags({"etcd-servers": "https://b,https://a", "v": "2", "profiling": "true", "absent": None})
    assert manifest.pod == Manifest.parse(APISERVER, TEXT).pod


def test_a_flag_is_changed_where_it_stands_and_nothing_else_is(manifest: Manifest) -> None:
    expected = copy.deepcopy(manifest.pod)
    expected["spec"]["containers"][1]["command"][2:] = ["--v=4"]
    expected["spec"]["containers"][1]["args"] += ["--new=a", "--new=b"]
    manifest.set_flags({"v": "4", "profiling": None, "new": ["a", "b"]})
    assert Manifest.parse(APISERVER, manifest.text()).pod == expected


def test_a_mount_comes_and_goes_without_a_trace(manifest: Manifest) -> None:
    before = manifest.copy()
    mount = {"name": "audit", "hostPath": "/a", "mountPath": "/b", "readOnly": True, "pathType": "File"}
    manifest.set_mounts({"audit": mount})
    assert manifest.mounts == [*before.mounts, mount]
    manifest.set_mounts({"audit": None})
    assert manifest.pod == before.pod


def test_the_innermost_mount_says_where_a_file_is(manifest: Manifest) -> None:
    assert manifest.file_of("tls-cert-file") == "/srv/own/a.crt"
    assert list(map(manifest.host_path, ["/pki/ca.crt", "/pkix", "/tmp/a"])) == [
        "/etc/pki/ca.crt",
        None,
        None,
    ]


def test_image_and_probes_are_read(manifest: Manifest) -> None:
    assert (manifest.repository, manifest.tag) == ("registry:5000/kube-apiserver", "v1.33.4")
    assert manifest.probes == [{"host": "10.0.0.1", "port": 6443, "path": "/livez", "secure": True}]


@pytest.mark.parametrize("text", ["", "a: [secret", "spec: {containers: [{name: a}, {name: secret}]}"])
def test_what_is_no_manifest_is_refused_without_being_quoted(text: str) -> None:
    with pytest.raises(Refused, match="Repair it") as refusal:
        Manifest.parse(APISERVER, text)
    assert "secret" not in str(refusal.value)


COMMENTED = """\
# Edited by hand, é.
metadata:
  annotations:
    note: 'no # comment'  # but this is
spec:
  containers:
  - command:  # sorted
    - kube-apiserver
    # Until the audit is over.
    - --v=4  # was 2
    - --profiling=false
    # - --old=1
    image: kube-apiserver:v1.33.4  # pinned
    name: kube-apiserver
    volumeMounts:
    # For the webhook.
    - mountPath: /a
      name: a
  volumes:
  - hostPath:
      path: /a  # on the big disk
    name: a
# The end.
"""


@pytest.fixture
def file(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setattr(_files, "STATE_DIR", tmp_path)
    (tmp_path / "pod.yaml").write_text(COMMENTED)
    return tmp_path / "pod.yaml"


def copies(file: Path) -> list[str]:
    return [each.read_text() for each in file.parent.glob("replaced/*")]


def test_comments_stay_with_their_entries_through_every_kind_of_change(file: Path) -> None:
    manifest = Manifest.read(APISERVER, file).copy()
    manifest.set_flags({"v": "2", "profiling": None})
    manifest.set_mounts({"a": {"hostPath": "/b", "mountPath": "/a", "readOnly": False, "pathType": ""}})
    manifest.container["image"] = "kube-apiserver:v1.34.1"
    manifest.annotate("b", "c")
    manifest.write(file)
    assert file.read_text() == (
        COMMENTED.replace("--v=4", "--v=2")
        .replace("    - --profiling=false\n", "")
        .replace("path: /a", "path: /b")
        .replace("1.33.4", "1.34.1")
        .replace("this is\n", "this is\n    b: c\n")
    )
    assert copies(file) == []


def test_a_comment_outlives_its_entry_and_the_file_is_copied(file: Path) -> None:
    manifest = Manifest.read(APISERVER, file)
    manifest.set_flags({"v": None})
    manifest.write(file)
    assert "    # Until the audit is over.\n    # was 2\n    - --profiling=false\n" in file.read_text()
    assert copies(file) == [COMMENTED]


def test_a_file_is_copied_before_a_manifest_from_elsewhere_replaces_its_comments(
    file: Path, manifest: Manifest
) -> None:
    manifest.write(file)
    manifest.write(file)
    assert copies(file) == [COMMENTED]


def test_only_a_commented_file_is_copied_for_kubeadm(file: Path) -> None:
    keep_if_commented(file)
    file.write_text(TEXT + "note: 'no # comment'")
    keep_if_commented(file)
    assert copies(file) == [COMMENTED]


ODD = (
    TEXT
    + """\
base: &base {a: "x # y", b: [1,
   2]}
again: *base
merged:
  <<: *base
script: |
  # part of the script
  true
long: "one\\ntwo\\Lthree"
empty:
"""
)


@fuzz
@given(st.data(), st.dictionaries(st.sampled_from(["v", "profiling", "new"]), st.none() | st.text("a#\n ")))
def test_wherever_comments_stand_they_are_kept_and_change_no_value(
    data: st.DataObject, changes: dict[str, str | None]
) -> None:
    lines, said = ODD.splitlines(), []
    free = [n for n, line in enumerate(lines) if line not in ("  # part of the script", "  true")]
    for number in data.draw(st.sets(st.sampled_from(free))):
        said.append(f"# é{number}: 'x")
        form = data.draw(st.sampled_from(["{0}  {1}", "{1}\n{0}"]))
        lines[number] = form.format(lines[number], said[-1])
    manifest = Manifest.parse(APISERVER, "\n".join(lines))
    manifest.set_flags(changes)
    text, _in_place = comments.carry_over("\n".join(lines), manifest.text())
    assert Manifest.parse(APISERVER, text).pod == manifest.pod
    assert sorted(each.text for each in comments.find(text)) == sorted(said)


def test_a_journal_knows_a_manifest_whatever_its_comments() -> None:
    """A resumed restart compares this text with what the journal has stored."""
    assert Manifest.parse(APISERVER, f"# A note.\n{TEXT}").text() == Manifest.parse(APISERVER, TEXT).text()
