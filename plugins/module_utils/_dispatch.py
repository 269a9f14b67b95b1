"""Carrying out one operation on a host."""

from __future__ import annotations

import importlib
import syslog
import traceback
from typing import Any, Mapping, Sequence

from ._contract import operations as ops
from ._contract.errors import QuorateError
from ._contract.operations import Result
from ._system import watchdog
from ._system.outcome import failure, outcome_of


def perform(
    name: str,
    fields: Mapping[str, Any],
    run_id: str | None,
    check_mode: bool,
    facility: str | None,
    limit: float = 0,
    then: Sequence[Mapping[str, Any]] = (),
) -> Result:
    """The call is noted in the syslog under `facility`, if there is one. `then` follows if it has worked."""
    kind = getattr(ops, name)
    operation: ops.Operation = kind(**fields)
    if operation.changes and check_mode:
        return {"skipped": True, "msg": "This would change the host, so check mode leaves it out."}
    if facility:
        syslog.openlog("ansible-quorate.controlplane._call", 0, getattr(syslog, facility, syslog.LOG_USER))
        syslog.syslog(f"Invoked with operation={name} run_id={run_id}")

    def work() -> Result:
        with watchdog.within(limit):
            importlib.import_module(f".{operation.by}", __package__)
            return ops.HANDLERS[kind](**vars(operation))

    try:
        result = outcome_of(work, run_id, guarded=operation.changes)
    except Exception as error:
        message = f"{name} met an error that it does not expect: {type(error).__name__}: {error}"
        result = failure(message, failure=QuorateError.kind, exception=traceback.format_exc())
    # Only a failure can quote what it was given.
    for secret in sorted(filter(None, operation.secrets()), key=len)[::-1] if result.get("failed") else ():
        result = {k: v.replace(secret, "********") if isinstance(v, str) else v for k, v in result.items()}
    for each in () if result.get("failed") else then:
        following = perform(**each, check_mode=check_mode, facility=facility, limit=limit)
        if following.get("failed"):
            return {**result, **following, "changed": bool(result.get("changed"))}
    return result
