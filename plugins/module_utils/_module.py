"""The frame around every module: the lock, a lost connection, and errors as results."""

from __future__ import annotations

import contextlib
import signal
import socket
from typing import Any, Callable, Dict, Mapping

from ansible.module_utils.basic import AnsibleModule

from . import _lock
from ._errors import QuorateError

Result = Dict[str, Any]

RUN_OPTION = {"run_id": {"type": "str"}}


def execute(module: AnsibleModule, work: Callable[[], Result], *, changes: bool = True) -> None:
    """Run a module's one call and exit. A change goes on to its gate even if SSH hangs up."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    guarded = changes and not module.check_mode
    try:
        with _lock.changing(module.params.get("run_id")) if guarded else contextlib.nullcontext():
            result = work()
    except QuorateError as error:
        module.fail_json(msg=f"{socket.gethostname()}: {error}", failure=error.kind, **error.details)
    except OSError as error:
        module.fail_json(msg=f"{socket.gethostname()}: {error}", failure=QuorateError.kind)
    else:
        module.exit_json(**result)


def execute_private(actions: Mapping[str, Callable[..., Result]], *, changes: bool = True) -> None:
    """The whole of a private module: call the named action with the planner's parameters."""
    module = AnsibleModule(
        argument_spec={
            "action": {"type": "str", "required": True, "choices": list(actions)},
            "params": {"type": "dict", "default": {}},
            "secrets": {"type": "dict", "default": {}, "no_log": True},
            **RUN_OPTION,
        },
        supports_check_mode=not changes,
    )
    params = {**module.params["params"], **module.params["secrets"]}
    execute(module, lambda: actions[module.params["action"]](**params), changes=changes)
