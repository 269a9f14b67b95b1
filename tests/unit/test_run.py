"""The loop's state machine, driven against the model."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace

import pytest

from plugins.module_utils._contract import operations as ops
from plugins.plugin_utils._engine.run import Run, Turn
from tests.model import drive, invariants
from tests.model.calls import Failed, Part
from tests.model.situation import LAYOUTS, Situation, cluster

OBSERVE, TAKE, RELEASE = "Observe the cluster", "Take the cluster lock", "Release the cluster lock"
SETTLE, UNDO = "Wait for the cluster to settle", "Undo the step that failed"


def growing() -> Situation:
    return cluster("stacked", 1).add(2, 3)


def kinds(run: Run) -> list[str]:
    return [step["kind"] for step in run.report.steps]


def locks(asked: Situation) -> dict[str, str]:
    return {name: machine.lock for name, machine in asked.world.machines.items() if machine.lock}


def at(name: str, action: Callable[[], object]) -> Callable[[Part], object]:
    return lambda part: action() if str(part) == name else None


def fail() -> None:
    raise Failed("it broke")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_run_converges_under_the_lock_and_a_second_one_only_looks(layout: str) -> None:
    asked = cluster(layout, 3).remove(1).add(4)
    planned, held = asked.plan().steps, []
    run, turns = drive.run(asked, before=lambda part: held.append((part.call.operation, locks(asked))))
    numbered = [f"Step {n} of {len(planned)}: {step.title}" for n, step in enumerate(planned, 1)]
    assert turns == [OBSERVE, TAKE, *numbered, RELEASE]
    assert all(
        sorted(owners) == asked.inventory.core
        for asked_for, owners in held
        if not isinstance(asked_for, ops.TakeLock | ops.ReleaseLock)
    )
    assert (run.report.outcome, locks(asked)) == ("converged", {})
    assert list(invariants.shortfalls(asked, asked.world)) == []
    assert sum(message.startswith("The plan") for message in run.messages) == 1
    again, turns = drive.run(asked)
    assert (turns, again.messages) == ([OBSERVE], ["Nothing to do."])


def test_check_mode_prints_the_plan_and_changes_nothing() -> None:
    asked = growing()
    run, turns = drive.run(asked, check_mode=True)
    assert (turns, run.report.outcome, asked.world) == ([OBSERVE], "planned", growing().world)
    assert run.messages[0].startswith(f"The plan ({asked.plan().digest}):")


def test_a_refusal_takes_no_lock() -> None:
    run, turns = drive.run(growing().facts(alarm="NOSPACE"))
    assert (turns, run.report.failed) == ([OBSERVE], True)
    assert run.messages[-1].startswith("Refused. Nothing was changed:\n  - etcd has the alarm NOSPACE")


@pytest.mark.parametrize(("most", "taken"), [(1, 1), (3, 3), (4, 3), (5, 5)])
def test_max_steps_never_stops_at_two_voters_on_the_way_to_three(most: int, taken: int) -> None:
    asked = growing().set(max_steps=most)
    run, _ = drive.run(asked)
    assert (run.report.outcome, len(kinds(run)), locks(asked)) == ("stopped", taken, {})
    assert f"{6 - taken} remain" in run.messages[-1]
    assert len(asked.world.voters) != 2


def test_max_steps_never_stops_between_stopping_a_host_and_removing_its_member() -> None:
    asked = cluster("stacked", 5).remove(4, 5).set(max_steps=2)
    assert kinds(drive.run(asked)[0]) == ["snapshot"]
    assert kinds(drive.run(asked)[0]) == ["stop_control_plane", "remove_member"]


def test_max_steps_below_the_first_safe_point_is_refused() -> None:
    run, turns = drive.run(drive.until(growing(), "note_peers on cp3").set(max_steps=1))
    assert (turns, run.report.outcome) == ([OBSERVE], "refused")
    assert "after step 2" in run.report.errors[0]


@pytest.mark.parametrize(("most", "outcome", "taken"), [(0, "stopped", 0), (6, "converged", 6)])
def test_max_steps_at_its_ends(most: int, outcome: str, taken: int) -> None:
    run, _ = drive.run(growing().set(max_steps=most))
    assert (run.report.outcome, len(kinds(run))) == (outcome, taken)


def test_the_reviewed_plan_is_carried_out_and_may_be_given_again() -> None:
    asked = growing().set(expect_plan=growing().plan().digest)
    assert [len(kinds(drive.run(asked)[0])) for _ in range(2)] == [6, 0]
    assert drive.run(asked)[0].report.outcome == "converged"


def test_another_plan_than_the_reviewed_one_is_refused() -> None:
    asked = growing().set(expect_plan=cluster("stacked", 1).add(2).plan().digest)
    run, turns = drive.run(asked)
    assert (turns, run.report.outcome) == ([OBSERVE], "refused")
    assert asked.plan().digest in run.report.errors[0]


def test_a_plan_that_changes_while_the_lock_is_taken_is_refused() -> None:
    asked = cluster("stacked", 5).remove(4, 5)
    asked.set(expect_plan=asked.plan().digest)
    run, turns = drive.run(asked, before=at("take on cp1", lambda: asked.world.kill("cp4")))
    assert (turns, run.report.outcome, locks(asked)) == ([OBSERVE, TAKE, RELEASE], "refused", {})


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_join_that_fails_is_undone_and_the_next_run_finishes(layout: str) -> None:
    asked = cluster(layout, 1).add(2, 3)
    members, new = asked.world.members, asked.host(2)
    run, turns = drive.run(asked, before=at(f"start_member on {new}", lambda: asked.machine(new, open=False)))
    assert (turns[-2:], run.report.outcome, asked.world.members) == ([UNDO, RELEASE], "failed", members)
    assert run.report.errors[1:] == ["It was undone."]
    assert not asked.world.machines[new].has_etcd
    assert drive.run(asked.machine(new, open=True))[0].report.outcome == "converged"
    assert list(invariants.shortfalls(asked, asked.world)) == []


def test_a_learner_that_became_a_voter_after_all_is_left_alone() -> None:
    asked = growing()

    def reply_is_lost() -> None:
        learner = asked.world.members[-1]
        asked.world.swap(learner, learner._replace(learner=False))
        fail()

    run, _ = drive.run(asked, before=at("promote on cp1", reply_is_lost))
    assert run.report.errors[1:] == ["It was not wholly undone: it is a voter"]
    assert len(asked.world.live_voters) == 2


def test_a_host_that_could_not_be_stopped_is_put_back_into_service() -> None:
    asked = cluster("stacked", 3).remove(1).hooks()
    before = asked.world.copy()
    run, _ = drive.run(asked, before=at("stop_apiserver on cp1", fail))
    assert run.report.errors[1:] == ["It was undone."]
    world = asked.world
    assert (world.backends, world.nodes, world.machines["cp1"]) == (
        before.backends,
        before.nodes,
        before.machines["cp1"],
    )


def test_after_a_failed_gate_no_other_node_is_touched() -> None:
    asked = cluster("external", 3).add(4)
    untouched = asked.world.machines["cp2"].etcd_servers
    run, turns = drive.run(asked, before=at("pass_apiserver_gate on cp1", fail))
    assert (UNDO in turns, asked.world.machines["cp2"].etcd_servers) == (False, untouched)
    assert run.report.errors == ["Restart the API server on cp1 with new --etcd-servers: it broke"]
    assert [step["ok"] for step in run.report.steps] == [True] * 4 + [False]


def test_a_crashed_runs_lock_is_waited_out() -> None:
    run, turns = drive.run(growing().machine("cp1", lock="crashed"))
    assert (turns[1:3], run.report.outcome) == (["Wait for the lock of an earlier run", TAKE], "converged")


@pytest.mark.parametrize(("check_mode", "expected"), [(False, [OBSERVE, RELEASE]), (True, [OBSERVE])])
def test_an_expired_lock_is_cleared_by_a_run_with_nothing_to_do(
    check_mode: bool, expected: list[str]
) -> None:
    expired = {"run": "earlier", "live": False}
    asked = cluster("stacked", 3).odd(["cp2"], lambda host: setattr(host, "lock", expired))
    run, turns = drive.run(asked, check_mode=check_mode)
    assert (turns, run.report.outcome) == (expected, "converged")


def test_a_working_runs_lock_refuses_a_run_and_warns_a_check() -> None:
    asked = growing().machine("cp2", lock="other")
    run, _ = drive.run(asked)
    assert (run.report.outcome, kinds(run), locks(asked)) == ("refused", [], {"cp2": "other"})
    check, _ = drive.run(asked, check_mode=True)
    assert (check.report.outcome, len(check.report.warnings)) == ("planned", 1)


@pytest.mark.parametrize("lost", ["cp1", "cp2"])
def test_a_lost_race_for_the_lock_gives_back_what_was_taken(lost: str) -> None:
    asked = growing()
    run, _ = drive.run(asked, before=at("take on cp1", lambda: asked.machine(lost, lock="other")))
    assert (run.report.outcome, kinds(run), locks(asked)) == ("refused", [], {lost: "other"})
    assert "Another run is working" in run.report.errors[0]


def test_a_step_without_effect_is_not_taken_twice() -> None:
    run, turns = drive.run(growing().odd(["cp2", "cp3"], lambda host: host.system.binaries.clear()))
    assert (run.report.outcome, kinds(run), turns[-2:]) == ("failed", ["install"], [SETTLE, RELEASE])
    assert run.report.errors[0].startswith("This step did not take effect: Install")


@pytest.mark.parametrize(("looks", "outcome"), [(2, "converged"), (99, "refused")])
def test_a_refusal_after_a_step_counts_only_if_it_lasts(looks: int, outcome: str) -> None:
    asked, trouble = growing(), list[str]()
    asked.odd(["cp1"], lambda host: host.stray_manifests.extend([trouble.pop()] if trouble else []))
    run, turns = drive.run(asked, before=at("note_peers on cp2", lambda: trouble.extend(["x.bak"] * looks)))
    assert (run.report.outcome, turns[5:7]) == (outcome, [SETTLE, SETTLE])


LEASE_LOST = ['E1227 07:48:05.632984       1 controllermanager.go:340] "leaderelection lost"']
FATAL = "F1229 14:09:53.953529       1 client_builder_dynamic.go:154] "
RESET = [FATAL + "rpc error: code = Unavailable desc = error reading from server: connection reset by peer"]


@pytest.mark.parametrize(
    ("seen", "looks", "waits", "outcome"),
    [
        ({"age": None, "restarts": 2, "last_lines": LEASE_LOST}, 2, True, "converged"),
        ({"age": None, "last_lines": ['server.go:337] "Leaderelection lost"']}, 2, True, "converged"),
        ({"age": None, "restarts": 1, "last_lines": RESET}, 2, True, "converged"),
        ({"age": None, "last_lines": [FATAL + "etcdserver: leader changed"]}, 2, True, "converged"),
        ({"age": None, "last_lines": [FATAL + 'serviceaccounts "job" is forbidden']}, 2, False, "refused"),
        ({"age": None, "last_lines": ["unknown flag: --timeout"]}, 2, False, "refused"),
        ({"age": 3}, 2, True, "converged"),
        ({"age": None, "restarts": 2, "last_lines": LEASE_LOST}, 99, True, "refused"),
        ({"age": 3, "restarts": 2, "last_lines": ["unknown flag: --x"]}, 2, False, "refused"),
    ],
)
def test_a_run_begins_by_waiting_for_a_component_that_needs_only_time(seen, looks, waits, outcome) -> None:
    troubles = [{"healthy": False, **seen}] * looks

    def ail(host) -> None:
        if troubles:
            vars(host.pods["kube-scheduler"]).update(troubles.pop())

    asked = growing().odd(["cp1"], ail)
    run, turns = drive.loop_of(asked), []
    # As on a real clock, it does not begin at 0.
    run.report.started, turn = 10 * drive.TURN_SECONDS, run.begin()
    while turn:
        turns.append(turn.title)
        turn = drive.take(run, asked, turn, 10 + len(turns))
    assert (run.report.outcome, SETTLE in turns) == (outcome, waits)


@pytest.mark.parametrize("down", [["kube-apiserver"], ["kube-apiserver", "kube-scheduler"]])
def test_a_run_does_not_wait_while_the_api_server_itself_keeps_exiting(down) -> None:
    def ail(host) -> None:
        for component in down:
            vars(host.pods[component]).update(healthy=False, age=None, restarts=3, last_lines=RESET)

    run, turns = drive.run(growing().odd(["cp1"], ail))
    assert (run.report.outcome, SETTLE in turns) == ("refused", False)


@pytest.mark.parametrize(
    ("seen", "seconds"),
    [
        ({"restarts": 0}, 90),
        ({"restarts": 1}, 100),
        ({"restarts": 4}, 170),
        ({"restarts": 4, "last_lines": RESET}, 170),
        ({"restarts": 5, "age": 3}, 250),
        ({"restarts": 500}, 390),
        ({"restarts": 5, "age": 600}, 90),
        ({"restarts": 5, "last_lines": ["unknown flag: --x"]}, 90),
    ],
)
def test_after_a_step_a_run_outwaits_the_back_off_only_if_an_outage_caused_it(seen, seconds) -> None:
    trouble = {}
    asked = growing().odd(["cp1"], lambda host: vars(host.pods["kube-scheduler"]).update(trouble))
    down = {"healthy": False, "age": None, "last_lines": LEASE_LOST, **seen}
    run, turns = drive.run(asked, before=at("note_peers on cp2", lambda: trouble.update(down)))
    assert (run.report.outcome, turns.count(SETTLE) * drive.TURN_SECONDS) == ("refused", seconds)
    assert any(each.startswith("cp1: a component lost") for each in run.report.warnings) == (seconds > 90)


def test_a_long_wait_looks_at_once_and_then_ever_less_often() -> None:
    trouble = {}
    asked = growing().odd(["cp1"], lambda host: vars(host.pods["kube-scheduler"]).update(trouble))
    down = {"healthy": False, "age": None, "last_lines": LEASE_LOST, "restarts": 500}
    falls = at("note_peers on cp2", lambda: trouble.update(down))
    run, now, intervals = drive.loop_of(asked), 0.0, []
    turn = run.begin()
    while turn:
        intervals += [turn.interval] * (turn.title == SETTLE)
        assert turn.title == SETTLE or not turn.interval
        now += turn.interval + 2
        turn = drive.take(run, asked, turn, now / drive.TURN_SECONDS, falls)
    assert run.report.outcome == "refused"
    assert (len(intervals), intervals[0], intervals[-1]) == (24, 0, 20)
    assert intervals == sorted(intervals)


def test_the_cluster_is_left_alone_while_newcomers_are_prepared_and_seen_whole_before_it_changes() -> None:
    asked, observed = growing(), []
    loop = drive.loop_of(asked)
    turn: Turn | None = loop.begin()
    while turn and "as a learner" not in turn.title:
        observed.append(" ".join(turn.observe))
        turn = drive.take(loop, asked, turn, len(observed))
    assert observed == ["cp1 cp2 cp3", "cp2 cp3", "cp2 cp3", "cp2 cp3", "cp1 cp2 cp3"]


def test_every_host_is_seen_anew_before_each_step_that_could_hurt_and_at_the_end() -> None:
    asked, partial, seen = cluster("external", 3).remove(1).add(4), [], set()
    loop = drive.loop_of(asked)
    turn: Turn | None = loop.begin()
    for number in range(99):
        if turn.title == RELEASE:
            break
        partial += [turn.title.split()[4]] if turn.title.startswith("Step") and len(seen) < 6 else []
        seen, turn = set(turn.observe), drive.take(loop, asked, turn, number)
    assert (partial, len(seen)) == (["Install", "Give", "Prove", "Record", "Take", "Record"], 6)


def test_a_plan_from_a_partial_look_changes_nothing_in_the_cluster() -> None:
    asked = growing()
    ready = drive.until(asked, "note_peers on cp3").world

    def prepared_meanwhile() -> None:
        asked.world.machines.update(
            {name: replace(ready.machines[name], lock="this") for name in ("cp2", "cp3")}
        )

    _, turns = drive.run(asked, before=at("install on cp3", prepared_meanwhile))
    assert turns[3] == OBSERVE
    assert "as a learner" in turns[4]


def test_the_report_has_the_plan_the_steps_and_the_snapshot() -> None:
    asked = cluster("stacked", 3).remove(3)
    digest = asked.plan().digest
    report = json.loads(json.dumps(drive.run(asked)[0].report.as_json()))
    assert (report["version"], report["outcome"], report["digest"]) == (1, "converged", digest)
    assert [step["title"] for step in report["steps"]] == [step["title"] for step in report["plan"]]
    assert [(step["voters"], step["margin"]) for step in report["plan"]] == [(3, 1), (3, 1), (2, 0), (2, 0)]
    assert {step["seconds"] for step in report["steps"]} == {drive.TURN_SECONDS}
    assert len(report["warnings"]) == 1
    assert "A verified snapshot is on cp1: /backups/1." in report["notices"][0]
