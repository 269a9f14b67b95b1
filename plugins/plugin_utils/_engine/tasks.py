"""Calls as the variables that the roles' task files take."""

from collections.abc import Callable, Mapping
from typing import Any

from ...module_utils._contract.operations import Operation
from .._plan.flows import Call, Flow


def of(call: Call, run_id: Callable[[str], str | None]) -> dict[str, Any]:
    """`run_id` tells whose lock a host holds."""

    def plain(value: Any) -> Any:
        if isinstance(value, Call):
            return of(value, run_id)
        if isinstance(value, Operation):
            return {"name": type(value).__name__, "fields": plain(vars(value)), "run_id": run_id(call.host)}
        if isinstance(value, Mapping):
            return {key: plain(item) for key, item in value.items()}
        return list(map(plain, value)) if isinstance(value, list | tuple) else value

    work = call.operation
    tasks, given = (
        (work.tasks, vars(work)) if isinstance(work, Flow) else ("quorate/call", {"operation": work})
    )
    role, _slash, file = tasks.partition("/")
    return {**plain(given), "role": role, "tasks": file, "host": call.host, "run_id": run_id(call.host)}
