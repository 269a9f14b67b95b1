"""/etc/etcd.env as this host's unit reads it: through systemd, or through a shell."""

from __future__ import annotations

import re
from typing import Mapping

from .._system import envfile, units


def parse(text: str, source: object = "The environment file") -> dict[str, str]:
    return envfile.parse(text, source, shell=is_left_to_shell(units.text_of("etcd")))


def edit(text: str, changes: Mapping[str, str | None]) -> str:
    return envfile.edit(text, changes, shell=is_left_to_shell(units.text_of("etcd")))


def is_left_to_shell(unit: str) -> bool:
    """A host without a unit gets ours, in which systemd reads the file."""
    joined = unit.replace("\\\n", " ")
    commands = " ".join(re.findall(r"(?m)^[ \t]*ExecStart[ \t]*=(.*)", joined))
    if re.search(r"(\.|\bsource)[ \t]+/etc/etcd\.env\b", commands):
        return True
    files: list[str] = []
    for value in re.findall(r"(?m)^[ \t]*EnvironmentFile[ \t]*=(.*)", joined):
        # An empty value forgets those before it.
        files = [*files, value.strip().lstrip("-")] if value.strip() else []
    # Then only a wrapper script is left to read it.
    return bool(commands) and "/etc/etcd.env" not in files
