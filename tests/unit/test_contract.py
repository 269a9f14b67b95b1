"""What mypy cannot see of the contract: its way through JSON and the task files."""

from __future__ import annotations

import importlib
import json
import re
from dataclasses import FrozenInstanceError, fields

import pytest

from plugins.module_utils._contract import operations as ops
from plugins.module_utils._contract.observation import Host
from plugins.plugin_utils._engine import tasks
from plugins.plugin_utils._engine.decoding import decode
from plugins.plugin_utils._plan import flows
from tests.lab.shell import REPOSITORY
from tests.unit.test_transcripts import TRANSCRIPTS

STORIES = [asked for group in TRANSCRIPTS.values() for asked in group.values()]


@pytest.mark.parametrize("kind", ops.Operation.__subclasses__())
def test_each_operation_has_its_handler_where_it_says(kind):
    module = importlib.import_module(f"plugins.module_utils.{kind.by}")
    assert ops.HANDLERS[kind].__module__ == module.__name__


def test_an_operation_is_a_frozen_value():
    assert ops.Drain(["a"], 1, []) == ops.Drain(["a"], 1, []) != ops.Drain(["b"], 1, [])
    with pytest.raises(FrozenInstanceError):
        ops.DeleteNode("a").node = "b"


def text_of(entry):
    role, file = entry.split("/")
    text = (REPOSITORY / f"roles/{role}/tasks/{file}.yml").read_text()
    imported = re.findall(r"name: quorate.controlplane.(\w+)\n +tasks_from: (\w+)", text)
    return text + "".join(text_of("/".join(each)) for each in imported)


@pytest.mark.parametrize("kind", flows.Flow.__subclasses__())
def test_a_task_file_reads_the_fields_of_its_flow_and_no_other(kind):
    read = set(re.findall(r"__quorate_call\.(\w+)", text_of(kind.tasks))) - {"host", "run_id"}
    assert read == {each.name for each in fields(kind)}


def test_each_planned_call_is_plain_data_with_the_lock_of_its_own_host():
    steps = [step for asked in STORIES for step in asked.plan().steps]
    calls = [call for step in steps for each in (*step.sequences, step.undo) for call in each]
    assert len({type(call.operation) for call in calls}) > 50
    for call in calls:
        variables = tasks.of(call, lambda host: f"on {host}")
        assert json.loads(json.dumps(variables)) == variables
        for inner in (*variables.get("bundles", ()), *variables.get("signers", ())):
            assert inner["operation"]["run_id"] == f"on {inner['host']}"


def sent(host):
    return json.loads(json.dumps(host, default=vars))


def test_an_observation_arrives_as_it_was_sent():
    for asked in STORIES[::5]:
        for name in asked.inventory.core:
            host = asked.report(asked.world, name)
            assert sent(decode(Host, sent(host))) == sent(host)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda seen: seen["system"].pop("time"),
        lambda seen: seen["system"].update(tiem=0),
        lambda seen: seen["kubelet"].update(running="yes"),
        lambda seen: seen.update(errors="none"),
        lambda seen: seen.update(lock={"run": "first"}),
        lambda seen: seen["restore"].update(fre=1),
        lambda seen: seen["markers"].update(joining=None),
    ],
)
def test_a_key_or_value_that_does_not_fit_never_becomes_a_default(spoil):
    seen = sent(Host("cp1"))
    spoil(seen)
    with pytest.raises(TypeError, match="that is no"):
        decode(Host, seen)
