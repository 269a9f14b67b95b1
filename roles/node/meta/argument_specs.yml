---
# tests/unit/test_role_specs.py holds this to the task files and the planners' calls.
argument_specs:
  change:
    short_description: Restart, stop, mark or clean the host
    description: &private Private to the collection's playbooks. It can change in any release.
    options: &action
      __quorate_call:
        <<: &call
          description: One call of a step.
          type: dict
          required: true
        options: &with_action
          <<: &every
            role: {type: str, required: true, description: This role.}
            tasks: {type: str, required: true, description: This entry point.}
            host: {type: str, required: true, description: The host to act on.}
            lock: {type: str, required: true, description: The run's ID.}
            run_id: {type: str, description: The same where the host holds the lock. Null on a worker.}
          action: {type: str, required: true, description: What the private module is to do.}
          params: {type: dict, required: true, description: The action's parameters.}
          secrets: {type: dict, no_log: true, description: Parameters that are never logged.}
  install:
    short_description: Fetch or install programs
    description: *private
    options: *action
  join:
    short_description: Take one step of a join
    description: *private
    options: *action
  upgrade:
    short_description: Take one step of an upgrade
    description: *private
    options: *action
  equip:
    short_description: Bring keys and settings from live nodes
    description: *private
    options:
      __quorate_call:
        <<: *call
        options:
          <<: *every
          gifts: {type: list, elements: dict, required: true, description: Which host is to give what.}
          action: {type: str, description: What to do with them. Unset means V(equip).}
          params: {type: dict, required: true, description: That action's parameters.}
  first:
    short_description: Run the task file that creates the cluster
    description: *private
    options:
      __quorate_call:
        <<: *call
        options:
          <<: *every
          path: {type: str, required: true, description: A task file on the controller.}
  packages:
    short_description: Install Python packages from the distribution
    description: *private
    options:
      __quorate_call:
        <<: *call
        options:
          <<: *every
          names: {type: list, elements: str, required: true, description: The packages.}
  renew:
    short_description: Renew certificates
    description: *private
    options:
      __quorate_call:
        <<: *call
        options:
          <<: *every
          signers: {type: list, elements: dict, required: true, description: Which host is to sign what.}
          timeout: {type: float, required: true, description: Seconds for each wait.}
  stage:
    short_description: Copy programs from the controller
    description: *private
    options:
      __quorate_call:
        <<: *call
        options:
          <<: *every
          files: &files {type: list, elements: dict, required: true, description: Each with C(from) and C(to).}
  foresee:
    short_description: Ask the programs of a version, from a temporary place
    description: *private
    options:
      __quorate_call:
        <<: *call
        options:
          <<: *with_action
          files: *files
