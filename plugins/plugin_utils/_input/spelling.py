"""Finding how a number was written, since YAML, JSON and INI make 1.1 of `1.10`, and 8 of `010`."""

import ast
import contextlib
import datetime
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import yaml

try:
    from ansible._internal._datatag._tags import Origin
except ImportError:  # Before ansible-core 2.19, a number does not know where it came from.
    Origin = None

_WORD = r"\d{4}-\d\d?-\d\d?[ \t]+\d[\d:.]*(?: ?(?:Z|[-+][\d:]+))?|[-+.\w][-+.:\w]*"


class Spellings:
    """`sources` gives the texts in which variables were set, and `read` the text of one file."""

    def __init__(self, sources: Callable[[], Iterable[str]], read: Callable[[str], str]) -> None:
        self._sources, self._read = sources, read
        self._found: dict[tuple[str, str, str], set[str]] = {}

    def restore(self, name: str, value: Any) -> Any:
        """A number or a date as the text that was given for `name`. One that a template worked out stays."""
        if isinstance(value, bool) or not isinstance(value, int | float | datetime.date):
            return value
        origin = Origin and Origin.get_tag(value)
        key = (name, str(value), str(origin))
        if key not in self._found:
            words = _standing_for(value, self._at(origin)) or _standing_for(value, self._after(name))
            self._found[key] = words
        if len(self._found[key]) > 1:
            raise ValueError(f"put the value of {name} in quotes, since it is written in several ways")
        return next(iter(self._found[key]), value)

    def restore_each(self, given: Any, *, in_lists: bool) -> Any:
        """The same for the values of a mapping."""
        if not isinstance(given, Mapping):
            return given
        return {
            name: [self.restore(str(name), item) for item in value]
            if in_lists and isinstance(value, list | tuple)
            else self.restore(str(name), value)
            for name, value in given.items()
        }

    def _at(self, origin: Any) -> list[str]:
        """YAML gives the line and the column, INI the line, and JSON neither."""
        if not (origin and origin.path and origin.line_num):
            return []
        line = "".join(self._read(origin.path).split("\n")[origin.line_num - 1 : origin.line_num])
        if origin.col_num:
            return re.findall(rf"^(?:&\S+\s+)?({_WORD})", line[origin.col_num - 1 :])
        alone = re.fullmatch(rf"\s*\w+\s*=\s*({_WORD})\s*", line)
        return [alone[1]] if alone else []

    def _after(self, name: str) -> list[str]:
        """The words of every value that follows this name: one, a list in brackets, or a list in lines."""
        value = rf"\[[^\]]*\]|(?:-[ \t]+.*\s*)+|(?:&\S+\s+)?(?:{_WORD})"
        pattern = rf"""(?<![-\w]){re.escape(name)}["'\\]*\s*[:=]\s*({value})"""
        values = (found for text in self._texts for found in re.findall(pattern, text))
        return [word for found in values for word in re.findall(_WORD, found)]

    @cached_property
    def _texts(self) -> list[str]:
        return [re.sub(r"(?m)^[ \t]*#.*", "", text) for text in self._sources()]


def _standing_for(value: Any, words: Iterable[str]) -> set[str]:
    found = set()
    for word in set(words):
        for read in (yaml.safe_load, ast.literal_eval):
            with contextlib.suppress(yaml.YAMLError, ValueError, SyntaxError):
                meant = read(word)
                if not isinstance(meant, bool) and isinstance(value, type(meant)) and meant == value:
                    found.add(word)
    return found
