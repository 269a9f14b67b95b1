# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
name: progress
type: stdout
short_description: The plan, and a line for each step
description:
  - It leaves out the tasks of this collection's playbooks. Your own, such as hooks, show as usual.
  - On a terminal, a live line says what the run is waiting for, and how many steps are left.
  - With C(-v), it is the default callback.
author: The quorate.controlplane contributors (!UNKNOWN)
extends_documentation_fragment:
  - ansible.builtin.default_callback
  - ansible.builtin.result_format_callback
"""

import os
import re
import shutil
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible.plugins.callback.default import CallbackModule as Default

_OURS = [Path(__file__).resolve().parents[2] / each for each in ("roles", "playbooks")]
_STEP = re.compile(r"Step (\d+) of (\d+): ")


class _LiveLine:
    """The cursor stays at its start, so it is cleared before anything else is printed."""

    def __init__(self) -> None:
        self._text: Callable[[], str] | None = None
        self._lock = threading.Lock()
        self._is_shown = sys.stdout.isatty()
        if self._is_shown:
            threading.Thread(target=self._tick, daemon=True).start()

    def show(self, text: Callable[[], str] | None) -> None:
        with self._lock:
            was_shown, self._text = self._text, text
            if self._is_shown and (was_shown or text):
                self._draw()

    def _tick(self) -> None:
        while True:
            time.sleep(1)
            with self._lock:
                if self._text:
                    self._draw()

    def _draw(self) -> None:
        line = self._text()[: shutil.get_terminal_size().columns - 1] if self._text else ""
        # Past Python's buffer, whose lock a forked worker could inherit.
        os.write(sys.stdout.fileno(), f"\x1b[K{line}\r".encode(errors="replace"))


def _unless_ours(name: str, task_of: Callable[[Any], Any] = lambda result: result._task) -> Any:
    def method(self: "CallbackModule", event: Any, *rest: Any, **named: Any) -> None:
        if not self.hides(task_of(event)):
            getattr(Default, name)(self, event, *rest, **named)

    return method


class CallbackModule(Default):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "quorate.controlplane.progress"

    def __init__(self) -> None:
        super().__init__()
        self._live = _LiveLine()
        self._step, self._since = "", 0.0
        self._is_in_loop = self._has_other_plays = False

    def hides(self, task: Any) -> bool:
        """In a user's own play, the public roles show."""
        return self._is_in_loop and self._is_ours(task)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._is_in_loop = self._is_ours(play)
        self._has_other_plays |= not self._is_in_loop
        self._play = play
        if not self._is_in_loop:
            super().v2_playbook_on_play_start(play)

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        self._live.show(None)
        if not self.hides(task):
            super().v2_playbook_on_task_start(task, is_conditional)
            return
        name, began = task.name, time.monotonic()
        if name == "Plan":
            self._end_step()
        elif _STEP.match(name):
            self._step, self._since = name, began
        elif self._step or name == "Observe":
            self._live.show(lambda: self._waiting(name, began))

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self._live.show(None)
        if self._has_other_plays:
            super().v2_playbook_on_stats(stats)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if not self.hides(result._task):
            super().v2_runner_on_failed(result, ignore_errors)
        if self._step and not ignore_errors and not self._step.endswith(" FAILED"):
            self._step += " FAILED"

    def v2_runner_on_unreachable(self, result: Any) -> None:
        """The run's summary may never come, if this was its only host."""
        if not (self.hides(result._task) and result._task.ignore_unreachable):
            self._live.show(None)
            super().v2_runner_on_unreachable(result)

    v2_runner_on_ok = _unless_ours("v2_runner_on_ok")
    v2_runner_on_skipped = _unless_ours("v2_runner_on_skipped")
    v2_runner_item_on_ok = _unless_ours("v2_runner_item_on_ok")
    v2_runner_item_on_failed = _unless_ours("v2_runner_item_on_failed")
    v2_runner_item_on_skipped = _unless_ours("v2_runner_item_on_skipped")
    v2_on_file_diff = _unless_ours("v2_on_file_diff")
    v2_playbook_on_include = _unless_ours("v2_playbook_on_include")

    def _is_ours(self, item: Any) -> bool:
        path = Path((item.get_path() or "").rpartition(":")[0]).resolve()
        return not self._display.verbosity and any(map(path.is_relative_to, _OURS))

    def _end_step(self) -> None:
        if self._step:
            self._display.display(f"{self._step} ({time.monotonic() - self._since:.0f} s)")
        self._step = ""

    def _waiting(self, task: str, began: float) -> str:
        step = _STEP.match(self._step)
        words = re.sub(r"(?<=[a-z])[A-Z]", lambda letter: f" {letter[0].lower()}", task)
        left = f"[{int(step[2]) - int(step[1])} more to come] " if step else ""
        return f"{left}{words}, {time.monotonic() - began:.0f} s. {self._step}"
