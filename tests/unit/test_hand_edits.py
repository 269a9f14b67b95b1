"""A file that a person has edited gives what the clean one does, or a message that names the cause."""

import copy
import json
import os

import pytest
import yaml
from hypothesis import given, strategies as st

from plugins.module_utils._contract.errors import Refused
from plugins.module_utils._contract.yaml import dump_yaml, load_yaml
from plugins.module_utils._etcd import definition, local
from plugins.module_utils._kubelet.manifest import Manifest
from plugins.module_utils._system.files import MAX_FILE_BYTES, read_record, read_text
from tests.fuzz import fuzz, pieced

MANIFEST = """\
apiVersion: v1
kind: Pod
metadata:
  name: etcd
spec:
  containers:
  - name: etcd
    image: registry.k8s.io/etcd:3.5.21-0
    command:
    - etcd
    - --data-dir=/data
    - --name=cp1
    env:
    - {name: ETCD_LOG_LEVEL, value: info}
    ports:
    - {name: probe, containerPort: 2381}
    livenessProbe:
      httpGet: {host: 127.0.0.1, port: probe, path: /livez}
    volumeMounts:
    - {name: data, mountPath: /data}
  volumes:
  - name: data
    hostPath: {path: /var/lib/etcd, type: DirectoryOrCreate}
"""
POD = yaml.safe_load(MANIFEST)
NAME = "    - --name=cp1\n"
ENV = "ETCD_DATA_DIR=/var/lib/etcd\nETCD_NAME=cp1\nETCD_LOG_LEVEL=info\n"

ANY_FILE = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "comments": lambda text: text.replace("\n", "\n# it's: --name=old, é\n\n"),
    "blanks at the ends": lambda text: text.replace("\n", "  \n"),
    "no last newline": str.rstrip,
}
MANIFESTS = {
    **{name: change(MANIFEST) for name, change in ANY_FILE.items()},
    "JSON": json.dumps({**POD, "status": {"message": "\U0001f600"}}, indent="\t"),
    "document markers": f"---\n{MANIFEST}---\n",
    "quotes": MANIFEST.replace(NAME, '    - "--name=cp1"  # why\n'),
    "two items": MANIFEST.replace(NAME, "    - --name\n    - cp1\n"),
    "args": MANIFEST.replace(NAME, f"    args:\n{NAME}"),
    "value alone in args": MANIFEST.replace(NAME, "    - --name\n    args: [cp1]\n"),
    "repeated": MANIFEST.replace(NAME, f"    - --name=old\n{NAME}"),
    "repeated in args": MANIFEST.replace(NAME, f"    - --name=old\n    args:\n{NAME}"),
    "sidecar": MANIFEST.replace("containers:\n", "containers:\n  - {name: a, command: [sh, --name=a]}\n"),
    "emptied keys": MANIFEST.replace("  name: etcd\n", "", 1).replace(NAME, f"{NAME}    args:\n"),
    "variable without a value": MANIFEST.replace("    env:\n", "    env:\n    - {name: ETCD_A, value: }\n"),
}
ENV_FILES = {
    **{name: change(ENV) for name, change in ANY_FILE.items()},
    "quotes": ENV.replace("cp1", '"cp1"').replace("info", "'info'"),
    "export": ENV + "export ETCD_NAME=ignored\nexport ETCD_DEBUG=true\n",
    "blanks": ENV.replace("=", " = ").replace("ETCD_", "\tETCD_"),
    "repeated": "ETCD_NAME=old\n" + ENV,
    "continued": ENV.replace("/lib", "\\\n/lib"),
}
SETTINGS = {"data-dir": "/data", "name": "cp1", "log-level": "info"}


def member(directory, name, content):
    (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("plugins.module_utils._kubelet.manifest.MANIFEST_DIR", directory)
        patch.setattr(definition, "ENV_FILE", directory / "etcd.env")
        return local.find()


@pytest.mark.parametrize("edit", MANIFESTS)
def test_a_manifest_is_read_and_changed_like_the_clean_one(tmp_path, edit):
    found = member(tmp_path, "etcd.yaml", MANIFESTS[edit])
    assert (found.settings, str(found.data_dir)) == (SETTINGS, "/var/lib/etcd")
    manifest = Manifest.read("etcd", tmp_path / "etcd.yaml")
    manifest.set_flags({"name": "cp2", "new": "1"})
    manifest.annotate("a", "b")
    written = Manifest.parse("etcd", manifest.text())
    assert written.argv == ["etcd", "--data-dir=/data", "--name=cp2", "--new=1"]
    assert written.annotations == {"a": "b"}


@pytest.mark.parametrize("edit", ENV_FILES)
def test_an_env_file_is_read_like_the_clean_one(tmp_path, edit):
    assert member(tmp_path, "etcd.env", ENV_FILES[edit]).settings == {**SETTINGS, "data-dir": "/var/lib/etcd"}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("--name=cp1", "--name secret", "--name has a space behind it"),
        ("--name=cp1", "--name=a: secret", "command[2] must be text, in quotes"),
        ("--name=cp1", "1.30", "command[2] must be text, in quotes"),
        ("    - etcd\n", "    - /bin/sh\n    - -c\n", "a shell hides its flags"),
        ("    env:\n", "    args: --secret\n    env:\n", "args must be a list"),
        ("    - etcd\n", "\t- etcd\n", "near line 10"),
        ("port: probe", "port: secret", "livenessProbe.httpGet.port must be a number, or the name"),
        ("{path: /var/lib/etcd,", "{", "spec.volumes[0].hostPath.path is missing"),
        ("mountPath", "mountpath", "volumeMounts[0].mountPath is missing"),
        ("spec:", "---\nspec:", "several YAML documents"),
        ("kind: Pod", "kind: !!int secret", "not one valid YAML document"),
    ],
)
def test_a_mistake_in_a_manifest_is_named(tmp_path, old, new, cause):
    with pytest.raises(Refused) as refusal:
        member(tmp_path, "etcd.yaml", MANIFEST.replace(old, new))
    message = str(refusal.value).replace(str(tmp_path), "")
    assert "/etcd.yaml" in message and cause in message and "secret" not in message


def test_flags_are_not_dropped_for_want_of_a_command():
    manifest = Manifest("etcd", {"spec": {"containers": [{"name": "etcd"}]}})
    with pytest.raises(Refused, match="no command"):
        manifest.set_flags({"name": "cp2"})


@pytest.mark.parametrize(("name", "text"), [("etcd.yaml", MANIFEST), ("etcd.env", ENV)], ids=["pod", "env"])
@pytest.mark.parametrize(("encoding", "line"), [("utf-16", 1), ("utf-16-le", 1), ("latin-1", 2)])
def test_another_encoding_is_named(tmp_path, name, text, encoding, line):
    with pytest.raises(Refused, match=f"{name} is not UTF-8 text, in line {line}"):
        member(tmp_path, name, text.replace("\n", "\n# é\n" if line > 1 else "\n").encode(encoding))


def test_an_open_quote_in_an_env_file_is_named(tmp_path):
    with pytest.raises(Refused, match=r"etcd\.env has a quote in line 2"):
        member(tmp_path, "etcd.env", ENV.replace("cp1", '"cp1'))


def test_a_file_is_read_up_to_the_limit(tmp_path):
    path = tmp_path / "file"
    path.write_text("#" * MAX_FILE_BYTES)
    assert len(read_text(path)) == MAX_FILE_BYTES
    os.truncate(path, 1 << 40)
    with pytest.raises(Refused, match="larger than 8 MiB"):
        read_text(path)


def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(Refused, match="no regular file"):
        read_text(tmp_path / "pipe")


@pytest.mark.parametrize("text", ["", "[]", "{}", "[" * 9999], ids=len)
def test_a_damaged_record_is_refused(tmp_path, text):
    (tmp_path / "record").write_text(text)
    with pytest.raises(Refused, match="is damaged"):
        read_record(tmp_path / "record", 1)


@pytest.mark.parametrize(
    "text",
    [
        "[" * 101 + "]" * 101,
        "- a\n" * 100_000,
        "&a [*a]",
        "- &a0 [x]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
    ],
    ids=["deep", "long", "circular", "doubling"],
)
def test_yaml_without_measure_is_refused(text):
    with pytest.raises(Refused, match="more than 100,000 values or 100 levels"):
        load_yaml(text, "file")


def test_nesting_that_would_crash_libyaml_is_refused():
    with pytest.raises(Refused):
        load_yaml("- " * 1_000_000, "file")


def test_anchors_and_merges_are_read():
    assert load_yaml("a: &a {x: 1}\nb: {<<: *a, z: *a}", "file") == {
        "a": {"x": 1},
        "b": {"x": 1, "z": {"x": 1}},
    }


@pytest.mark.parametrize("text", ["2024-01-01T00:00:00Z", "2024-13-45", "1:30", "1:30.5", "="])
def test_what_is_text_to_kubernetes_stays_text(text):
    assert dump_yaml(load_yaml(f"a: {text}", "file")) == f"a: '{text}'\n"


@pytest.mark.parametrize("text", ["y", "N", "1e3", "08", "0o17", "0X1F", "-.5", "1.5e3"])
def test_text_that_kubernetes_would_take_for_something_else_keeps_its_quotes(text):
    assert dump_yaml(load_yaml(f"a: '{text}'", "file")) == f"a: '{text}'\n"


def test_a_letter_without_quotes_is_a_boolean():
    assert load_yaml("[y, N]", "file") == [True, False]


SCALARS = st.none() | st.booleans() | st.integers() | pieced(*"y01e.:-_= #\n'é", most=5)
DOCUMENTS = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["name", "path", "port", "n"]), inner, max_size=2)
    ),
    max_leaves=3,
)


@fuzz
@given(DOCUMENTS)
def test_a_document_reads_back_from_yaml_and_from_json(document):
    assert load_yaml(dump_yaml(document), "file") == document == yaml.safe_load(dump_yaml(document))
    assert load_yaml(json.dumps(document, indent="\t"), "file") == document


TAGS = [f"!!{kind} " for kind in ("int", "float", "bool", "timestamp", "binary", "set", "map")]


@fuzz
@given(pieced(*TAGS, *'a1[]{},"\n\t\0', ": ", "- ", "? ", "&a ", "*a ", "<<: ", "0x_", "\\ud800", "---\n"))
def test_any_text_is_refused_or_gives_what_json_can_carry(text):
    try:
        document = load_yaml(text, "file")
    except Refused as refusal:
        assert str(refusal).startswith("file ")
    else:
        assert load_yaml(dump_yaml(document), "file") == document
        assert json.dumps(document)


def places(value, path=()):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield (*path, key)
        yield from places(value[key], (*path, key))


@fuzz
@given(st.sampled_from(list(places(POD))), DOCUMENTS)
def test_a_pod_with_anything_anywhere_is_refused_or_can_be_read_and_changed(place, value):
    pod = parent = copy.deepcopy(POD)
    for key in place[:-1]:
        parent = parent[key]
    parent[place[-1]] = value
    mount = {"name": "new", "hostPath": "/a", "mountPath": "/b", "readOnly": True, "pathType": ""}
    try:
        manifest = Manifest("etcd", pod)
        manifest.set_flags({"name": "cp2"})
    except Refused as refusal:
        assert str(refusal).endswith(("Repair it.", "Give it one."))
        return
    manifest.set_mounts({"new": mount})
    manifest.annotate("a", "b")
    written = Manifest.parse("etcd", manifest.text())
    assert (written.flag("name"), written.host_path("/b/c"), written.annotations["a"]) == ("cp2", "/a/c", "b")
    assert all(isinstance(probe["port"], int) for probe in written.probes)
