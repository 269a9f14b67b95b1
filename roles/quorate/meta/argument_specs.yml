---
# tests/unit/test_role_specs.py holds this to the task files and the planners' calls.
argument_specs:
  lock:
    short_description: Take, release or wait for the cluster lock
    description: &private Private to the collection's playbooks. It can change in any release.
    options:
      __quorate_call:
        description: One call of a step.
        type: dict
        required: true
        options:
          role: {type: str, required: true, description: This role.}
          tasks: {type: str, required: true, description: This entry point.}
          host: {type: str, required: true, description: The host to act on.}
          lock: {type: str, required: true, description: The run's ID.}
          run_id: {type: str, description: The same where the host holds the lock. Null on a worker.}
          action: {type: str, required: true, description: What the private module is to do.}
          params: {type: dict, required: true, description: The action's parameters.}
          secrets: {type: dict, no_log: true, description: Parameters that are never logged.}
  begin:
    short_description: Read the inventory and the settings, and start a run
    description: The C(quorate_) variables are checked by the run itself. docs/reference.md lists them.
    options:
      __quorate_goal:
        description: What the playbook is for.
        type: str
        required: true
        choices:
          [backup, defrag, health, move_endpoint, reconfigure, remediate, renew_certs, restart, restore, scale, upgrade]
  round:
    short_description: Take turns until the run that has begun is over
    description: *private
  idle:
    short_description: Do nothing in this turn
    description: *private
  end:
    short_description: End the play
    description: *private
