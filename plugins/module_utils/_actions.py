"""Carrying out one call of the roles."""

from __future__ import annotations

import syslog
import traceback
from typing import Any, Iterator, Mapping, Sequence

from . import _watchdog
from ._areas import AREAS, UNGUARDED
from ._errors import QuorateError
from ._outcome import Result, failure, outcome_of


def perform(
    area: str,
    action: str,
    params: Mapping[str, Any],
    secrets: Mapping[str, Any],
    run_id: str | None,
    check_mode: bool,
    facility: str | None,
    limit: float = 0,
) -> Result:
    """The call is noted in the syslog under `facility`, if there is one."""
    guarded = area not in UNGUARDED
    if guarded and check_mode:
        return {"skipped": True, "msg": "This would change the host, so check mode leaves it out."}
    if facility:
        syslog.openlog("ansible-quorate.controlplane._call", 0, getattr(syslog, facility, syslog.LOG_USER))
        syslog.syslog(f"Invoked with area={area} action={action} run_id={run_id}")

    def work() -> Result:
        with _watchdog.within(limit):
            return AREAS[area]()[action](**params, **secrets)

    try:
        result = outcome_of(work, run_id, guarded=guarded)
    except Exception as error:
        result = failure(
            f"{area} {action} met an error that it does not expect: {type(error).__name__}: {error}",
            failure=QuorateError.kind,
            exception=traceback.format_exc(),
        )
    # Only a failure can quote what it was given.
    hidden = sorted(_texts(secrets), key=len, reverse=True) if result.get("failed") else []
    return {key: _without(value, hidden) for key, value in result.items()}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str) and value:
        yield value
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _without(value: Any, secrets: Sequence[str]) -> Any:
    for secret in secrets if isinstance(value, str) else ():
        value = value.replace(secret, "********")
    return value
