#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _cluster
short_description: Private. Change Nodes and the cluster's own records through the local API server
description:
  - Change Nodes and the cluster's own records through the local API server.
author: The quorate.controlplane contributors (!UNKNOWN)
options:
  action:
    choices:
      - drain
      - uncordon
      - await_kubelet
      - record
      - pin_etcd
      - write_ledger
      - delete_node
      - follow_membership
      - move_endpoint
extends_documentation_fragment:
  - quorate.controlplane._private
  - quorate.controlplane._private.run
"""

EXAMPLES = r"""
# Only the collection's roles call this module.
"""

from ..module_utils._kube import ledger, nodes, records
from ..module_utils._module import execute_private


def main() -> None:
    execute_private(
        {
            "drain": nodes.drain,
            "uncordon": nodes.uncordon,
            "await_kubelet": nodes.await_kubelet,
            "record": records.edit,
            "pin_etcd": records.pin_etcd,
            "write_ledger": ledger.write,
            "delete_node": nodes.delete,
            "follow_membership": records.follow_membership,
            "move_endpoint": records.move_endpoint,
        }
    )


if __name__ == "__main__":
    main()
