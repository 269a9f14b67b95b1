"""Documentation that the modules share."""


class ModuleDocFragment:
    # Every module that changes something.
    DOCUMENTATION = r"""
options:
  run_id:
    description:
      - Private. The collection's playbooks pass the run that holds the cluster lock.
      - Without it, the module refuses to change anything while one of those playbooks is working on the host.
    type: str
"""
