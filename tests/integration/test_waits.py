"""The real loop over SSH with stock settings: every task ends, and the lock lasts as long as the run."""

import fcntl
import json
import os
import re
import time
from pathlib import Path

import pytest

from plugins.module_utils._contract import operations as ops
from plugins.module_utils._contract.errors import Refused
from plugins.module_utils._system import lock as _lock
from plugins.plugin_utils._engine.tasks import in_order, of_sequence
from plugins.plugin_utils._plan import flows
from tests.integration.ssh_host import temporary_host
from tests.lab.shell import wait_until

# Far below any limit on a task that these tests leave as it is.
PATIENCE = 240
LOCK = {"run": "first", "owner": "the first run", "ttl": 6}


@pytest.fixture
def host():
    with temporary_host() as found:
        yield found


def call(operation):
    return of_sequence([flows.Call("cp1", operation)], lambda host: None)[0]


def hook(host, *tasks):
    (host.directory / "hook.yml").write_text(json.dumps(tasks))
    return call(flows.Hook(str(host.directory / "hook.yml"), {}))


def loop(*calls, **changes):
    """A run whose first turn has these calls."""
    role = {"name": "quorate.controlplane.quorate"}
    turn = in_order({"cp1": calls}) if calls else {}
    tasks = [
        {"import_role": {**role, "tasks_from": "begin"}, "vars": {"__quorate_goal": "health"}},
        {
            "set_fact": {"__quorate": "{{ __quorate | combine(changes) }}"},
            "vars": {"changes": turn | changes},
        },
        {"import_role": {**role, "tasks_from": "turns"}},
    ]
    return {"hosts": "cp1", "gather_facts": False, "tasks": tasks}


@pytest.fixture
def is_blocked(host):
    """Whoever asks for the host's lock waits for ever. This says whether somebody does."""
    host.lock.parent.mkdir(exist_ok=True)
    with host.lock.with_name("guard").open("w") as guard:
        fcntl.flock(guard, fcntl.LOCK_EX)
        waiter = rf"-> FLOCK .*:{os.fstat(guard.fileno()).st_ino} "
        yield lambda: re.search(waiter, Path("/proc/locks").read_text())


def blocked_call():
    return call(ops.ReleaseLock("first"))


@pytest.mark.parametrize("kind", ["private call", "public module"])
def test_a_host_that_dies_in_a_step_ends_the_run(host, is_blocked, kind):
    """An earlier play has left a shared connection, which asks for no keepalives."""
    step = blocked_call() if kind == "private call" else call(flows.RemoveMember("1"))
    earlier = {"hosts": "cp1", "gather_facts": False, "tasks": [{"ping": {}}]}
    play = host.play([earlier, loop(step)])
    wait_until("the step to begin", is_blocked, PATIENCE)
    host.die()
    assert play.wait(PATIENCE) != 0 and "UNREACHABLE" in host.output, host.output


@pytest.mark.parametrize("where", ["option", "environment", "ansible.cfg"])
def test_the_users_own_ssh_arguments_hold(host, where):
    (host.directory / "own.cfg").write_text(f"[ssh_connection]\nssh_args = {host.ssh_args}\n")
    options = [f"--ssh-common-args={host.ssh_args}"] if where == "option" else []
    environment = {
        "environment": {"ANSIBLE_SSH_COMMON_ARGS": host.ssh_args},
        "ansible.cfg": {"ANSIBLE_CONFIG": str(host.directory / "own.cfg")},
    }.get(where, {})
    take = {"quorate.controlplane._call": {"operation": call(ops.TakeLock(**LOCK))["calls"][0]["operation"]}}
    play = host.play([{"hosts": "cp1", "gather_facts": False, "tasks": [take]}], *options, **environment)
    assert play.wait(PATIENCE) == 0 and host.lock.exists(), host.output


def test_files_travel_over_a_connection_with_keepalives(host):
    there, back = host.directory / "there", host.directory / "back"
    tasks = [
        {"quorate.controlplane._copy": {"src": "user.pub", "dest": str(there)}},
        {"quorate.controlplane._fetch": {"src": str(there), "dest": str(back), "flat": True}},
    ]
    plays = [{"hosts": "cp1", "gather_facts": False, "tasks": tasks}]
    assert host.play(plays, "-vvv", f"--ssh-common-args={host.ssh_args}").wait(PATIENCE) == 0, host.output
    assert back.read_text() == (host.directory / "user.pub").read_text()
    commands = [line for line in host.output.splitlines() if "SSH: EXEC" in line]
    assert commands and all("ServerAliveInterval" in line for line in commands)


def test_packages_are_managed_over_a_connection_with_keepalives(host):
    task = {"quorate.controlplane._package": {"name": ["bash"], "state": "present"}}
    plays = [{"hosts": "cp1", "gather_facts": False, "tasks": [task]}]
    play = host.play(plays, "-vvv", "--check", f"--ssh-common-args={host.ssh_args}")
    assert play.wait(PATIENCE) == 0, host.output
    commands = [line for line in host.output.splitlines() if "SSH: EXEC" in line]
    assert commands and all("ServerAliveInterval" in line for line in commands)


@pytest.mark.usefixtures("is_blocked")
def test_a_call_that_hangs_on_a_live_host_ends_there(host):
    play = host.play([loop(blocked_call(), call_limit=48, observe={"cp1": []})])
    assert play.wait(PATIENCE) != 0
    assert "The work did not end within 42 s" in host.output.partition("Refused.")[2], host.output


def test_a_hook_that_hangs_ends(host):
    waiting = {"wait_for": {"path": str(host.directory / "never"), "timeout": 2 * PATIENCE}}
    play = host.play([loop(hook(host, waiting), call_limit=5, observe={"cp1": []})])
    wait_until("the run to end", lambda: play.poll() is not None, PATIENCE)
    (host.directory / "never").touch()
    assert "Timed out after 5 second" in host.output.partition("Refused.")[2], host.output


def test_a_task_makes_no_further_call_after_one_that_failed(host):
    both = call(ops.AwaitServing(1, 0))
    both |= {"calls": both["calls"] + call(ops.TakeLock(**LOCK))["calls"], "indexes": [0, 1]}
    play = host.play([loop(both, observe={"cp1": []})], f"--ssh-common-args={host.ssh_args}")
    assert play.wait(PATIENCE) != 0
    assert "The API server does not run" in host.output.partition("Refused.")[2], host.output
    assert not host.lock.exists()


def test_a_host_whose_observation_hangs_is_unseen(host):
    """Its Python never starts, so only the controller can end this."""
    python = host.directory / "python"
    python.write_text(f"#!/bin/sh\nexec sleep {2 * PATIENCE}\n")
    python.chmod(0o755)
    options = (f"--ssh-common-args={host.ssh_args}", f"-eansible_python_interpreter={python}")
    play = host.play([loop(observe_limit=5)], *options, "-equorate_report=report.json")
    assert play.wait(PATIENCE) != 0
    report = (host.directory / "report.json").read_text()
    assert "Timed out after 5 second" in report and json.loads(report)["outcome"] == "unhealthy"


@pytest.fixture
def in_a_hook(host, monkeypatch):
    """A run that has taken the lock, and whose hook lasts until the test lets it go."""
    monkeypatch.setattr(_lock, "DIRECTORY", host.lock.parent)
    began, go = host.directory / "began", host.directory / "go"
    waiting = hook(host, {"command": f"touch {began}"}, {"wait_for": {"path": str(go), "timeout": PATIENCE}})
    play = host.play([loop(call(ops.TakeLock(**LOCK)), waiting)])
    wait_until("the hook to begin", began.exists, PATIENCE)
    expires = _lock.current()["expires"]
    wait_until("the lock's own time to pass", lambda: time.monotonic() > expires, PATIENCE)
    yield play
    go.touch()


def test_the_lock_outlasts_a_hook_but_not_a_killed_run(in_a_hook):
    # On a busy machine one renewal may be late.
    wait_until("a renewal", lambda: _lock.current()["live"], PATIENCE / 4)
    with pytest.raises(Refused, match="the first run"):
        _lock.await_free("second", PATIENCE)
    in_a_hook.kill()
    wait_until("the lock to lapse", lambda: not _lock.current()["live"], PATIENCE)
    expires = _lock.current()["expires"]
    wait_until("another term to pass", lambda: time.monotonic() > expires + LOCK["ttl"], PATIENCE)
    assert not _lock.current()["live"]


def test_a_late_heartbeat_takes_no_lock(tmp_path, monkeypatch):
    monkeypatch.setattr(_lock, "DIRECTORY", tmp_path)
    _lock.take(**LOCK, only_if_held=True)
    assert _lock.current() is None
    _lock.take("second", "another", ttl=0)
    _lock.take(**LOCK, only_if_held=True)
    assert _lock.current()["run"] == "second"


def test_the_lock_outlasts_a_reboot_but_not_another_run(tmp_path, monkeypatch):
    def boot(name):
        monkeypatch.setattr(_lock, "DIRECTORY", tmp_path / name)

    boot("first")
    _lock.take("ours", "a test", 10**9)
    boot("second")
    with pytest.raises(Refused, match="Another run"):
        _lock.take("theirs", "a test", 1)
    with _lock.changing("ours"):
        assert _lock.current()["run"] == "ours"
    _lock.release("ours")
    boot("third")
    with pytest.raises(Refused, match="lock is gone"), _lock.changing("ours"):
        pass
