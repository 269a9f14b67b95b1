"""The `quorate_` variables that hold for a whole run."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from ..module_utils._host.installers.source import METHODS
from . import _values as values
from ._inventory import HOST_VARIABLES

PREFIX = "quorate_"


def _setting(read: Callable[[Any], Any], default: Any) -> Any:
    if isinstance(default, dict):
        return field(default_factory=dict, metadata={"read": read})
    return field(default=default, metadata={"read": read})


@dataclass(frozen=True)
class Settings:
    report: str = _setting(values.text, "")
    max_steps: int | None = _setting(values.count, None)
    expect_plan: str = _setting(values.text, "")
    timeout: float = _setting(values.positive_duration, 240.0)
    drain_timeout: float = _setting(values.positive_duration, 600.0)
    lock_ttl: float = _setting(values.positive_duration, 30.0)
    lb_settle: float = _setting(values.duration, 10.0)
    lb_hook_before: str = _setting(values.text, "")
    lb_hook_after: str = _setting(values.text, "")
    backup_dir: str = _setting(values.absolute_path, "/var/backups/quorate")

    remove_members: tuple[str, ...] = _setting(values.names, ())

    install_method: str = _setting(values.one_of(*METHODS), "auto")
    install_directory: str = _setting(values.text, "")
    install_urls: Mapping[str, str] = _setting(values.mapping, {})
    install_checksums: Mapping[str, str] = _setting(values.mapping, {})
    package_repository: str = _setting(values.text, "")
    install_python_packages: bool = _setting(values.boolean, False)
    bin_dir: str = _setting(values.absolute_path, "/usr/local/bin")


VARIABLES = tuple(PREFIX + each.name for each in fields(Settings))
_KNOWN = {*VARIABLES, *(name for names in HOST_VARIABLES.values() for name in names)}


def read(given: Mapping[str, Any]) -> tuple[Settings, list[str]]:
    """The settings, and all that is wrong with them. Null and empty text mean the default."""
    found, problems = {}, []
    for each in fields(Settings):
        value = given.get(PREFIX + each.name)
        if value is None or value == "":
            continue
        try:
            found[each.name] = each.metadata["read"](value)
        except ValueError as error:
            # A structure may hold a key, so only plain values are quoted.
            shown = "" if isinstance(value, Mapping | list) or len(str(value)) > 40 else f" ({value!r})"
            problems.append(f"{PREFIX}{each.name}{shown} will not do: {error}.")
    return Settings(**found), problems


def misspellings(names: Iterable[str]) -> list[str]:
    problems = []
    for name in sorted({name for name in names if name.startswith(PREFIX)} - _KNOWN):
        close = difflib.get_close_matches(name, _KNOWN, n=1, cutoff=0.7)
        advice = f"Did you mean {close[0]}?" if close else "Rename it: that prefix is the collection's."
        problems.append(f"There is no variable {name}. {advice}")
    return problems
