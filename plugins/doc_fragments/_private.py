"""Documentation that the modules share."""

from __future__ import annotations


class ModuleDocFragment:
    # Every module that changes something.
    RUN = r"""
options:
  run_id:
    description:
      - Private. The collection's playbooks pass the run that holds the cluster lock.
      - Without it, the module refuses to change anything while one of those playbooks is working on the host.
    type: str
"""

    # The private modules, which only the roles call.
    DOCUMENTATION = r"""
options:
  action:
    description: What to do.
    type: str
    required: true
  params:
    description: The action's parameters, as the planner gives them.
    type: dict
    default: {}
  secrets:
    description: Further parameters, which are never logged.
    type: dict
    default: {}
notes:
  - This module is private to the collection's roles. It can change in any release.
"""
