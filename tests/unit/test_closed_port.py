"""The instant in which an API server closes its port is noted once, however soon it exits."""

from __future__ import annotations

import syslog
from types import SimpleNamespace

import pytest

from plugins.module_utils._pods import gate
from plugins.module_utils._system import process


@pytest.mark.parametrize(
    ("looks", "notes"),
    [("open closed closed gone", 1), ("open open gone", 1), ("closed gone", 1), ("gone", 0)],
)
def test_the_closing_is_noted(monkeypatch, looks, notes):
    noted, states = [], iter(looks.split())

    def find(name):
        server = SimpleNamespace(identity="old", pid=0, argv=(), state=next(states))
        return [] if server.state == "gone" else [server]

    monkeypatch.setattr(process, "find", find)
    monkeypatch.setattr(gate, "_listens", lambda server: server.state == "open")
    monkeypatch.setattr(gate, "_DRAIN_SECONDS", 3600)
    monkeypatch.setattr(gate, "_is_overlooked", lambda *given: False)
    monkeypatch.setattr(gate.health, "kubelet_problem", str)
    monkeypatch.setattr(syslog, "syslog", noted.append)
    gate.Gate().await_exit("kube-apiserver", ["old"])
    assert len(noted) == notes
