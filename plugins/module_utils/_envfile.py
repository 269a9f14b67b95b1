"""systemd's EnvironmentFile syntax, as people write it. Pure."""

from __future__ import annotations

import re
from typing import Mapping

_BOM = "\ufeff"
_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*\""""
# As in systemd, quotes count only at the start of a value, and a # after the = starts no comment.
_ENTRY = re.compile(
    rf"(?P<head>[ \t]*(?:export[ \t]+)?(?P<key>{_NAME})[ \t]*=)[ \t]*"
    rf"(?P<quoted>(?:(?:{_QUOTED})[ \t]*)*)"
    r"(?P<bare>(?:\\\r\n|\\.|[^\r\n])*)"
    r"(?P<end>\r\n|\r|\n|\Z)"
    r"|[^\r\n]+(?:\r\n|\r|\n|\Z)|[\r\n]",
    re.DOTALL,
)


def parse(text: str) -> dict[str, str]:
    """The variables that the text sets. Of a repeated key, the last counts."""
    return {entry["key"]: _value(entry) for entry in _ENTRY.finditer(text.lstrip(_BOM)) if entry["key"]}


def edit(text: str, changes: Mapping[str, str | None]) -> str:
    """The text with each key set where it stands, appended, or (for None) removed. All else is kept."""
    current = parse(text)
    pending = {key: value for key, value in changes.items() if current.get(key) != value}
    for key in pending:
        if not re.fullmatch(_NAME, key):
            raise ValueError(f"{key!r} is no name for an environment variable")

    body = text.lstrip(_BOM)
    entries = list(_ENTRY.finditer(body))
    counting = {entry["key"]: entry for entry in entries}
    edited = ""
    for entry in entries:
        value = pending.get(entry["key"])
        if entry["key"] not in pending:
            edited += entry[0]
        elif value is not None and entry is counting[entry["key"]]:
            edited += entry["head"] + _written(value, quoted=bool(entry["quoted"])) + entry["end"]

    newline = "\r\n" if "\r\n" in text else "\n"
    for key, value in pending.items():
        if value is not None and key not in current:
            if edited and not edited.endswith("\n"):
                edited += newline
            if edited.endswith("\\" + newline):
                edited += newline
            edited += f"{key}={_written(value, quoted=False)}{newline}"
    return text[: len(text) - len(body)] + edited


def _value(entry: re.Match[str]) -> str:
    quoted = "".join(
        part[1:-1] if part[0] == "'" else re.sub(r'\\(?:\r?\n|(["\\`$]))', r"\1", part[1:-1])
        for part in re.findall(_QUOTED, entry["quoted"], re.DOTALL)
    )
    return quoted + re.sub(r"\\\r?\n|\\(.)|\\\Z|[ \t]+\Z", r"\1", entry["bare"], flags=re.DOTALL)


def _written(value: str, quoted: bool) -> str:
    if not quoted and re.fullmatch(r"[\w@%+=:,./\[\]-]*", value):
        return value
    return '"' + re.sub(r'(["\\`$])', r"\\\1", value) + '"'
