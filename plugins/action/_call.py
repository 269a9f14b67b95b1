"""Sends a call to a host, along with the code that runs there."""

import base64
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..module_utils._contract import operations as ops
from ..plugin_utils._engine import heartbeat, tasks
from ..plugin_utils._engine.bounded import Bounded
from ..plugin_utils._input.values import plain


def _pack(value: Any) -> str:
    return base64.b64encode(zlib.compress(json.dumps(value).encode())).decode()


def code_of(directory: Path) -> str:
    """The directory as the package `quorate`, in the form that the module takes."""
    sources: dict[str, str | None] = {}
    for path in sorted(directory.rglob("*.py")):
        names = ("quorate", *path.relative_to(directory).with_suffix("").parts)
        sources.update({".".join(names[:length]): None for length in range(1, len(names))})
        sources[".".join(names)] = path.read_text(encoding="utf-8")
    return _pack(sources)


def arguments_for(call: Mapping[str, Any], code: str) -> dict[str, str]:
    return {"sources": code, "call": _pack(call)}


# Ansible imports this before it forks its workers, so the code is packed once for the whole run.
_CODE = code_of(Path(__file__).parents[1] / "module_utils")


class ActionModule(Bounded):
    def act(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        super().act(task_vars)
        call = plain(self._task.args["operation"])
        call["fields"].update(plain(self._task.args.get("fill", {})))
        call.update(check_mode=bool(self._task.check_mode), limit=self._task.timeout or 0)
        result = self._send(call, task_vars)
        result.update(_cautions(result, task_vars))
        lock = _lock_held_after(call)
        if lock and not result.get("failed"):
            host = self._task.delegate_to or task_vars["inventory_hostname"]
            self._connection.close()
            heartbeat.start(lock["run"], host, lock["ttl"] / 3, lambda: self._renew(lock, task_vars))
        return result

    def _renew(self, lock: Mapping[str, Any], task_vars: dict[str, Any]) -> None:
        # It would fill the host's syslog.
        self._task.no_log = True
        # The last renewal may have lost the host before it could clean up.
        self._connection._shell.tmpdir = None
        call = {"name": ops.TakeLock.__name__, "fields": {**lock, "only_if_held": True}}
        self._send({**call, "run_id": None, "check_mode": False}, task_vars)

    def _send(self, call: Mapping[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        arguments = arguments_for(call, _CODE)
        try:
            return dict(self._execute_module("quorate.controlplane._call", arguments, task_vars=task_vars))
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)


def _cautions(result: Mapping[str, Any], task_vars: Mapping[str, Any]) -> dict[str, Any]:
    """A task whose call may warn registers __quorate_said, which must keep the turn's earlier cautions."""
    turn = task_vars.get("__quorate", {}).get("turn")
    cautions = [*tasks.cautions(task_vars.get("__quorate_said", {}), turn), *result.get("cautions", ())]
    return {"turn": turn, "cautions": cautions} if cautions else {}


def _lock_held_after(call: Mapping[str, Any]) -> Any:
    """An observation takes the lock of a host that has come back."""
    fields = call["fields"]
    return {ops.Observe.__name__: fields.get("lock"), ops.TakeLock.__name__: fields}.get(call["name"])
