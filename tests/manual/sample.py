"""The output that the manual shows, from the real planners and the real loop on a modelled cluster."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from plugins.module_utils._contract import operations as ops
from plugins.plugin_utils._engine.report import describe, step_line
from tests.lab.shell import REPOSITORY
from tests.model import drive
from tests.model.calls import Failed, Part
from tests.model.situation import Situation, cluster

PAGES = [REPOSITORY / name for name in ("README.md", "docs/health.md", "docs/running.md", "docs/recipes.md")]


def text(page: Path) -> str:
    block = r"(?s)(<!-- sample: (\w+) -->\n```text\n).*?(?=\n```)"
    return re.sub(block, lambda found: found[1] + _SAMPLES[found[2]](), page.read_text())


def _restarting() -> Situation:
    return replace(cluster("stacked", 3), playbook="restart").set(components=("kube-scheduler",))


def _run() -> str:
    run, _titles = drive.run(_restarting())
    steps = [
        step_line(f"Step {n} of 3: {each['title']}", each["seconds"])
        for n, each in enumerate(run.report.steps, 1)
    ]
    return "\n".join(["...", *steps, run.messages[-1]])


def _failure() -> str:
    def second_fails(part: Part) -> None:
        if part.host == "cp2" and isinstance(part.call.operation, ops.Restart):
            raise Failed("(the cause, and the component's last log lines)")

    return drive.run(_restarting(), before=second_fails)[0].messages[-1]


def _health() -> str:
    return drive.run(replace(cluster("stacked", 3), playbook="health"))[0].messages[0]


_SAMPLES = {
    "plan": lambda: describe(cluster("stacked", 2).add(3).plan(), with_diff=False),
    "run": _run,
    "failure": _failure,
    "health": _health,
}
