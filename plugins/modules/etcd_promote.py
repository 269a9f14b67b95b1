#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_promote
short_description: Promote an etcd learner once it has really caught up
version_added: 0.1.0
description:
  - Waits until the learner is fit to vote, then promotes it through the leader. A voter is no change.
  - Fit means that the learner answers, has a leader, and has applied a log entry that was committed during
    that same check; that it and every voter have each reached the other's peer URL and are linked now; and
    that the leader heard from it just before the promotion. etcd's own test passes even a learner that is
    dead.
  - etcd takes 5 to 9 seconds after the learner's start to report that the peer URLs were reached.
  - On time-out the learner stays a learner, and the message says whether it never started, is unreachable,
    lacks a link, or is behind, and by how much.
  - Refuses while a voter is down.
options:
  peer_urls:
    description: The learner's peer URLs.
    type: list
    elements: str
    required: true
  follow_progress:
    description:
      - Start O(timeout) anew whenever a learner that is behind is seen to advance, or answers the leader
        while it is being sent the database.
      - O(timeout) then limits a standstill, not the whole call. Use it for large databases.
    type: bool
    default: false
author: The quorate.controlplane contributors (!UNKNOWN)
extends_documentation_fragment:
  - quorate.controlplane._etcd
  - quorate.controlplane._private
attributes:
  check_mode:
    description: Checks that the learner exists and all voters are healthy, but does not wait for the learner.
    support: full
  diff_mode:
    description: Shows the member list before and after.
    support: full
"""

EXAMPLES = r"""
- name: Give the new member its vote
  quorate.controlplane.etcd_promote:
    peer_urls: [https://10.0.0.14:2380]
    timeout: 120
    follow_progress: true
  delegate_to: etcd1
  become: true
  # In check mode, the learner was not added.
  when: not ansible_check_mode
"""

RETURN = r"""
member_id:
  description: The member's ID.
  returned: success
  type: str
  sample: 8e9e05c52164694d
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._contract.operations import Result
from ..module_utils._etcd import membership, options
from ..module_utils._system.module import RUN_OPTION, execute


def main() -> None:
    own = {"follow_progress": {"type": "bool", "default": False}}
    module = AnsibleModule(**options.arguments(options.PEER_URLS_OPTION, RUN_OPTION, own))
    params = module.params

    def work() -> Result:
        given = (*options.access(params), params["peer_urls"], options.deadline(params))
        return membership.promote(
            *given, follow_progress=params["follow_progress"], check_mode=module.check_mode
        )

    execute(module, work)


if __name__ == "__main__":
    main()
