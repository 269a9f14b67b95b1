---
# tests/unit/test_role_specs.py holds this to the task files and the planners' calls.
argument_specs:
  cluster:
    short_description: Change Nodes and ConfigMaps through the host's API server
    description: &private Private to the collection's playbooks. It can change in any release.
    options:
      __quorate_call:
        <<: &call
          description: One call of a step.
          type: dict
          required: true
        options:
          <<: &every
            role: {type: str, required: true, description: This role.}
            tasks: {type: str, required: true, description: This entry point.}
            host: {type: str, required: true, description: The host to act on.}
            lock: {type: str, required: true, description: The run's ID.}
            run_id: {type: str, description: The same where the host holds the lock. Null on a worker.}
          action: {type: str, required: true, description: What the private module is to do.}
          params: {type: dict, required: true, description: The action's parameters.}
          secrets: {type: dict, no_log: true, description: Parameters that are never logged.}
  hook:
    short_description: Run a load balancer hook
    description: *private
    options:
      __quorate_call:
        <<: *call
        options:
          <<: *every
          path: {type: str, required: true, description: A task file on the controller.}
          facts: {type: dict, required: true, description: What the hook gets as C(quorate_hook).}
  restart:
    short_description: Change the API server's flags, and wait for its gate
    description: *private
    options:
      __quorate_call:
        <<: *call
        options:
          <<: *every
          flags: {type: dict, required: true, description: The flags to set.}
          timeout: {type: float, required: true, description: Seconds for each wait.}
          settle: {type: float, required: true, description: Seconds for which it must stay healthy.}
