"""Finding etcd's own tool, among the real ones."""

from __future__ import annotations

import json
from pathlib import Path

import pytest

from plugins.module_utils._install import binaries
from plugins.module_utils._kubelet import kubelet_settings
from plugins.module_utils._kubelet.manifest import Manifest
from plugins.module_utils._restore import etcdutl
from tests.integration import scaffold
from tests.lab import programs


@pytest.fixture(autouse=True)
def host(tmp_path, monkeypatch):
    scaffold.move_host_files(monkeypatch, tmp_path)


@pytest.mark.parametrize(
    ("member", "on_path", "chosen"),
    [
        ("3.5.16", "3.6.16", "3.5.16"),
        ("3.6.16", "3.5.30", "3.6.16"),
        ("3.4.23", "3.5.30", "3.5.30"),
        ("3.4.23", "3.6.16", None),
        ("3.4.23", "3.4.23", None),
    ],
)
def test_the_tool_must_suit_the_member_and_bump_the_revision(monkeypatch, member, on_path, chosen):
    home = programs.etcd(member)
    monkeypatch.setattr(binaries, "home", lambda name: home / name)
    monkeypatch.setenv("PATH", str(programs.etcd(on_path)), prepend=":")
    if chosen:
        with etcdutl.found() as tool:
            assert Path(tool) == programs.etcd(chosen) / "etcdutl"
    else:
        assert f"for etcd {member} that can bump" in etcdutl.problem()


def test_with_cri_o_only_the_layers_of_the_members_own_image_count(tmp_path, monkeypatch):
    records = {
        "images": [
            {"names": ["other:1"], "layer": "other"},
            {"names": ["example/etcd:3.5.30-0"], "layer": "top"},
        ],
        "layers": [{"id": "other"}, {"id": "base"}, {"id": "top", "parent": "base"}],
    }
    for kind, content in records.items():
        (tmp_path / f"overlay-{kind}").mkdir()
        (tmp_path / f"overlay-{kind}/{kind}.json").write_text(json.dumps(content))
    places = {layer: tmp_path / f"overlay/{layer}/diff/usr/local/bin" for layer in ("other", "base")}
    for place in places.values():
        place.parent.mkdir(parents=True)
        place.symlink_to(programs.etcd("3.5.30"))
    pod = Manifest("etcd", {"spec": {"containers": [{"name": "etcd", "image": "example/etcd:3.5.30-0"}]}})
    monkeypatch.setattr(Manifest, "configured", lambda component: pod)
    monkeypatch.setattr(kubelet_settings, "runtime_endpoint", lambda: "unix:///var/run/crio/crio.sock")
    monkeypatch.setattr(etcdutl, "_CRIO", tmp_path)
    with etcdutl.found() as tool:
        assert Path(tool) == places["base"] / "etcdutl"
    places["base"].unlink()
    assert "the member's image" in etcdutl.problem()
