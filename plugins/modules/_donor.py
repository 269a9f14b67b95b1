#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _donor
short_description: Private. Seal keys and settings for a new host
description:
  - Seal keys and settings for a new host.
author: The quorate.controlplane contributors (!UNKNOWN)
options:
  action:
    choices: [control_plane, etcd_member, files, etcd_client]
extends_documentation_fragment:
  - quorate.controlplane._private
  - quorate.controlplane._private.run
"""

EXAMPLES = r"""
# Only the collection's roles call this module.
"""

from ..module_utils._host import donor
from ..module_utils._module import execute_private


def main() -> None:
    execute_private(
        {
            "control_plane": donor.control_plane,
            "etcd_member": donor.etcd_member,
            "files": donor.files,
            "etcd_client": donor.etcd_client,
        }
    )


if __name__ == "__main__":
    main()
