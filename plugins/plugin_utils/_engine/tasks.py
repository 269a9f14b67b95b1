"""Calls as the variables that the roles' task files take."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ...module_utils._contract import operations as ops
from .._plan.flows import Call, Flow

# Tells whose lock a host holds.
RunId = Callable[[str], str | None]
# These only take notes. They need no task of their own, and after a call to their host no call either.
_BRIEF = (ops.SetMarkers, ops.NotePeers, ops.TakeLock)


def in_order(work: Mapping[str, Sequence[dict[str, Any]]]) -> dict[str, Any]:
    """Each lane's tasks, under indexes that keep Ansible from reordering them.

    It merges the includes of hosts that have the same file and loop item, and runs each where it first met
    it. A lane's later call could thus overtake one that the other lanes lack. So lanes share an index only
    as long as they have had the same files.
    """
    indexes: dict[tuple[str, str, str], str] = {}
    calls: dict[str, dict[str, Any]] = {lane: {} for lane in work}
    for lane, own in work.items():
        index = ""
        for task in own:
            index = indexes.setdefault((index, task["role"], task["tasks"]), str(len(indexes)))
            calls[lane][index] = task
    # Lists ready to loop over, since each of Ansible's forks loads anew any filter that it uses.
    return {"calls": calls, "indexes": {lane: list(own) for lane, own in calls.items()}}


def of_sequence(calls: Sequence[Call], run_id: RunId) -> list[dict[str, Any]]:
    tasks: list[dict[str, Any]] = []
    for call in calls:
        own = of(call, run_id)
        if isinstance(call.operation, Flow):
            tasks.append(own)
        elif not (isinstance(call.operation, _BRIEF) and tasks and tasks[-1]["tasks"] == "call"):
            tasks.append(
                {"role": "quorate", "tasks": "call", "host": call.host, "calls": [own], "indexes": [0]}
            )
        elif tasks[-1]["calls"][-1]["host"] == call.host:
            tasks[-1]["calls"][-1]["operation"].setdefault("then", []).append(own["operation"])
        else:
            tasks[-1]["indexes"].append(len(tasks[-1]["calls"]))
            tasks[-1]["calls"].append(own)
    return tasks


def of(call: Call, run_id: RunId) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, Call):
            return of(value, run_id)
        if isinstance(value, ops.Operation):
            return {"name": type(value).__name__, "fields": plain(vars(value)), "run_id": run_id(call.host)}
        if isinstance(value, Mapping):
            return {key: plain(item) for key, item in value.items()}
        return list(map(plain, value)) if isinstance(value, list | tuple) else value

    work = call.operation
    if not isinstance(work, Flow):
        return {"host": call.host, "operation": plain(work)}
    role, _slash, file = work.tasks.partition("/")
    return {**plain(vars(work)), "role": role, "tasks": file, "host": call.host, "run_id": run_id(call.host)}


def cautions(said: Mapping[str, Any], turn: str | None) -> list[str]:
    """Those of this turn. Each call's result keeps the earlier ones, and a loop's last call tells."""
    results = [each for each in said.get("results", [said]) if turn and each.get("turn") == turn]
    return list(results[-1]["cautions"]) if results else []
