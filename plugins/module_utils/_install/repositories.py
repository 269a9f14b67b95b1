"""Kubernetes has one package repository for each minor version: rewriting apt's and dnf's sources."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Callable, Mapping

# The per-minor repositories begin at 1.24.
_MINOR = re.compile(r"(?<=/v)1\.(?:2[4-9]|[3-9][0-9])(?=/|\s|$)")
# CRI-O's repositories follow the same scheme, and the container runtime is not ours to move.
_NOT_OURS = re.compile(r"^\s*#|cri-?o", re.IGNORECASE)
_DISABLED = re.compile(r"^enabled\s*[:=]\s*(no|false|off|0)\s*$", re.IGNORECASE | re.MULTILINE)
_BLOCK_START = {".sources": r"(?m)^(?=[ \t]*$)", ".repo": r"(?m)^(?=\[)"}


def minor_of(version: str) -> str:
    return ".".join(version.split(".")[:2])


def minors(sources: Mapping[Path, str]) -> set[str]:
    """The minor versions that enabled Kubernetes sources name."""
    found: set[str] = set()

    def note(minor: str) -> str:
        found.add(minor)
        return minor

    for path, text in sources.items():
        _replace_minors(path, text, note)
    return found


def for_minor(sources: Mapping[Path, str], minor: str) -> dict[Path, str]:
    """The sources with the newest Kubernetes repository moved to this minor, unless one has it."""
    present = minors(sources)
    moves = {max(present): minor} if present and minor not in present else {}
    return {path: _replace_minors(path, text, lambda m: moves.get(m, m)) for path, text in sources.items()}


def _replace_minors(path: Path, text: str, replace: Callable[[str], str]) -> str:
    lines = []
    for block in re.split(_BLOCK_START.get(path.suffix, r"(?m)^"), text):
        for line in block.splitlines(keepends=True):
            skip = _DISABLED.search(block) or _NOT_OURS.search(line)
            active, mark, comment = line.partition("#")
            lines.append(line if skip else _MINOR.sub(lambda m: replace(m.group()), active) + mark + comment)
    return "".join(lines)
