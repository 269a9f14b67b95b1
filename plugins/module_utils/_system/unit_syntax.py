"""The directives of a systemd unit, as people write them."""

from __future__ import annotations

import json
import re
import shlex
import socket
from pathlib import Path
from typing import Mapping

from .._contract.errors import Refused

_GAP = r"(?:[ \t]|\\\n(?:[ \t]*[#;].*\n)*)+"
_VALUE = r"""(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^\s\\])"""


def directives(text: str, key: str) -> list[re.Match[str]]:
    """The first group of each is its value, over all its lines."""
    return list(re.finditer(rf"(?m)^[ \t]*{key}[ \t]*=((?:.*\\\n(?:[ \t]*[#;].*\n)*)*.*)", text))


def in_force(files: Mapping[Path, str], key: str) -> list[tuple[Path, re.Match[str]]]:
    """An empty value forgets those before it."""
    found: list[tuple[Path, re.Match[str]]] = []
    for path, text in files.items():
        for each in directives(text, key):
            found = [*found, (path, each)] if each[1].strip() else []
    return found


def words(value: str, source: object) -> list[str]:
    try:
        return shlex.split(re.sub(r"\\\n(?:[ \t]*[#;].*\n)*", " ", value))
    except ValueError:
        raise Refused(f"{source} has a quote that is never closed. Close it.") from None


def with_specifiers(word: str, unit: str) -> str:
    host = socket.gethostname()
    known = {
        "%": "%",
        "H": host,
        "l": host.partition(".")[0],
        "n": f"{unit}.service",
        "N": unit,
        "p": unit,
        "S": "/var/lib",
        "E": "/etc",
    }
    return re.sub(r"%(.)", lambda match: known.get(match[1], match[0]), word)


def quoted(word: str) -> str:
    return word if re.fullmatch(r"[\w@%$+=:,./\[\]-]*", word) else json.dumps(word, ensure_ascii=False)


def with_flag(command: re.Match[str], name: str, value: str | None) -> str:
    """The whole text, with a flag of this command changed where it stands, appended, or removed."""
    flag = "" if value is None else quoted(f"--{name}={value}".replace("%", "%%").replace("$", "$$"))
    pattern = rf"""({_GAP})["']?--?{re.escape(name)}(?:={_VALUE}*|{_GAP}(?!-){_VALUE}+)?(?=\s|\\\n|\Z)"""
    line, count = re.subn(pattern, lambda match: flag and match[1] + flag, command[1])
    if flag and not count:
        line = f"{line.rstrip()} \\\n  {flag}"
    return command.string[: command.start(1)] + line + command.string[command.end(1) :]


def with_variable(text: str, name: str, value: str | None, source: object) -> str:
    """The text with this one of its `Environment` changed where it stands, appended, or removed."""
    new = [] if value is None else [f"{name}={value}".replace("%", "%%")]
    for each in reversed(directives(text, "Environment")):
        others = [word for word in words(each[1], source) if not word.startswith(f"{name}=")]
        if others != words(each[1], source):
            lines = "\n".join(f"Environment={quoted(word)}" for word in (*others, *new))
            text, new = text[: each.start()] + lines + text[each.end() :], []
    return text + "".join(f"\n[Service]\nEnvironment={quoted(word)}\n" for word in new)
