"""Rehearses the restore of a fetched backup, on the controller."""

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._contract.errors import QuorateError
from ..module_utils._restore.rehearsal import rehearse
from ..plugin_utils._input.values import plain


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        try:
            return {"changed": False, "msg": rehearse(**plain(self._task.args))}
        except (QuorateError, OSError) as error:
            return {"failed": True, "msg": str(error)}
