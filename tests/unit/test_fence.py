"""When the rule that closes an API server's port is made, and that it goes again."""

from __future__ import annotations

import os
import signal
import subprocess
from pathlib import Path

import pytest

from plugins.module_utils._pods import port_block
from plugins.module_utils._system import firewall, keeper


@pytest.fixture
def calls(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """An iptables that only notes whether it was told to insert or to delete."""
    program = tmp_path / "iptables"
    program.write_text('#!/bin/sh\nprintf "%s " "$3" >> "$0.calls"\n')
    program.chmod(0o755)
    monkeypatch.setattr(firewall, "find_program", lambda name: str(program))
    (tmp_path / "iptables.calls").touch()
    return tmp_path / "iptables.calls"


@pytest.mark.parametrize("address", ["127.0.0.1", "127.0.0.9"], ids=["its own", "behind NAT"])
def test_a_starting_server_is_shut_in(calls: Path, address: str) -> None:
    with port_block.while_starting({"advertise-address": [address]}):
        pass
    assert calls.read_text() == "-I -D "


def test_the_rule_goes_if_its_maker_dies_while_it_is_being_made(calls: Path) -> None:
    unread, written = os.pipe()
    os.close(unread)
    subprocess.run(_keeper_of(calls), stdin=subprocess.DEVNULL, stdout=written, timeout=30)
    os.close(written)
    assert calls.read_text() == "-I -D "


def test_the_rule_goes_if_its_keeper_gets_sigterm(calls: Path) -> None:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(_keeper_of(calls), start_new_session=True, **pipes) as keeper:
        keeper.stdout.readline()
        os.killpg(keeper.pid, signal.SIGTERM)
    assert calls.read_text() == "-I -D "


def _keeper_of(calls: Path) -> list[str]:
    program = [str(calls.with_suffix("")), "-w", "2"]
    return ["/bin/sh", "-c", keeper.script([*program, "-I"], [*program, "-D"], 5)]
