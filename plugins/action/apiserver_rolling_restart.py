"""Makes hosts take turns at the module of the same name, and stops after the first failure."""

from __future__ import annotations

import fcntl
from pathlib import Path
from typing import Any

from ansible import constants

from ..plugin_utils._bounded import Bounded
from ..plugin_utils._sources import Sources


class ActionModule(Bounded):
    def act(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        super().act(task_vars)
        host = self._task.delegate_to or task_vars["inventory_hostname"]
        arguments = dict(self._task.args)
        if "flags" in arguments:
            spellings = Sources(self._loader, self._task.get_variable_manager()).spellings
            try:
                arguments["flags"] = spellings.restore_each(arguments["flags"], in_lists=True)
            except ValueError as error:
                return {"failed": True, "failure": "refused", "msg": f"{host}: In the flags, {error}."}
        # Each host has a process of its own. They share this directory, which lasts as long as the run.
        turn = Path(constants.DEFAULT_LOCAL_TMP, "quorate-apiserver-turn")
        unfinished = turn.with_name(f"quorate-apiserver-{self._task._uuid}")
        with turn.open("w") as guard:
            fcntl.flock(guard, fcntl.LOCK_EX)
            if unfinished.exists() and unfinished.read_text() != host:
                message = f"{host} was not touched, because the restart on {unfinished.read_text()} failed."
                return {"failed": True, "failure": "refused", "msg": message}
            # Written first, so that it also stands when the host becomes unreachable.
            unfinished.write_text(host)
            result: dict[str, Any] = self._execute_module(module_args=arguments, task_vars=task_vars)
            if not result.get("failed"):
                unfinished.unlink()
        return result
