#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _backup
short_description: Private. Take, encrypt and decrypt backups
description:
  - Take, encrypt and decrypt backups.
author: The quorate.controlplane contributors (!UNKNOWN)
options:
  action:
    choices: [take, seal_newest, discard_export, unseal]
extends_documentation_fragment:
  - quorate.controlplane._private
  - quorate.controlplane._private.run
"""

EXAMPLES = r"""
# Only the collection's roles call this module.
"""

from functools import partial

from ..module_utils._files import timestamp
from ..module_utils._host import backup, export
from ..module_utils._module import execute_private


def main() -> None:
    execute_private(
        {
            "take": partial(backup.take, name=timestamp()),
            "seal_newest": export.seal_newest,
            "discard_export": export.discard_export,
            "unseal": export.unseal,
        }
    )


if __name__ == "__main__":
    main()
