"""The roles' argument specs agree with their task files, and with the calls that the planners make."""

from __future__ import annotations

import inspect
import re
from typing import Any

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from plugins.action._advance import _for_role
from plugins.module_utils._areas import AREAS
from plugins.plugin_utils._goals import GOALS
from tests.lab.shell import REPOSITORY
from tests.model import drive, mending_stories, rolling_stories, setup_stories, stories, upgrade_stories
from tests.model.situation import cluster

CALL = "__quorate_call"
# The loop puts these into every call, whether or not its task file reads them.
IN_EVERY_CALL = {"role", "tasks", "host", "run_id", "lock"}
TASKS = {f"{path.parts[-3]}/{path.stem}": path.read_text() for path in REPOSITORY.glob("roles/*/tasks/*.yml")}
SPECS = {
    f"{path.parts[-3]}/{entry}": spec.get("options", {})
    for path in sorted(REPOSITORY.glob("roles/*/meta/argument_specs.yml"))
    for entry, spec in yaml.safe_load(path.read_text())["argument_specs"].items()
}
CALLED = [entry for entry, options in SPECS.items() if CALL in options]


def _calls() -> list[dict[str, Any]]:
    """As the roles get them: those of every story's plan, and of a run's lock."""
    groups = [*stories.transcripts().values(), mending_stories.postponed()]
    groups += [
        module.plans() for module in (mending_stories, rolling_stories, setup_stories, upgrade_stories)
    ]
    found = [
        _for_role(drive.loop_of(asked), call)
        for group in groups
        for asked in group.values()
        for step in asked.plan().steps
        for thread in (*step.threads, step.undo)
        for call in thread
    ]
    growing = cluster("stacked", 1).add(2)
    drive.run(growing, before=lambda part: found.append(_for_role(drive.loop_of(growing), part.call)))
    return found


def test_each_task_file_has_a_spec_unless_only_its_own_role_includes_it() -> None:
    assert set(TASKS) ^ set(SPECS) == {"quorate/turn"}


@pytest.mark.parametrize("entry", SPECS)
def test_a_spec_names_what_its_task_file_reads(entry: str) -> None:
    read = re.findall(rf"{CALL}\.(\w+)( \| default\()?", TASKS[entry])
    declared = SPECS[entry].get(CALL, {}).get("options", {})
    assert {name: not default for name, default in read if name not in IN_EVERY_CALL} == {
        name: option.get("required", False) for name, option in declared.items() if name not in IN_EVERY_CALL
    }


def test_each_call_passes_its_spec_and_each_spec_meets_a_call() -> None:
    calls = {repr(call): call for call in _calls()}.values()
    for call in calls:
        entry = f"{call['role']}/{call['tasks']}"
        assert ArgumentSpecValidator(SPECS[entry]).validate({CALL: call}).error_messages == [], call
        _assert_the_host_takes(call, yaml.safe_load(TASKS[entry]) or [{}])
    assert {f"{call['role']}/{call['tasks']}" for call in calls} == set(CALLED)


def _assert_the_host_takes(call: dict[str, Any], tasks: list[dict[str, Any]]) -> None:
    """For a task file that only passes the call on."""
    if len(tasks) == 1 and "quorate.controlplane._call" in tasks[0]:
        action = AREAS[tasks[0]["quorate.controlplane._call"]["area"]]()[call["action"]]
        inspect.signature(action).bind(**call["params"], **call.get("secrets", {}))


def test_the_goals_are_those_of_the_loop() -> None:
    assert SPECS["quorate/begin"]["__quorate_goal"]["choices"] == sorted(GOALS)
