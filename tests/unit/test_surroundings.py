"""Reading what other tools have put on a host, from real files."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest
import yaml

from plugins.module_utils._kubespray import proxy_lists, surroundings
from plugins.module_utils._observe import observer
from plugins.module_utils._system import units

NGINX = """
stream {
  upstream other { server 10.9.9.9:53; }
  upstream api {
    least_conn;
    server 10.0.0.1:6443 max_fails=2;
    server [fd00::2]:6443;  server CP3.example.org:6443;
    # server 10.0.0.4:6443;
    server 10.0.0.5:6443 down;
  }
  server { listen 16443; proxy_pass other; }
  server {
    listen 127.0.0.1:6443;
    proxy_pass api;
  }
}
http { server { listen 8081; location /healthz { return 200; } } }
"""
HAPROXY = """
frontend other
  bind *:16443
  default_backend other
backend other
  server x 10.9.9.9:53

frontend api
  bind 127.0.0.1:6443
  default_backend servers

backend servers
  default-server inter 15s
  server a 10.0.0.1:6443 check
  server b [fd00::2]:6443
  server c cp3.example.org:6443
# server d 10.0.0.4:6443
  server e 10.0.0.5:6443 disabled
"""
SERVERS = ["10.0.0.1", "cp3.example.org", "fd00::2"]


def write(path: Path, text: str = "") -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture(autouse=True)
def _own_units(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(units, "_DIRECTORIES", (tmp_path / "systemd",))


def seen(etc: Path, server: str = "https://localhost:6443") -> dict[str, Any]:
    return asdict(surroundings.describe({"kubelet.conf": server}, etc))


def test_a_plain_host_has_nothing(tmp_path: Path) -> None:
    assert not any(seen(tmp_path).values())


@pytest.mark.parametrize(
    ("name", "text", "servers"),
    [
        ("nginx/nginx.conf", NGINX, SERVERS),
        ("nginx/nginx.conf", "stream { server { listen 6443; proxy_pass 10.0.0.1:6443; } }", ["10.0.0.1"]),
        ("haproxy/haproxy.cfg", HAPROXY.replace("\n", "\r\n"), SERVERS),
        ("haproxy/haproxy.cfg", "listen api\n bind :80,:6443\n server a 10.0.0.1:6443\n", ["10.0.0.1"]),
    ],
)
def test_the_list_behind_the_kubelets_port(tmp_path: Path, name: str, text: str, servers: list[str]) -> None:
    path = write(tmp_path / name, text)
    assert seen(tmp_path)["proxy"] == {"path": str(path), "servers": servers, "editable": False}
    assert seen(tmp_path, "https://127.0.0.1:443")["proxy"] is None
    assert seen(tmp_path, "https://lb.example.org:6443")["proxy"] is None
    write(tmp_path / "kubernetes/manifests/kube-apiserver.yaml")
    assert seen(tmp_path)["proxy"] is None


def test_a_static_pods_file_wins_over_one_that_was_left_behind(tmp_path: Path) -> None:
    write(tmp_path / "nginx/nginx.conf", NGINX)
    path = write(tmp_path / "elsewhere/haproxy.cfg", HAPROXY)
    container = {"name": "haproxy", "volumeMounts": [{"name": "v", "mountPath": "/usr/local/etc/haproxy/"}]}
    spec = {"containers": [container], "volumes": [{"name": "v", "hostPath": {"path": str(path.parent)}}]}
    write(tmp_path / "kubernetes/manifests/haproxy.yml", yaml.safe_dump({"kind": "Pod", "spec": spec}))
    assert seen(tmp_path)["proxy"] == {"path": str(path), "servers": SERVERS, "editable": True}


@pytest.mark.parametrize(
    ("program", "text", "old", "new"),
    [
        ("nginx", NGINX, "    server 10.0.0.1:6443 max_fails=2;\n", "    server [fd00::7]:6443;\n"),
        ("haproxy", HAPROXY, "  server a 10.0.0.1:6443 check\n", "  server cp_7 [fd00::7]:6443\n"),
    ],
)
def test_a_rewritten_list_differs_by_those_lines_alone(program: str, text: str, old: str, new: str) -> None:
    rewritten = proxy_lists.rewrite(program, text, 6443, {"cp 7": "fd00::7", "b": "fd00::2"}, ["10.0.0.1"])
    assert new in rewritten and rewritten.replace(new, "") == text.replace(old, "")
    assert proxy_lists.rewrite(program, rewritten, 6443, {"cp 7": "fd00::7"}, ["10.0.0.1"]) == rewritten


@pytest.mark.parametrize(
    ("program", "before", "after"),
    [
        (
            "nginx",
            "upstream a { server x:1 weight=2; } server { listen 6443; proxy_pass a; }",
            "upstream a { \nserver y:1 weight=2; } server { listen 6443; proxy_pass a; }",
        ),
        (
            "haproxy",
            "listen a\n bind :6443\n server x x:1 check # old",
            "listen a\n bind :6443\n  # old\n server y y:1 check",
        ),
    ],
)
def test_the_last_entry_hands_its_port_and_options_on(program: str, before: str, after: str) -> None:
    assert proxy_lists.rewrite(program, before, 6443, {"y": "y"}, ["x"]) == after


def test_a_packages_drop_in_is_masked_and_ours_moved_aside(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    local, packaged = tmp_path / "systemd", tmp_path / "lib"
    monkeypatch.setattr(units, "_LOCAL", local)
    monkeypatch.setattr(units, "_DIRECTORIES", (local, packaged))
    monkeypatch.setattr(units, "reload", lambda: None)
    for directory in (local, packaged):
        write(directory / "kubelet.service.d/10-kubeadm.conf", units.KUBEADM_DROP_IN)
    units.replace_kubelet("theirs")
    assert units.text_of("kubelet") == "theirs"
    assert len(list(local.glob("*/10-kubeadm.conf.quorate-aside-*"))) == 1


@pytest.mark.parametrize(
    "text", ["\0", "bind\nserver", "listen\nbind :6443\nserver\ndefault_backend", "server {"]
)
def test_a_file_that_makes_no_sense_is_no_error(tmp_path: Path, text: str) -> None:
    for name in (
        "nginx/nginx.conf",
        "haproxy/haproxy.cfg",
        "kubernetes/manifests/haproxy.yml",
        "etcd-events.env",
        "kubernetes/kubeadm-config.yaml",
    ):
        write(tmp_path / name, text)
    assert not any(seen(tmp_path).values())


@pytest.mark.parametrize(
    ("lines", "admitted"),
    [
        ("IPAddressDeny=any\nIPAddressAllow=localhost \\\n 10.0.0.0/24", ["localhost", "10.0.0.0/24"]),
        ("IPAddressDeny=any\nIPAddressAllow=10.0.0.1\nIPAddressAllow=\nIPAddressAllow=::1", ["::1"]),
        ("IPAddressDeny=any\nIPAddressAllow=localhost\nIPAddressDeny=", []),
        ("# IPAddressDeny=any\nIPAddressAllow=localhost", []),
    ],
)
def test_whom_a_hardened_kubelet_admits(tmp_path: Path, lines: str, admitted: list[str]) -> None:
    write(tmp_path / "systemd/kubelet.service", f"[Service]\n{lines}\n")
    assert seen(tmp_path)["kubelet_admits"] == admitted


def test_kubesprays_kubelet(tmp_path: Path) -> None:
    write(tmp_path / "kubernetes/kubelet.env")
    write(tmp_path / "systemd/kubelet.service", "[Service]\nEnvironmentFile=-/etc/kubernetes/kubelet.env\n")
    assert [key for key, found in seen(tmp_path).items() if found] == [
        "kubespray_kubelet",
        "has_kubelet_env",
    ]
    write(tmp_path / "systemd/kubelet.service.d/10-kubeadm.conf", units.KUBEADM_DROP_IN)
    assert not seen(tmp_path)["kubespray_kubelet"]


@pytest.mark.parametrize(
    ("python", "package"),
    [("/usr/bin/python3", "python3-pyyaml"), ("/usr/bin/python3.99", "python3.99dist(pyyaml)")],
)
def test_pyyaml_is_asked_for_the_python_that_runs(
    python: str, package: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(observer, "sys", SimpleNamespace(executable=python, version_info=(3, 99, 0)))
    monkeypatch.setattr(observer, "find_program", lambda name: None)
    monkeypatch.setattr(observer._yaml, "HAS_YAML", False)
    assert observer._missing_packages() == [package]
