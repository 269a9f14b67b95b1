"""What an operator sees of a run: with Ansible's own output, with the progress callback, and after Ctrl-C."""

import contextlib
import os
import pty
import re
import select
import signal

import pytest

from tests import checks
from tests.lab.ansible import Play, play
from tests.lab.shell import wait_until

SCHEDULERS = {"quorate_components": ["kube-scheduler"]}


def lines(outcome):
    assert checks.converged(outcome) == ["restart"] * 3
    return [line for line in outcome.output.splitlines() if line.strip()]


@pytest.fixture(autouse=True)
def _no_colour(monkeypatch):
    monkeypatch.setenv("ANSIBLE_FORCE_COLOR", "0")


@pytest.fixture
def progress(monkeypatch):
    monkeypatch.setenv("ANSIBLE_STDOUT_CALLBACK", "quorate.controlplane.progress")


def test_three_schedulers_restart_in_80_lines():
    printed = lines(play("restart.yml", **SCHEDULERS))
    print(len(printed), "lines")
    assert len(printed) <= 80, "\n".join(printed)


@pytest.mark.usefixtures("progress")
def test_the_callback_prints_the_plan_and_a_line_for_each_step():
    printed = lines(play("restart.yml", **SCHEDULERS))
    print(*printed, sep="\n")
    assert len(printed) <= 40
    assert printed[0].startswith("The plan (") and printed[-1].startswith("Done: 3 steps")
    assert sum(bool(re.fullmatch(r"Step \d of 3: Restart .* \(\d+ s\)", line)) for line in printed) == 3
    assert "\x1b" not in "".join(printed)


@pytest.mark.parametrize("callback", ["default", "quorate.controlplane.progress"])
def test_a_failure_ends_with_its_cause_the_state_and_what_to_do(callback, tmp_path, monkeypatch):
    monkeypatch.setenv("ANSIBLE_STDOUT_CALLBACK", callback)
    hook = tmp_path / "hook.yml"
    hook.write_text("- {name: Ask our balancer, ansible.builtin.fail: {msg: The pool is frozen}}")
    outcome = play("restart.yml", quorate_lb_hook_before=str(hook), quorate_lb_hook_after="")
    checks.failed(outcome, "The pool is frozen")
    assert "Ask our balancer]" in outcome.output and "censored" not in outcome.output
    ending = outcome.output[outcome.output.index("Failed after 0 steps:") :].splitlines()
    assert [line for line in ending if "frozen" in line] == [ending[1]]
    assert ending[-2] == "Now 3 of 3 voters are healthy, and the API is served by cp1, cp2 and cp3."
    assert "run it again" in ending[-1]


@pytest.mark.usefixtures("progress")
def test_a_terminal_shows_the_wait_and_ctrl_c_says_that_running_again_is_safe(monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    screen, terminal = pty.openpty()
    shown = bytearray()

    def shows(text):
        with contextlib.suppress(OSError):
            while select.select([screen], [], [], 0)[0]:
                shown.extend(os.read(screen, 4096))
        return text in shown.decode(errors="replace")

    run = Play("restart.yml", terminal=terminal, **SCHEDULERS)
    os.close(terminal)
    try:
        live = "[1 more to come] Waiting for the new process to be healthy, 1 s. Step 2 of 3"
        wait_until("the live line", lambda: shows(live), interval=0.05)
        os.killpg(run.process.pid, signal.SIGINT)
        wait_until("the last words", lambda: shows("Running it again is safe"), 30)
    finally:
        print(shown.decode(errors="replace"))
        run.process.wait(120)
        os.close(screen)
    assert b"cut short in: Step 2 of 3: Restart kube-scheduler on cp2" in shown
    assert "restart" in checks.converged(play("restart.yml", **SCHEDULERS))
    checks.assert_nothing_left_behind("cp1", "cp2", "cp3")
