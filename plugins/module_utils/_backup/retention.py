"""Which backups on a host expire when a new one has been made."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Mapping

Description = Mapping[str, Any]


def expired(new: Description, others: Mapping[Path, Description], keep: int) -> list[Path]:
    """All but the `keep` newest of the new one's kind, itself included, and those that are relied on.

    An automatic snapshot lists in `begun` the changes of which the cluster showed traces at the time.
    For each that the new one lists, the last snapshot from before it stays, however often it is retried.
    """
    older = [path for path, other in others.items() if _kind(other) == _kind(new)]
    older.sort(key=lambda path: _recency(others[path], new), reverse=True)
    # A run's report names every snapshot that it took.
    spared = {path for path in older if new["run"] and others[path].get("run") == new["run"]}
    for change in new.get("begun", ()):
        spared.update([path for path in older if change not in others[path]["begun"]][:1])
    return [path for path in older[keep - 1 :] if path not in spared]


def _kind(description: Description) -> tuple[str, str | None]:
    """Automatic snapshots count together, since one that is fresh serves any purpose."""
    return description["cluster_id"], None if "begun" in description else description["reason"]


def _recency(other: Description, new: Description) -> tuple[bool, int, bool, float]:
    """etcd's revision orders backups whatever the clock said.

    One that is ahead of the new one dates from before the data or the clock was set back.
    """
    revision, date = other["revision"], other["time"]
    return revision <= new["revision"], revision, date <= new["time"], date
