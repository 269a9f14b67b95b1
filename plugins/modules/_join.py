#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _join
short_description: Private. Equip a new host, and start its member and its control plane
description:
  - Equip a new host, and start its member and its control plane.
author: The quorate.controlplane contributors (!UNKNOWN)
options:
  action:
    choices:
      - recipient
      - equip
      - receive
      - reach_peers
      - shield
      - start_member
      - start_control_plane
      - finish
      - listen
      - note_peers
      - stop_listening
extends_documentation_fragment:
  - quorate.controlplane._private
  - quorate.controlplane._private.run
"""

EXAMPLES = r"""
# Only the collection's roles call this module.
"""

from ..module_utils._etcd import shield
from ..module_utils._host import network, newcomer
from ..module_utils._module import execute_private


def main() -> None:
    execute_private(
        {
            "recipient": newcomer.recipient,
            "equip": newcomer.equip,
            "receive": newcomer.receive,
            "reach_peers": newcomer.reach_peers,
            "shield": shield.until_promoted,
            "start_member": newcomer.start_member,
            "start_control_plane": newcomer.start_control_plane,
            "finish": newcomer.finish,
            "listen": network.listen,
            "note_peers": newcomer.note_peers,
            "stop_listening": network.stop_listening,
        }
    )


if __name__ == "__main__":
    main()
