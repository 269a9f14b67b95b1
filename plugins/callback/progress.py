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

from ..plugin_utils._engine import awaited
from ..plugin_utils._engine.report import step_line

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
        self._turn, self._since, self._has_failed = "", 0.0, False
        self._is_in_loop = self._has_other_plays = False

    def hides(self, task: Any) -> bool:
        """In a user's own play, the public roles show."""
        return self._is_in_loop and self._is_ours(task)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._is_in_loop = self._is_ours(play)
        self._has_other_plays |= not self._is_in_loop
        self._play, self._turn = play, ""
        if not self._is_in_loop:
            super().v2_playbook_on_play_start(play)

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        self._live.show(None)
        if not self.hides(task):
            super().v2_playbook_on_task_start(task, is_conditional)
            return
        name, began = task.name, time.monotonic()
        if name == "Plan":
            self._end_turn()
        elif task.action.endswith("include_role"):
            self._begin_turn(name)
        elif not task.action.endswith(("include_tasks", "meta")):
            self._live.show(lambda: self._waiting(name, began))

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self._live.show(None)
        if self._has_other_plays:
            super().v2_playbook_on_stats(stats)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if not self.hides(result._task):
            super().v2_runner_on_failed(result, ignore_errors)
        self._has_failed |= not ignore_errors

    def v2_runner_on_unreachable(self, result: Any) -> None:
        """The run's summary may never come, if this was its only host."""
        if not (self.hides(result._task) and result._task.ignore_unreachable):
            self._live.show(None)
            self._has_failed = True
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

    def _begin_turn(self, title: str) -> None:
        """A wait may take many turns, and is announced once."""
        if title != self._turn and title.startswith(("Wait", "Undo")):
            self._display.display(title)
        self._turn, self._since, self._has_failed = title, time.monotonic(), False

    def _end_turn(self) -> None:
        if _STEP.match(self._turn):
            self._display.display(step_line(self._turn, time.monotonic() - self._since, self._has_failed))

    def _waiting(self, task: str, began: float) -> str:
        step = _STEP.match(self._turn)
        left = f"[{int(step[2]) - int(step[1])} more to come] " if step else ""
        return f"{left}{awaited.of(task)}, {time.monotonic() - began:.0f} s. {self._turn}"
