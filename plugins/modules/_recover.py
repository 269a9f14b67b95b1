#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _recover
short_description: Private. Take this host's part in a restore
description:
  - Take this host's part in a restore.
author: The quorate.controlplane contributors (!UNKNOWN)
options:
  action:
    choices: [check_backup, stop, found, forget_data]
extends_documentation_fragment:
  - quorate.controlplane._private
  - quorate.controlplane._private.run
"""

EXAMPLES = r"""
# Only the collection's roles call this module.
"""

from ..module_utils._host import recovery
from ..module_utils._module import execute_private


def main() -> None:
    execute_private(
        {
            "check_backup": recovery.check_backup,
            "stop": recovery.stop,
            "found": recovery.found,
            "forget_data": recovery.forget_data,
        }
    )


if __name__ == "__main__":
    main()
