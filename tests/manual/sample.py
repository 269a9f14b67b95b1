"""The plan that the README shows, from the real planner."""

from __future__ import annotations

import re

from plugins.plugin_utils._engine.report import describe
from tests.lab.shell import REPOSITORY
from tests.model.situation import cluster

PAGE = REPOSITORY / "README.md"


def text() -> str:
    plan = describe(cluster("stacked", 2).add(3).plan(), with_diff=False)
    return re.sub(r"(?s)(?<=```text\n).*?(?=\n```)", lambda _old: plan, PAGE.read_text(), count=1)
