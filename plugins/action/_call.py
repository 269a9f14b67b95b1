"""Sends a call to a host, along with the code that runs there."""

from __future__ import annotations

import base64
import hashlib
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils import _lock
from ..plugin_utils._values import plain

_OPTIONS = {
    "area": {"type": "str", "required": True},
    "action": {"type": "str", "required": True},
    "params": {"type": "dict", "default": {}},
    "secrets": {"type": "dict", "default": {}, "no_log": True},
    "run_id": {"type": "str"},
}


def _pack(value: Any) -> str:
    return base64.b64encode(zlib.compress(json.dumps(value).encode())).decode()


def code_of(directory: Path) -> dict[str, str]:
    """The directory as the package `quorate`, in the form that the module takes."""
    sources: dict[str, str | None] = {}
    for path in sorted(directory.rglob("*.py")):
        names = ("quorate", *path.relative_to(directory).with_suffix("").parts)
        sources.update({".".join(names[:length]): None for length in range(1, len(names))})
        sources[".".join(names)] = path.read_text(encoding="utf-8")
    packed = _pack(sources)
    return {"sources": packed, "digest": hashlib.sha256(packed.encode()).hexdigest()}


def arguments_for(call: Mapping[str, Any], code: Mapping[str, str], cache: Path) -> dict[str, str]:
    return {**code, "call": _pack(call), "cache": str(cache)}


# Ansible imports this before it forks its workers, so the code is packed once for the whole run.
_CODE = code_of(Path(__file__).parents[1] / "module_utils")


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _validation, options = self.validate_argument_spec(_OPTIONS)
        call = {**plain(options), "check_mode": bool(self._task.check_mode)}
        arguments = arguments_for(call, _CODE, _lock.DIRECTORY / "bytecode")
        try:
            return dict(self._execute_module("quorate.controlplane._call", arguments, task_vars=task_vars))
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
