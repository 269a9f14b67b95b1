"""The planners' answers, as text. `UPDATE_TRANSCRIPTS=1 pytest` rewrites them: review the diff."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator
from pathlib import Path

import pytest

from plugins.plugin_utils._engine import report as _report
from plugins.plugin_utils._plan import flows
from plugins.plugin_utils._plan.flows import Call
from plugins.plugin_utils._plan.steps import Plan
from tests.model import (
    backup_stories,
    encryption_stories,
    leaving_stories,
    life_stories,
    mending_stories,
    rolling_stories,
    setup_stories,
    stories,
    unknown_stories,
    upgrade_stories,
)
from tests.model.explore import Explorer

DIRECTORY = Path(__file__).parent / "transcripts"
PURE = Path(__file__).parents[2] / "plugins/plugin_utils"
SAYS = re.compile(
    r"raise Refusal|(reasons|warnings|exhausted)( =|\.append)|return Plan\(.*(refusals|warnings)="
)
# No first plan has these. See test_remediation_retries.py, test_restore_runs.py and test_goal_properties.py.
UNSHOWN = [
    " The next run tries more.",
    ". Repair that and run again, or put the host in the group quorate_remove.",
    "The backup has changed during this run, and is now ",
    "etcd would lose its quorum while the member on ",
]
SCALE = stories.transcripts()
OTHERS = {
    "upgrade": upgrade_stories,
    "rolling": rolling_stories,
    "encryption": encryption_stories,
    "repairing": mending_stories,
    "setups": setup_stories,
    "backups": backup_stories,
    "leaving": leaving_stories,
    "unknown": unknown_stories,
    "life": life_stories,
}
TRANSCRIPTS = {
    **SCALE,
    **{name: module.plans() for name, module in OTHERS.items()},
    **{f"{name}_refusals": module.refusals() for name, module in OTHERS.items()},
    "mending_postponed": mending_stories.postponed(),
}


def _call(call: Call) -> str:
    work = call.operation
    detail = f" {work.path} {' '.join(work.facts.values())}" if isinstance(work, flows.Hook) else ""
    return f"{type(work).__name__} on {call.host}{detail}"


def _lines(title: str, plan: Plan) -> Iterator[str]:
    yield f"== {title}"
    yield from (f"Warning: {warning}" for warning in plan.warnings)
    yield from (f"Refused: {refusal}" for refusal in plan.refusals)
    yield from filter(None, [plan.withheld])
    if not plan.refusals:
        yield _report.describe(plan, with_diff=True) if plan.steps else "Nothing to do."
    yield from filter(None, [plan.pause * (not plan.steps), plan.afterword])
    for number, step in enumerate(plan.steps if title.startswith(("Hooks:", "Calls:")) else (), 1):
        yield from (f"  call of {number}: {_call(call)}" for sequence in step.sequences for call in sequence)
        yield from (f"  undo of {number}: {_call(call)}" for call in step.undo)
    yield ""


@pytest.mark.parametrize("name", TRANSCRIPTS)
def test_transcript(name: str) -> None:
    text = "\n".join(
        line for title, asked in TRANSCRIPTS[name].items() for line in _lines(title, asked.plan())
    )
    if os.environ.get("UPDATE_TRANSCRIPTS"):
        (DIRECTORY / f"{name}.txt").write_text(text)
    assert text == (DIRECTORY / f"{name}.txt").read_text()


@pytest.mark.parametrize(("name", "title"), [(name, title) for name, each in SCALE.items() for title in each])
def test_a_story_is_refused_or_reaches_its_goal(name: str, title: str) -> None:
    asked = TRANSCRIPTS[name][title]
    if name in ("preflight", "refusals") or title == "A learner that is not ours":
        assert asked.plan().refusals
    else:
        assert not asked.plan().refusals
        Explorer(asked).finish(asked.world)


@pytest.mark.parametrize("name", OTHERS)
def test_each_story_among_the_refusals_is_refused(name: str) -> None:
    assert [
        title for title, asked in TRANSCRIPTS[f"{name}_refusals"].items() if not asked.plan().refusals
    ] == []


def test_no_transcript_is_left_over() -> None:
    assert {path.stem for path in DIRECTORY.iterdir()} == set(TRANSCRIPTS)


def _messages(path: Path) -> Iterator[str]:
    """The longest fixed piece of each message that the file yields, raises or puts in a list of such."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Yield | ast.Raise | ast.Assign | ast.Return | ast.Expr):
            said = isinstance(node, ast.Yield) or SAYS.match(ast.unparse(node))
            pieces = [each.value for each in ast.walk(node) if said and isinstance(each, ast.Constant)]
            yield max((piece for piece in pieces if isinstance(piece, str)), key=len, default="")


def test_every_refusal_and_warning_is_in_a_transcript() -> None:
    sources = [path for path in PURE.glob("_goals/**/*.py") if path.name != "untested.py"]
    messages = {message for path in sources for message in _messages(path) if " " in message}
    text = "".join(path.read_text() for path in DIRECTORY.glob("*.txt"))
    assert len(messages) > 100
    assert sorted(message for message in messages if message not in text) == UNSHOWN


VERBS = """add ask boot bring build change check choose copy correct create do extend finish give go have
    install issue join keep leave link list make move name point power put remove repair replace restore run
    see set shorten stop take turn upgrade use widen write"""
WAY_OUT = re.compile(rf"(?i)(^|[.:;,] |so |you )({'|'.join(VERBS.split())})\b")


def test_each_refusal_gives_a_way_out() -> None:
    text = "".join(path.read_text() for path in DIRECTORY.glob("*.txt"))
    messages = set(re.findall(r"(?m)^Refused: (.+)", text))
    assert len(messages) > 100
    # One that starts with a host's name passes on that host's own error, which the story has made up.
    assert (
        sorted(each for each in messages if not WAY_OUT.search(each) and not re.match(r"\w+: ", each)) == []
    )
