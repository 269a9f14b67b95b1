"""Carrying the comments of a YAML text over to an edited one, which PyYAML does not do. Pure."""

from __future__ import annotations

import bisect
import re
from collections import Counter
from typing import Any, Iterator, NamedTuple, Tuple

from .._contract.yaml import is_json, nodes_of, tokens_of

# The keys and list items that lead to an entry.
Place = Tuple[Any, ...]


class Comment(NamedTuple):
    text: str
    line: int
    # Whether it follows something on its line.
    trails: bool


class _Entry(NamedTuple):
    place: Place
    line: int
    # Whether its value goes on in the next line, so that nothing may be added to this one.
    continues: bool


def find(text: str) -> list[Comment]:
    """A `#` opens a comment wherever it is not part of a token."""
    if "#" not in text or is_json(text):
        return []
    lines = _lines(text)
    # For each line, the column at which its last token ends.
    ends = [0] * (len(lines) + 1)
    for token in tokens_of("\n".join(lines)):
        start, end = token.start_mark, token.end_mark
        if (start.line, start.column) == (end.line, end.column):
            continue
        for line in range(start.line, end.line):
            ends[line] = len(lines[line])
        ends[end.line] = end.column
        if getattr(token, "style", None) in ("|", ">"):
            ends[start.line] = start.column + 1
    return [
        Comment(line[line.index("#", ends[number]) :].rstrip(), number, bool(line[: ends[number]].strip()))
        for number, line in enumerate(lines)
        if "#" in line[ends[number] :]
    ]


def carry_over(old: str, new: str) -> tuple[str, bool]:
    """The new text with every comment of the old, and whether each is still with its entry.

    One whose entry is gone stands above the next entry that remains.
    """
    comments = find(old)
    if not comments:
        return new, True
    before = sorted(_entries(nodes_of("\n".join(_lines(old))), (), set()), key=lambda entry: entry.line)
    after = {entry.place: entry for entry in _entries(nodes_of(new), (), set())}
    starts = [entry.line for entry in before]
    # With the line breaks, which a quoted value may hold in several kinds.
    lines = [*new.splitlines(keepends=True), ""]
    above: list[list[str]] = [[] for _line in lines]
    behind: dict[int, str] = {}
    in_place = True
    for comment in comments:
        own = bisect.bisect_right(starts, comment.line) - comment.trails
        heir = next((n for n in range(max(own, 0), len(before)) if before[n].place in after), len(before))
        in_place &= heir == own
        entry = after[before[heir].place] if heir < len(before) else _Entry((), len(lines) - 1, True)
        if comment.trails and heir == own and not entry.continues and entry.line not in behind:
            behind[entry.line] = comment.text
        else:
            above[entry.line if own > 0 else 0].append(comment.text)
    text = ""
    for number, line in enumerate(lines):
        indent = line[: len(line) - len(line.lstrip(" "))]
        text += "".join(f"{indent}{each}\n" for each in above[number])
        text += f"{line[:-1]}  {behind[number]}\n" if number in behind else line
    return text, in_place


def _lines(text: str) -> list[str]:
    return re.split("\r\n|[\n\r\x85\u2028\u2029]", text.lstrip("\ufeff"))


def _entries(node: Any, place: Place, seen: set[int]) -> Iterator[_Entry]:
    """Each key, and each list item that is a scalar. What an alias stands for has its lines at the anchor."""
    if id(node) in seen or node.id == "scalar":
        return
    seen.add(id(node))
    repeats: Counter[str] = Counter()
    for child in node.value:
        first, value = child if node.id == "mapping" else (child, child)
        name = str(first.value) if node.id == "mapping" else _name(value)
        repeats[name] += 1
        own = (*place, name, repeats[name])
        if first.id == "scalar":
            continues = value.id == "scalar" and value.end_mark.line > first.start_mark.line
            yield _Entry(own, first.start_mark.line, continues)
        yield from _entries(value, own, seen)


def _name(item: Any) -> str:
    """What a list item is known by when its value or its position changes."""
    if item.id == "scalar":
        return str(item.value).partition("=")[0].lstrip("-")
    pairs = item.value if item.id == "mapping" else ()
    return next((str(value.value) for key, value in pairs if key.value == "name"), "")
