---
# tests/unit/test_role_specs.py holds this to the task files and the planners' calls.
argument_specs:
  backup:
    short_description: Take or check a backup
    description: &private Private to the collection's playbooks. It can change in any release.
    options: &action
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
  maintain:
    short_description: Compact, defragment or disarm
    description: *private
    options: *action
  recover:
    short_description: Take one step of a restore
    description: *private
    options: *action
  add:
    short_description: Add the host as a learner, and start it
    description: *private
    options:
      __quorate_call:
        <<: *call
        options:
          <<: *every
          voter: {type: str, required: true, description: The host through which to add it.}
          peer_urls: {type: list, elements: str, required: true, description: The member's peer URLs.}
          name: {type: str, required: true, description: The member's name.}
  promote:
    short_description: Promote a learner once it has caught up
    description: *private
    options:
      __quorate_call:
        <<: *call
        options:
          <<: *every
          peer_urls: {type: list, elements: str, required: true, description: The member's peer URLs.}
          endpoints: {type: list, elements: str, description: The voters' client URLs.}
          timeout: {type: float, required: true, description: Seconds for each wait.}
  remove:
    short_description: Remove a member
    description: *private
    options:
      __quorate_call:
        <<: *call
        options:
          <<: *every
          member_id: {type: str, description: The member's ID.}
          peer_urls: {type: list, elements: str, description: The member's peer URLs.}
          only_learner: {type: bool, description: Refuse if it votes.}
          prefer_leaders: {type: list, elements: str, description: The IDs of members to take the lead.}
  fetch:
    short_description: Encrypt this run's backup, and fetch it
    description: *private
    options:
      __quorate_call:
        <<: *call
        options:
          <<: *every
          directory: {type: str, required: true, description: Where the host keeps its backups.}
          password: {type: str, required: true, no_log: true, description: The backup's password.}
          to: {type: str, required: true, description: A directory on the controller.}
  upload:
    short_description: Upload an encrypted backup, and unpack it
    description: *private
    options:
      __quorate_call:
        <<: *call
        options:
          <<: *every
          file: {type: str, required: true, description: The backup on the controller.}
          directory: {type: str, required: true, description: Where to unpack it.}
          password: {type: str, required: true, no_log: true, description: The backup's password.}
