"""Makes hosts take turns at the module of the same name, and stops after the first failure."""

import fcntl
import hashlib
from pathlib import Path
from typing import Any

from ansible import constants

from ..plugin_utils._engine.bounded import Bounded
from ..plugin_utils._input import values
from ..plugin_utils._input.sources import Sources


class ActionModule(Bounded):
    def act(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        super().act(task_vars)
        host = self._task.delegate_to or task_vars["inventory_hostname"]
        arguments = dict(self._task.args)
        spellings = Sources(self._loader, self._task.get_variable_manager()).spellings
        for name, read in (("flags", values.plain), ("mounts", values.mounts), ("files", values.contents)):
            try:
                given = spellings.restore_each(arguments.get(name) or {}, in_lists=name == "flags")
                arguments[name] = read(values.plain(given))
            except ValueError as error:
                return {"failed": True, "failure": "refused", "msg": f"{host}: In the {name}, {error}."}
        # Each host has a process of its own. They share this directory, which lasts as long as the run.
        turn = Path(constants.DEFAULT_LOCAL_TMP, "quorate-apiserver-turn")
        # By the task's place, since each batch of hosts gets an included task anew.
        place = hashlib.sha256(f"{self._task.get_play()._uuid} {self._task.get_path()}".encode()).hexdigest()
        unfinished = turn.with_name(f"quorate-apiserver-{place}")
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
