#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: apiserver_rolling_restart
short_description: Change or restart kube-apiserver, one node at a time
version_added: 0.1.0
description:
  - Edits the static pod manifest of kube-apiserver, then waits until a new process with those flags answers
    C(/healthz) and C(/readyz) on its own node, serves an authorised read, and stays so for O(settle) seconds.
  - If it does not, the manifest is put back, and the task fails with the container's last log lines.
  - Hosts take turns even when the task runs on all of them at once. After a failure, the hosts whose turn has
    not come fail without being touched.
  - A serving API server is restarted only while another serves, or when it is the cluster's only one.
  - An interrupted call is finished by the next.
author: The quorate.controlplane contributors (!UNKNOWN)
requirements:
  - PyYAML
extends_documentation_fragment:
  - quorate.controlplane._private
attributes:
  check_mode:
    description: Reports what would change, and whether it would be refused.
    support: full
  diff_mode:
    description: Shows the command line before and after.
    support: full
options:
  flags:
    description:
      - Flags to set, by name, with or without the leading dashes.
      - A list repeats the flag, and V(null) removes it.
      - The order within C(etcd-servers) means nothing, so a reordered list is no change.
    type: dict
    default: {}
  remove_flags:
    description: Flags to remove.
    type: list
    elements: str
    default: []
  mounts:
    description: Mounts by name, as in C(quorate_apiserver_mounts). V(null) removes one.
    type: dict
    default: {}
  files:
    description:
      - Content by path on the node. A structure is written as JSON.
      - It is never logged, and is rolled back with the manifest.
    type: dict
    default: {}
  accept:
    description: Private. With it, the playbooks have the server accept encryption keys before any uses them.
    type: dict
  restart:
    description:
      - Restart even if nothing changes.
      - The default is V(true) when no flag, mount or file is given, and V(false) otherwise.
    type: bool
  timeout:
    description: Seconds to wait for the old process to stop, and again for the new one to become healthy.
    type: float
    default: 240
  settle:
    description: Seconds for which the new process must stay healthy, so that the load balancer notices it.
    type: float
    default: 10
  kubeconfig:
    description: The kubeconfig whose CA and client certificate the gate uses. Its server is not used.
    type: path
    default: /etc/kubernetes/admin.conf
notes:
  - To change encryption keys use C(reconfigure.yml) instead, which brings a new key in by phases.
  - The module changes one node and not C(kubeadm-config), so a later C(kubeadm upgrade) drops its changes.
"""

EXAMPLES = r"""
- name: Set one flag and remove another
  quorate.controlplane.apiserver_rolling_restart:
    flags:
      event-ttl: 2h
    remove_flags:
      - profiling
  become: true

- name: Restart without a change
  quorate.controlplane.apiserver_rolling_restart:
  become: true
"""

RETURN = r"""
changed_flags:
  description: The names of the flags that were set or removed.
  returned: success
  type: list
  elements: str
  sample: [event-ttl]
failure:
  description: Whether the change was V(refused), ran into a V(timeout), V(crashed), or met another V(error).
  returned: failure
  type: str
  sample: crashed
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._contract import flags as _flags
from ..module_utils._contract.errors import Refused
from ..module_utils._contract.operations import Result
from ..module_utils._pods import apiserver, encryption_keys
from ..module_utils._pods.gate import Gate
from ..module_utils._system.module import RUN_OPTION, execute


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "flags": {"type": "dict", "default": {}},
            "remove_flags": {"type": "list", "elements": "str", "default": []},
            "mounts": {"type": "dict", "default": {}},
            "files": {"type": "dict", "default": {}, "no_log": True},
            "accept": {"type": "dict"},
            "restart": {"type": "bool"},
            "timeout": {"type": "float", "default": 240},
            "settle": {"type": "float", "default": 10},
            "kubeconfig": {"type": "path", "default": "/etc/kubernetes/admin.conf"},
            **RUN_OPTION,
        },
        supports_check_mode=True,
    )
    params = module.params

    def work() -> Result:
        try:
            wanted = _flags.from_user(params["flags"])
            unwanted = _flags.from_user(dict.fromkeys(params["remove_flags"]))
        except ValueError as error:
            raise Refused(f"In the flags, {error}.") from None
        if wanted.keys() & unwanted.keys():
            raise Refused(
                f"{min(wanted.keys() & unwanted.keys())} is in both flags and remove_flags. Choose one."
            )
        changes, mounts, files = {**wanted, **unwanted}, params["mounts"], params["files"]
        result = apiserver.restart(
            changes,
            mounts,
            encryption_keys.accepting(files, **params["accept"]) if params["accept"] else files,
            force=not (changes or mounts or files) if params["restart"] is None else params["restart"],
            gate=Gate(params["timeout"], params["settle"], Path(params["kubeconfig"])),
            check_mode=module.check_mode,
        )
        notices = result.pop("notices")
        # A playbook has said so in its plan.
        for notice in () if params["run_id"] else notices:
            module.warn(notice)
        return result

    execute(module, work)


if __name__ == "__main__":
    main()
