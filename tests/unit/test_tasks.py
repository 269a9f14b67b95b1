"""How the calls of a sequence become tasks, and what a module does with those that follow a call."""

from plugins.module_utils import _dispatch
from plugins.module_utils._contract import operations as ops
from plugins.plugin_utils._engine import tasks
from plugins.plugin_utils._plan import flows
from plugins.plugin_utils._plan.flows import Call

NOTE, WORK = ops.SetMarkers(put=["x"]), ops.RestartKubelet(1)


def shape(*calls):
    return [
        [(each["host"], len(each["operation"].get("then", ()))) for each in task.get("calls", ())]
        for task in tasks.of_sequence(calls, lambda _host: "run")
    ]


def test_a_note_rides_on_the_call_before_it_and_other_work_never_does():
    assert shape(Call("a", WORK), Call("a", NOTE), Call("b", NOTE), Call("a", NOTE)) == [
        [("a", 1), ("b", 0), ("a", 0)]
    ]
    assert shape(Call("a", NOTE), Call("a", WORK), Call("a", WORK)) == [[("a", 0)]] * 3
    assert shape(Call("a", WORK), Call("a", flows.Hook("", {})), Call("a", NOTE)) == [
        [("a", 0)],
        [],
        [("a", 0)],
    ]


def test_lanes_go_together_until_their_task_files_differ():
    def lane(*names):
        return [{"role": "quorate", "tasks": name} for name in names]

    work = {"a": lane("call", "call", "call"), "b": lane("call", "copy", "call"), "c": lane("call", "call")}
    turn = tasks.in_order(work)
    assert turn["indexes"] == {"a": ["0", "1", "2"], "b": ["0", "3", "4"], "c": ["0", "1"]}
    assert {name: [turn["calls"][name][each] for each in turn["indexes"][name]] for name in work} == work


def test_what_follows_a_call_that_failed_is_not_done(tmp_path, monkeypatch):
    monkeypatch.setattr("plugins.module_utils._system.lock.DIRECTORY", tmp_path)
    monkeypatch.setattr("plugins.module_utils._system.lock.HOLDER", tmp_path / "holder.json")

    def call(name, **fields):
        return {"name": name, "fields": fields, "run_id": None}

    def take(run, then):
        return _dispatch.perform(
            **call("TakeLock", run=run, owner=run, ttl=60), check_mode=False, facility=None, then=[then]
        )

    assert not take("one", call("ReleaseLock", run="one")).get("failed")
    assert not (tmp_path / "lock.json").exists()
    assert "working on this cluster: one" in take("one", call("TakeLock", run="two", owner="", ttl=1))["msg"]
    assert take("two", call("ReleaseLock", run="one"))["failed"]
    assert (tmp_path / "lock.json").exists()


def test_cautions_are_those_of_this_turn_also_after_a_loop():
    said = {"turn": "now", "cautions": ["a"]}
    assert (
        tasks.cautions(said, "now")
        == tasks.cautions({"results": [{}, said, {"failed": True}]}, "now")
        == ["a"]
    )
    assert tasks.cautions(said, "later") == tasks.cautions({}, None) == []
