#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _observe
short_description: Private. Describe a host and its cluster
description:
  - Describe a host and its cluster.
author: The quorate.controlplane contributors (!UNKNOWN)
options:
  action:
    choices: [observe]
extends_documentation_fragment:
  - quorate.controlplane._private
  - quorate.controlplane._private.run
"""

EXAMPLES = r"""
# Only the collection's roles call this module.
"""

from ..module_utils._host import observation
from ..module_utils._module import execute_private


def main() -> None:
    execute_private(
        {
            "observe": observation.observe,
        },
        changes=False,
    )


if __name__ == "__main__":
    main()
