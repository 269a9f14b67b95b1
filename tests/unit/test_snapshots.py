"""Which snapshot a run takes, trusts and announces, and which ones it lets expire."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from plugins.module_utils._backup import retention
from plugins.module_utils._contract import markers, operations as ops
from plugins.module_utils._contract.observation import Backup, Host
from plugins.plugin_utils._cluster.cluster import Cluster
from plugins.plugin_utils._cluster.merging import Observation
from plugins.plugin_utils._goals import snapshot
from tests.model import backup_stories, drive, leaving_stories
from tests.model.situation import LAYOUTS, Situation, cluster
from tests.model.stories import sets


def _dated_tomorrow(host: Host) -> None:
    host.backups.insert(0, Backup("/backups/tomorrow", 0, "c1", ["a1", "a2", "a3"]))


def _params(asked: Situation, purpose: str) -> dict[str, Any]:
    hosts = {name: asked.report(asked.world, name) for name in asked.inventory.core}
    step = snapshot.take(Cluster(Observation.of(hosts), asked.inventory, asked.settings), "cp1", purpose)
    return vars(step.sequences[0][0].operation)


def test_a_snapshot_of_uncertain_age_spares_no_new_one() -> None:
    steps = cluster("stacked", 3).remove(3).odd(["cp1"], _dated_tomorrow).plan().steps
    assert steps[0].kind == "snapshot"


def test_nor_does_it_spare_the_one_before_a_host_with_backups_is_cleaned() -> None:
    asked = leaving_stories.plans()["The host with the backups is yet to be cleaned"]
    assert [step.kind for step in asked.odd(["cp1"], _dated_tomorrow).plan().steps[:2]] == [
        "snapshot",
        "clean",
    ]


def test_a_run_announces_the_backup_that_it_took() -> None:
    loop, _titles = drive.run(cluster("stacked", 3).play("backup").odd(["cp1"], _dated_tomorrow))
    (notice,) = loop.report.notices
    assert "/backups/1." in notice and "tomorrow" not in notice


def test_a_backup_is_fetched_from_the_host_that_it_filled() -> None:
    asked = cluster("stacked", 3).play("backup", backup_fetch_dir="/srv", backup_password="secret")
    plan = backup_stories.with_room(asked, cp1=0, cp2=500).plan(done=[("snapshot", "cp1")])
    assert [step.key for step in plan.steps] == [("fetch_backup", "cp1")]


def test_a_host_with_room_comes_before_one_that_cannot_tell() -> None:
    asked = backup_stories.with_room(cluster("stacked", 3).remove(3), cp2=500)
    assert asked.plan().steps[0].key == ("snapshot", "cp2")


def test_nothing_expires_while_any_host_is_in_a_restore() -> None:
    asked = cluster("stacked", 3)
    assert _params(asked, "backup")["keep"]
    assert not _params(asked.machine("cp2", marks=frozenset({markers.RESTORING})), "backup")["keep"]


def test_health_names_a_backup_directory_that_does_not_answer() -> None:
    said = "/var/backups/quorate could not be read within 15 s."
    loop, _titles = drive.run(cluster("stacked", 3).play("health").odd(["cp2"], sets(errors=[said])))
    assert [each["host"] for each in loop.report.conditions if said in each["message"]] == ["cp2"]


def _jobs(layout: str) -> dict[str, Situation]:
    versions = {"keep_etcd": True} if layout == "stacked" else {"etcd_version": "3.5.24"}
    return {
        "upgrade": cluster(layout, 3).play("upgrade", kube_version="1.34.1", **versions),
        "removal": cluster(layout, 3).remove(3),
        "removal of a dead host": cluster(layout, 3).kill(3).remove(3),
    }


@pytest.mark.parametrize("job", _jobs("stacked"))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_snapshot_before_a_change_outlasts_any_number_of_retries(layout: str, job: str) -> None:
    """At each point where the run can die, from its first harm to its last, five more are taken."""
    asked, purpose = _jobs(layout)[job], job.split()[0]
    stages = [(part, stage) for part, stage in drive.interruptions(asked)]
    start = next(n for n, (part, _) in enumerate(stages) if isinstance(part.call.operation, ops.TakeBackup))

    def essence(stage: Situation) -> object:
        """What a snapshot holds, or needs to be restored."""
        world = stage.world
        return world.members, world.nodes, [(m.versions, m.parked) for m in world.machines.values()]

    kept: dict[Path, dict[str, Any]] = {}
    harmless: set[Path] = set()
    for number, (_part, stage) in enumerate(stages[start:]):
        if essence(stage) == essence(stages[-1][1]):
            break
        params = _params(replace(stage, playbook="health"), purpose)
        for retry in range(5):
            revision, path = 5 * number + retry, Path(f"{number}.{retry}")
            new = {**params, "revision": revision, "time": revision, "run": str(path)}
            for expired in retention.expired(new, kept, params["keep"]):
                del kept[expired]
            kept[path] = new
            if essence(stage) == essence(stages[start][1]):
                harmless.add(path)
        assert harmless & set(kept), _part
        assert len(kept) <= 8
    assert harmless
