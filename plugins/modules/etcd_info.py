#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_info
short_description: List an etcd cluster's members, each probed itself
version_added: 0.1.0
description:
  - Lists voters and learners with their health and sizes, the leader, and the alarms.
  - Dead members and a lost quorum are reported, not failed on. The module fails only if no endpoint gives a
    member list.
  - All members are asked at once, and each gets 2 seconds to answer. Nothing is written to etcd.
author: The quorate.controlplane contributors (!UNKNOWN)
extends_documentation_fragment:
  - quorate.controlplane._etcd
attributes:
  check_mode:
    description: Changes nothing in any mode.
    support: full
  diff_mode:
    description: There is no change to show.
    support: none
"""

EXAMPLES = r"""
- name: Look at the cluster from one of its nodes
  quorate.controlplane.etcd_info:
  become: true
  register: etcd

- name: Require that every member is healthy
  ansible.builtin.assert:
    that: etcd.members | rejectattr('healthy') | list == []

- name: Look at it from elsewhere
  quorate.controlplane.etcd_info:
    endpoints: [https://10.0.0.11:2379, https://10.0.0.12:2379]
    ca_cert: /etc/ssl/etcd/ca.pem
    client_cert: /etc/ssl/etcd/admin.pem
    client_key: /etc/ssl/etcd/admin-key.pem
"""

RETURN = r"""
cluster_id:
  description: The cluster's ID.
  returned: success
  type: str
  sample: cdf818194e3a8c32
leader:
  description: The leader's member ID, or null if there is none.
  returned: success
  type: str
  sample: 8e9e05c52164694d
alarms:
  description: The alarms that are raised.
  returned: success
  type: list
  elements: dict
  sample: [{member: 8e9e05c52164694d, type: NOSPACE}]
members:
  description: Voters and learners, by name. A number that could not be read is null.
  returned: success
  type: list
  elements: dict
  contains:
    id: {description: The member's ID., type: str}
    name: {description: Its name; empty until it has started., type: str}
    peer_urls: {description: Where its peers reach it., type: list, elements: str}
    client_urls: {description: Where clients reach it; empty until it has started., type: list, elements: str}
    is_learner: {description: Whether it has no vote., type: bool}
    is_leader: {description: Whether it leads., type: bool}
    started: {description: Whether it has ever joined. A dead member still counts as started., type: bool}
    reachable: {description: Whether it answered under its own member ID., type: bool}
    healthy:
      description:
        - Whether it is reachable, is in this cluster, has a leader and (a voter) serves a linearizable read.
        - A NOSPACE alarm alone does not make a member unhealthy.
      type: bool
    error: {description: Why it is not healthy; otherwise empty., type: str}
    version: {description: Its etcd version; empty if it is unreachable., type: str}
    cluster_id: {description: The cluster that it says it is in; empty if it is unreachable., type: str}
    member_ids:
      description: Its own view of the member list; null for a learner or an unreachable member.
      type: list
      elements: str
    raft_index: {description: The last log entry that it knows to be committed., type: int}
    applied_index: {description: The last log entry that it has applied., type: int}
    revision: {description: The revision of its key-value store., type: int}
    db_size: {description: Its database's size in bytes., type: int}
    db_size_in_use: {description: The bytes that defragmenting would leave., type: int}
    quota: {description: The size in bytes at which it raises NOSPACE., type: int}
    active_peers:
      description: The IDs of the members that it has a raft link with; null if unknown.
      type: list
      elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._contract.operations import Result
from ..module_utils._etcd import options
from ..module_utils._etcd.survey import survey
from ..module_utils._system.module import execute


def main() -> None:
    module = AnsibleModule(**options.arguments())

    def work() -> Result:
        timeout = options.deadline(module.params).seconds
        return {"changed": False, **survey(*options.access(module.params), timeout)}

    execute(module, work, changes=False)


if __name__ == "__main__":
    main()
