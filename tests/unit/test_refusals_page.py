"""docs/refusals.md has a row for each refusal that the controller makes, and quotes only what is said."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tests.lab.shell import REPOSITORY

QUOTED = [
    phrase
    for cell in re.findall(r"(?m)^\| (.+?) \|", (REPOSITORY / "docs/refusals.md").read_text())
    for phrase in re.findall(r"`(.+?)`", cell)
]
# The refusals of the input and of the loop. Those of the planners are all in the transcripts.
REFUSING = ("problems.append(", "problems +=", "self.problems.setdefault(", "error = ")


def _texts(tree: ast.AST) -> Iterator[str]:
    return (n.value for n in ast.walk(tree) if isinstance(n, ast.Constant) and isinstance(n.value, str))


def _trees(pattern: str) -> list[ast.AST]:
    return [ast.parse(path.read_text()) for path in REPOSITORY.glob(pattern)]


def _unlisted(messages: set[str]) -> list[str]:
    return sorted(message for message in messages if not any(phrase in message for phrase in QUOTED))


def test_each_refusal_of_a_planner_has_a_row() -> None:
    transcripts = "".join(path.read_text() for path in REPOSITORY.glob("tests/unit/transcripts/*.txt"))
    messages = set(re.findall(r"(?m)^Refused: (.+)", transcripts))
    assert len(messages) > 100
    # These pass on a host's own error, which the story has made up.
    assert _unlisted(messages) == ["cp2: kubeadm's dry run failed.", "cp4: ip is not installed."]


def test_each_refusal_of_the_input_has_a_row() -> None:
    statements = [
        node
        for tree in _trees("plugins/action/_*.py") + _trees("plugins/plugin_utils/_[ie]*/*.py")
        for node in ast.walk(tree)
        if isinstance(node, ast.stmt) and ast.unparse(node).startswith(REFUSING)
    ]
    messages = {"...".join(_texts(statement)) for statement in statements} - {""}
    assert len(messages) >= 9
    assert _unlisted(messages) == []


def test_each_quoted_phrase_is_in_the_code() -> None:
    code = "\n".join(text for tree in _trees("plugins/**/*.py") for text in _texts(tree))
    assert [phrase for phrase in QUOTED if phrase not in code] == []
