#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_member_remove
short_description: Remove one member from an etcd cluster, if quorum allows
version_added: 0.1.0
description:
  - Removes the member that exactly one of O(peer_urls), O(name) and O(member_id) names, alive or dead. An
    absent member is no change.
  - Moves leadership away from it first, and sends the removal through a member that stays.
  - Refuses to remove the last voter, a live voter while another voter is down, and any voter without which
    the healthy voters would be no majority.
  - It neither stops the member's service nor touches its data, and it takes no snapshot. Move the member's
    clients away first, because their requests in flight fail.
options:
  peer_urls:
    description: The member's peer URLs.
    type: list
    elements: str
  name:
    description: The member's name. A member that has never started has none.
    type: str
  member_id:
    description:
      - The member's ID in hex. Quote it, or YAML may read it as a number.
      - Unlike a name or an address, it cannot pass to the member's replacement.
    type: str
  prefer_leaders:
    description: IDs or names of the members to prefer as the new leader. If none is healthy, another leads.
    type: list
    elements: str
    default: []
  only_learner:
    description: Refuse if the member is a voter. Use it to undo a join that failed.
    type: bool
    default: false
author: The quorate.controlplane contributors (!UNKNOWN)
extends_documentation_fragment:
  - quorate.controlplane._etcd
  - quorate.controlplane._private
attributes:
  check_mode:
    description: Checks the preconditions, and moves no leadership.
    support: full
  diff_mode:
    description: Shows the member list before and after.
    support: full
"""

EXAMPLES = r"""
- name: Remove a member
  quorate.controlplane.etcd_member_remove:
    name: etcd3
    prefer_leaders: [etcd1]
  delegate_to: etcd1
  become: true

- name: Undo a join, unless it got as far as the promotion
  quorate.controlplane.etcd_member_remove:
    peer_urls: [https://10.0.0.14:2380]
    only_learner: true
  delegate_to: etcd1
  become: true
"""

RETURN = r"""
member_id:
  description: The removed member's ID; empty if there was no such member.
  returned: success
  type: str
  sample: 8e9e05c52164694d
leader_moved:
  description: Whether the member was the leader, and had to hand over first.
  returned: success
  type: bool
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._contract.operations import Result
from ..module_utils._etcd import membership, options
from ..module_utils._system.module import RUN_OPTION, execute


def main() -> None:
    selectors = [("peer_urls", "name", "member_id")]
    own = {
        "peer_urls": {"type": "list", "elements": "str"},
        "name": {"type": "str"},
        "member_id": {"type": "str"},
        "prefer_leaders": {"type": "list", "elements": "str", "default": []},
        "only_learner": {"type": "bool", "default": False},
    }
    module = AnsibleModule(
        **options.arguments(RUN_OPTION, own), mutually_exclusive=selectors, required_one_of=selectors
    )
    params = module.params

    def work() -> Result:
        return membership.remove(
            *options.access(params),
            options.deadline(params),
            peer_urls=params["peer_urls"],
            name=params["name"],
            member_id=params["member_id"],
            prefer_leaders=params["prefer_leaders"] or (),
            only_learner=params["only_learner"],
            check_mode=module.check_mode,
        )

    execute(module, work)


if __name__ == "__main__":
    main()
