"""The situations of the transcripts about where a backup or a snapshot is kept."""

from __future__ import annotations

from .situation import Situation, cluster
from .stories import Stories, sets
from .upgrade_stories import old
from .world import Snapshot

MIB = 1 << 20


def with_room(asked: Situation, **megabytes: int) -> Situation:
    """The model's database has 100 MiB."""
    for name, room in megabytes.items():
        asked.odd([name], sets(backup_room=room * MIB))
    return asked


def plans() -> Stories:
    fetching = cluster("stacked", 3).play("backup", backup_fetch_dir="/srv", backup_password="secret")
    backed_up = (Snapshot(("a1", "a2", "a3"), reason="backup"),)
    return {
        "A removal with one full disk": with_room(cluster("stacked", 3).remove(3), cp1=50, cp2=500),
        "Two removals, and room for one snapshot each": with_room(
            cluster("stacked", 5).remove(4, 5), cp1=150, cp2=150, cp3=0
        ),
        "A removal just after a backup": cluster("stacked", 3).remove(3).machine("cp1", snapshots=backed_up),
        "A backup with one full disk": with_room(fetching, cp1=50, cp2=500, cp3=500),
    }


def refusals() -> Stories:
    full = {"cp1": 50, "cp2": 0, "cp3": 100}
    return {
        "A replacement with no room": with_room(cluster("stacked", 3).add(4).remove(3), **full, cp4=0),
        "An upgrade with no room": with_room(old(workers=0), **full),
        "A backup with no room": with_room(cluster("stacked", 3).play("backup"), **full),
    }
