"""The link between a public module and Ansible."""

from __future__ import annotations

from typing import Callable

from ansible.module_utils.basic import AnsibleModule

from .._contract.operations import Result
from .outcome import outcome_of

RUN_OPTION = {"run_id": {"type": "str"}}


def execute(module: AnsibleModule, work: Callable[[], Result], *, changes: bool = True) -> None:
    """Run a module's one call and exit."""
    result = outcome_of(work, module.params.get("run_id"), guarded=changes and not module.check_mode)
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)
