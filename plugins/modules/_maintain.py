#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _maintain
short_description: Private. Compact and defragment etcd, and clear its NOSPACE alarm
description:
  - Compact and defragment etcd, and clear its NOSPACE alarm.
author: The quorate.controlplane contributors (!UNKNOWN)
options:
  action:
    choices: [compact, defragment, disarm]
extends_documentation_fragment:
  - quorate.controlplane._private
  - quorate.controlplane._private.run
"""

EXAMPLES = r"""
# Only the collection's roles call this module.
"""

from ..module_utils._host import space
from ..module_utils._module import execute_private


def main() -> None:
    execute_private(
        {
            "compact": space.compact,
            "defragment": space.defragment,
            "disarm": space.disarm,
        }
    )


if __name__ == "__main__":
    main()
