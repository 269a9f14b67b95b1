#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_learner_add
short_description: Add a learner to an etcd cluster
version_added: 0.1.0
description:
  - Adds a member without a vote, which cannot cost quorum. Start etcd on the new member with
    RV(initial_cluster) and C(--initial-cluster-state=existing), then call
    M(quorate.controlplane.etcd_promote).
  - A member that has these peer URLs already, learner or voter, is no change.
  - Refuses while a voter is down, an alarm is raised or another learner exists, and when only one side's peer
    URL is loopback.
  - Retries the C(unhealthy cluster) that etcd answers for 5 seconds after a member has connected.
options:
  peer_urls:
    description: The peer URLs that the new member will advertise.
    type: list
    elements: str
    required: true
  name:
    description:
      - The new member's C(--name), for RV(initial_cluster). No other member may have it.
      - Without it, the new member stands there under its member ID. A member that has started keeps its name.
    type: str
author: The quorate.controlplane contributors (!UNKNOWN)
extends_documentation_fragment:
  - quorate.controlplane._etcd
  - quorate.controlplane._private
attributes:
  check_mode:
    description: Checks the preconditions. A member that is yet to be added has an empty RV(member_id).
    support: full
  diff_mode:
    description: Shows the member list before and after.
    support: full
"""

EXAMPLES = r"""
- name: Announce the new member
  quorate.controlplane.etcd_learner_add:
    name: etcd4
    peer_urls: [https://10.0.0.14:2380]
  delegate_to: etcd1
  become: true
  register: learner

- name: Tell it whom to join
  ansible.builtin.lineinfile:
    path: /etc/etcd.env
    regexp: ^{{ item.key }}=
    line: "{{ item.key }}={{ item.value }}"
  loop:
    - {key: ETCD_INITIAL_CLUSTER, value: "{{ learner.initial_cluster }}"}
    - {key: ETCD_INITIAL_CLUSTER_STATE, value: existing}
  become: true
"""

RETURN = r"""
member_id:
  description: The member's ID.
  returned: success
  type: str
  sample: 8e9e05c52164694d
initial_cluster:
  description: The value of C(--initial-cluster) that the new member needs.
  returned: success
  type: str
  sample: etcd1=https://10.0.0.11:2380,etcd4=https://10.0.0.14:2380
is_learner:
  description: False if the member exists already as a voter.
  returned: success
  type: bool
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._contract.operations import Result
from ..module_utils._etcd import membership, options
from ..module_utils._system.module import RUN_OPTION, execute


def main() -> None:
    module = AnsibleModule(
        **options.arguments(options.PEER_URLS_OPTION, RUN_OPTION, {"name": {"type": "str"}})
    )
    params = module.params

    def work() -> Result:
        given = (*options.access(params), params["peer_urls"], options.deadline(params))
        return membership.add_learner(*given, name=params["name"], check_mode=module.check_mode)

    execute(module, work)


if __name__ == "__main__":
    main()
