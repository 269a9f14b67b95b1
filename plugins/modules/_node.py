#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _node
short_description: Private. Restart, stop, resume, repoint or clean a host's components
description:
  - Restart, stop, resume, repoint or clean a host's components.
author: The quorate.controlplane contributors (!UNKNOWN)
options:
  action:
    choices:
      - mark
      - resume
      - restart
      - retire_files
      - restart_kubelet
      - restart_kubelet_apart
      - await_pods
      - stop_control_plane
      - clean
      - repoint_kubeconfigs
      - set_etcd_environment
      - record_members
      - follow_proxy
      - readdress
extends_documentation_fragment:
  - quorate.controlplane._private
  - quorate.controlplane._private.run
"""

EXAMPLES = r"""
# Only the collection's roles call this module.
"""

from ..module_utils._etcd import service
from ..module_utils._host import kubelet, kubespray, leaver, marks, proxy, restart
from ..module_utils._module import execute_private
from ..module_utils._pods import apiserver


def main() -> None:
    execute_private(
        {
            "mark": marks.update,
            "resume": restart.resume,
            "restart": restart.restart,
            "retire_files": restart.retire_files,
            "restart_kubelet": kubelet.restart,
            "restart_kubelet_apart": restart.restart_kubelet_apart,
            "await_pods": kubelet.await_pods,
            "stop_control_plane": apiserver.stop_control_plane,
            "clean": leaver.clean,
            "repoint_kubeconfigs": leaver.repoint_kubeconfigs,
            "set_etcd_environment": service.set_environment,
            "record_members": kubespray.record_members,
            "follow_proxy": proxy.follow,
            "readdress": apiserver.readdress,
        }
    )


if __name__ == "__main__":
    main()
