"""The page as a whole, and its table of playbooks."""

from __future__ import annotations

from collections.abc import Iterator

import yaml

from plugins.plugin_utils._goals.catalogue import GOALS
from tests.lab.shell import REPOSITORY

from . import modules, variables
from .markdown import literal, table

PAGE = REPOSITORY / "docs/reference.md"


def text() -> str:
    blocks = [
        "# Reference",
        "<!-- Generated from the code by `python -m tests.manual`. Do not edit. -->",
        "## Playbooks",
        "Run one by its path in `playbooks/` or, once installed, as `quorate.controlplane.NAME`, with `_` "
        "for `-`.",
        table(("File", "Task", "`--limit`"), _playbooks()),
        "## Variables",
        "All but those [per host](#per-host) hold for the whole cluster. With no default, one is unset.\n"
        "[Running](running.md#values) says where to set them, and how to write each kind.",
        *variables.blocks(),
        "## Modules",
        "For your own plays. `ansible-doc quorate.controlplane.NAME` adds their behaviour, and examples.",
        *modules.blocks(),
        "## Roles",
        "[Your own plays](roles.md) has an example of each.",
        *modules.roles(),
    ]
    return "\n\n".join(blocks) + "\n"


def _playbooks() -> Iterator[tuple[str, ...]]:
    for path in sorted(REPOSITORY.glob("playbooks/[!_]*.yml")):
        (play,) = yaml.safe_load(path.read_text())
        # One with no goal is only another's name without its hyphen.
        if "vars" in play:
            limit = "honoured" if GOALS[play["vars"]["__quorate_goal"]].honours_limit else "refused"
            yield literal(path.name), play["name"], limit
