"""Ansible's `fetch`, over a connection that notices a dead host. Older copies expire once it has worked."""

from pathlib import Path
from typing import Any

from ansible.plugins.action import fetch

from ..module_utils._backup.fetched import prune
from ..plugin_utils._engine.bounded import Bounded


class ActionModule(Bounded, fetch.ActionModule):
    def act(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        keep = int(self._task.args.pop("keep", 0))
        result = super().act(task_vars)
        if result.get("changed") and not result.get("failed"):
            result["expired"] = prune(Path(result["dest"]), keep)
        return result
