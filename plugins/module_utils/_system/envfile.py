"""systemd's EnvironmentFile syntax, as people write it. Pure."""

from __future__ import annotations

import re
from typing import Mapping

from .._contract.errors import Refused

_BOM = "\ufeff"
_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*\""""
# As in systemd, quotes count only at the start of a value, and a # after the = starts no comment.
_ENTRY = re.compile(
    rf"(?P<head>[ \t]*(?P<export>export[ \t]+)?(?P<key>{_NAME})[ \t]*=)[ \t]*"
    rf"(?P<quoted>(?:(?:{_QUOTED})[ \t]*)*)"
    r"(?P<bare>(?:\\\r\n|\\.|[^\r\n])*)"
    r"(?P<end>\r\n|\r|\n|\Z)"
    r"|[^\r\n]+(?:\r\n|\r|\n|\Z)|[\r\n]",
    re.DOTALL,
)


def parse(text: str, source: object = "The environment file", *, shell: bool = False) -> dict[str, str]:
    """The variables that the text sets, for systemd or for a shell. Of a repeated key, the last counts."""
    body = text.lstrip(_BOM)
    found, previous = {}, ""
    for entry in _ENTRY.finditer(body):
        mistake = entry["key"] and _mistake(entry, previous)
        if mistake:
            line = body.count("\n", 0, entry.start()) + 1
            raise Refused(f"{source} has {mistake.format(line)}")
        if _counts(entry, shell):
            found[entry["key"]] = _value(entry)
        previous = entry[0]
    return found


def edit(text: str, changes: Mapping[str, str | None], *, shell: bool = False) -> str:
    """The text with each key set where it stands, appended, or (for None) removed. All else is kept."""
    current = parse(text, shell=shell)
    pending = {key: value for key, value in changes.items() if current.get(key) != value}
    for key in pending:
        if not re.fullmatch(_NAME, key):
            raise ValueError(f"{key!r} is no name for an environment variable")

    body = text.lstrip(_BOM)
    entries = list(_ENTRY.finditer(body))
    counting = {entry["key"]: entry for entry in entries if _counts(entry, shell)}
    edited = ""
    for entry in entries:
        value = pending.get(entry["key"])
        if entry["key"] not in pending or not _counts(entry, shell):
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
            export = "export " if _is_exported(key, entries, shell) else ""
            edited += f"{export}{key}={_written(value, quoted=False)}{newline}"
    return text[: len(text) - len(body)] + edited


def _mistake(entry: re.Match[str], previous: str) -> str:
    if entry["bare"].startswith(("'", '"')):
        return "a quote in line {} that is never closed. Close it."
    if entry["key"].isupper() and re.fullmatch(r"[ \t]*[#;].*\\\r?\n", previous):
        return "a comment that ends in a backslash, so some versions of systemd skip line {}. Remove it."
    return ""


def _counts(entry: re.Match[str], shell: bool) -> bool:
    """systemd passes over a line with `export`."""
    return bool(entry["key"]) and (not entry["export"] or _is_for_a_shell(entry["key"], shell))


def _is_for_a_shell(key: str, shell: bool) -> bool:
    """etcdctl gets its variables from whoever sources the file, and never from systemd."""
    return shell or key.startswith("ETCDCTL_")


def _is_exported(key: str, entries: list[re.Match[str]], shell: bool) -> bool:
    """Whether a new line needs `export`, as others of its program have."""
    program = key[: key.find("_") + 1]
    exported = any(entry["export"] and entry["key"].startswith(program) for entry in entries)
    return exported and _is_for_a_shell(key, shell)


def _value(entry: re.Match[str]) -> str:
    quoted = "".join(
        part[1:-1] if part[0] == "'" else re.sub(r'\\(?:\r?\n|(["\\`$]))', r"\1", part[1:-1])
        for part in re.findall(_QUOTED, entry["quoted"], re.DOTALL)
    )
    # The last choice passes over inner blanks in one go, which keeps the time linear.
    bare = re.sub(r"\\\r?\n|\\(.)|\\\Z|[ \t]+\Z|([ \t]+)", r"\1\2", entry["bare"], flags=re.DOTALL)
    return quoted + bare


def _written(value: str, quoted: bool) -> str:
    if not quoted and re.fullmatch(r"[\w@%+=:,./\[\]-]*", value):
        return value
    return '"' + re.sub(r'(["\\`$])', r"\\\1", value) + '"'
