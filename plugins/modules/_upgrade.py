#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _upgrade
short_description: Private. Prepare and upgrade one node with kubeadm
description:
  - Prepare and upgrade one node with kubeadm.
author: The quorate.controlplane contributors (!UNKNOWN)
options:
  action:
    choices: [note, prepare_kubernetes, prepare_etcd, keep_hand_edits, control_plane, kubelet_configuration]
extends_documentation_fragment:
  - quorate.controlplane._private
  - quorate.controlplane._private.run
"""

EXAMPLES = r"""
# Only the collection's roles call this module.
"""

from ..module_utils._host import rendering, targets, upgrade
from ..module_utils._module import execute_private


def main() -> None:
    execute_private(
        {
            "note": targets.note,
            "prepare_kubernetes": targets.prepare_kubernetes,
            "prepare_etcd": targets.prepare_etcd,
            "keep_hand_edits": rendering.keep_hand_edits,
            "control_plane": upgrade.control_plane,
            "kubelet_configuration": upgrade.kubelet_configuration,
        }
    )


if __name__ == "__main__":
    main()
